import {
  type CompensationReport,
  type Effect,
  fillTemplate,
  type Stop,
  type Undo,
  type UndoPlan,
} from '../domain/compensation.ts';
import type { Draft, EntryOf } from '../domain/entry.ts';
import { messageOf } from '../domain/failure.ts';
import { throughJson } from '../domain/json.ts';
import type { ToolSpec } from '../domain/tool.ts';
import { readEndings } from '../services/store/children.ts';
import { readEntries } from '../services/store/ledger.ts';
import { toolsOf } from './admission.ts';
import { type Engine, persist } from './engine.ts';
import type { View } from './live-mission.ts';

type Lasting = CompensationReport['notUndone'][number];

/** Effects with no compensation that a report lists, so that a mission with thousands stays readable. */
const MAX_LISTED = 100;

const NO_COMPENSATION = 'no_compensation';

/** What follows when a mission stops short: its compensations, or its end with the report of them. */
export async function conclude(view: View, engine: Engine, stop: Stop): Promise<Draft> {
  const { undoing, checkpoint } = view.journal;
  if (undoing) {
    return {
      kind: 'ended',
      status: undoing.status,
      error: undoing.error,
      compensation: await report(view, engine, undoing),
    };
  }
  const { tasks, ...rest } = await plan(view, engine);
  if (tasks.length > 0) return { kind: 'undoing', number: checkpoint + 1, ...stop, tasks, ...rest };
  return { kind: 'ended', ...stop, compensation: rest.notUndone.length > 0 ? { undone: [], ...rest } : undefined };
}

async function plan(view: View, engine: Engine): Promise<UndoPlan> {
  const entries = await persist(engine, (db) => readEntries(db, view.id, { kind: ['tool', 'fact', 'spawned'] }));
  const children = entries.flatMap(
    (entry) => (entry.kind === 'spawned' && entry.writes && entry.result?.missionId) || [],
  );
  const endings = await persist(engine, (db) => readEndings(db, children));
  const specs = new Map(toolsOf(view).map((spec) => [spec.name, spec]));

  const effects: ((Effect & Undo) | Lasting)[] = unknownEffects(view, specs);
  for (const entry of entries.reverse()) {
    const effect = { step: entry.step, name: entry.name };
    if (entry.kind === 'fact' && entry.compensate) effects.push({ ...effect, ...entry.compensate });
    const spec = entry.kind === 'tool' && specs.get(entry.name);
    if (spec && tookEffect(entry, spec)) effects.push({ ...effect, ...(await undoOf(view, engine, entry, spec)) });
    const ending = entry.kind === 'spawned' && !entry.detached && endings.get(entry.result?.missionId ?? '');
    if (ending && (ending.status === 'completed' || ending.compensation?.notUndone.length)) {
      const message = `The child ${entry.result?.missionId} ended as ${ending.status}, and what it did stands.`;
      effects.push({ ...effect, code: NO_COMPENSATION, message });
    }
  }

  let bare = 0;
  const lasting = effects.filter((effect) => 'code' in effect);
  const notUndone = lasting.filter(({ code }) => code !== NO_COMPENSATION || bare++ < MAX_LISTED);
  return {
    tasks: effects.filter((effect) => 'tool' in effect),
    notUndone,
    omitted: lasting.length - notUndone.length || undefined,
  };
}

/** A call that was cut off, or failed without a definite no, may have done its work. */
function unknownEffects({ journal }: View, specs: Map<string, ToolSpec>): Lasting[] {
  return journal.unfinished.flatMap(([step, { claim, failure }]) => {
    const spec = specs.get((claim ?? failure)?.name ?? '');
    if (!spec || spec.effect === 'read' || failure?.didNothing) return [];
    const message = `Whether it took effect is unknown: ${failure?.error.message ?? 'its worker was lost.'}`;
    return { step, name: spec.name, code: 'outcome_unknown', message };
  });
}

function tookEffect({ error, doubtful }: EntryOf<'tool'>, { effect, compensate }: ToolSpec): boolean {
  return (effect !== 'read' || compensate !== undefined) && (!error || Boolean(doubtful));
}

async function undoOf({ manifest }: View, engine: Engine, entry: EntryOf<'tool'>, { name, compensate }: ToolSpec) {
  if (entry.error) return { code: 'outcome_unknown', message: entry.error.message };
  if (!compensate) return { code: NO_COMPENSATION, message: `${name} declares no compensation.` };
  const { tool, computed, input: template } = compensate;
  const { result, editedInput: input = entry.input } = entry;
  try {
    if (!computed) return { tool, input: template === undefined ? input : fillTemplate(template, { input, result }) };
    const code = engine.deployment.tool(manifest, name);
    if (!code?.undo) throw new Error('This worker has no code for it.');
    const parsed = code.input ? await code.input.parseAsync(input) : input;
    return { tool, input: throughJson(await code.undo(parsed as never, result as never)) };
  } catch (error) {
    return {
      code: 'invalid_input',
      message: engine.redact(`The input for ${tool} could not be made. ${messageOf(error)}`),
    };
  }
}

/** The compensations ran one at a time, so their entries are in the order of the plan. */
async function report({ id }: View, engine: Engine, undoing: EntryOf<'undoing'>): Promise<CompensationReport> {
  const { seq, number, tasks, notUndone, omitted } = undoing;
  const entries = await persist(engine, (db) => readEntries(db, id, { kind: 'tool', after: seq }));
  const calls = entries.filter(({ step }) => Number.parseInt(step, 10) === number);
  const undone: Effect[] = [];
  const failed: Lasting[] = [];
  tasks.forEach(({ step, name, tool }, index) => {
    const { error } = calls[index] ?? {
      error: { code: 'not_run', message: `The mission was given up before ${tool} ran.` },
    };
    if (error) failed.push({ step, name, code: error.code, message: error.message });
    else undone.push({ step, name });
  });
  return { undone, notUndone: [...failed, ...notUndone], omitted };
}
