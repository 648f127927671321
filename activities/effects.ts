import {
  type CompensationReport,
  type Effect,
  fillTemplate,
  type Undo,
  type UndoPlan,
  undoneSteps,
} from '../domain/compensation.ts';
import { type EntryOf, roundOf } from '../domain/entry.ts';
import { messageOf } from '../domain/failure.ts';
import { throughJson } from '../domain/json.ts';
import type { ToolSpec } from '../domain/tool.ts';
import { readEndings } from '../services/store/children.ts';
import { readFacts } from '../services/store/corrections.ts';
import { readEntries } from '../services/store/ledger.ts';
import { toolsOf } from './admission.ts';
import { type Engine, persist } from './engine.ts';
import type { View } from './live-mission.ts';

type Lasting = CompensationReport['notUndone'][number];
type Step = EntryOf<'tool' | 'fact' | 'spawned'>;

/** Effects with no compensation that a report lists, so that a mission with thousands stays readable. */
const MAX_LISTED = 100;

const NO_COMPENSATION = 'no_compensation';

/** The effects that stand, newest first: all of them, or only those of work that no longer holds. */
export async function planUndoing(view: View, engine: Engine, which: 'all' | 'voided'): Promise<UndoPlan> {
  const entries = await persist(engine, (db) =>
    readEntries(db, view.id, { kind: ['tool', 'fact', 'spawned', 'undoing'] }),
  );
  const undoings = entries.filter((entry) => entry.kind === 'undoing');
  const settled = new Set([...undoneSteps(entries), ...(which === 'all' ? [] : accepted(view, undoings))]);
  const voided = which === 'all' ? undefined : (await persist(engine, (db) => readFacts(db, view.id))).voided;
  const stands = ({ step }: { step: string }) =>
    !settled.has(step) && (voided?.has(roundOf(step)) ?? !undoings.some(({ number }) => number === roundOf(step)));

  const steps = entries.filter((entry) => entry.kind !== 'undoing').filter(stands);
  const children = steps.flatMap(
    (entry) => (entry.kind === 'spawned' && entry.writes && !entry.detached && entry.result?.missionId) || [],
  );
  const endings = await persist(engine, (db) => readEndings(db, children));
  const specs = new Map(toolsOf(view).map((spec) => [spec.name, spec]));

  const effects: ((Effect & Undo) | Lasting)[] = unknownEffects(view, specs).filter(stands);
  for (const entry of steps.reverse()) {
    const remedy = await remedyFor(view, engine, entry, specs, endings);
    const inherited = entry.origin && { code: 'reused', message: 'The mission that this one was forked from made it.' };
    if (remedy) effects.push({ step: entry.step, name: entry.name, ...(inherited ?? remedy) });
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

/** What an operator has let stand. An undoing that another cut short, or that is still under way, has settled nothing. */
function accepted({ journal }: View, undoings: EntryOf<'undoing'>[]): string[] {
  const open = new Set([journal.checkpoint, ...undoings.map(({ number }) => number - 1)]);
  return undoings.flatMap(({ number, tasks, notUndone }) =>
    open.has(number) ? [] : [...tasks, ...notUndone].map(({ step }) => step),
  );
}

/** The call that undoes a step, or why there is none. Undefined if the step had no effect. */
async function remedyFor(
  view: View,
  engine: Engine,
  entry: Step,
  specs: Map<string, ToolSpec>,
  endings: Map<string, EntryOf<'ended'>>,
) {
  if (entry.kind === 'fact') return entry.compensate;
  if (entry.kind === 'tool') {
    const spec = specs.get(entry.name);
    return spec && tookEffect(entry, spec) ? undoOf(view, engine, entry, spec) : undefined;
  }
  const ending = endings.get(entry.result?.missionId ?? '');
  if (ending?.status !== 'completed' && !ending?.compensation?.notUndone.length) return undefined;
  return {
    code: NO_COMPENSATION,
    message: `The child ${entry.result?.missionId} ended as ${ending.status}, and what it did stands.`,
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
