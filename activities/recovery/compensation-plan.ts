import { messageOf } from '../../domain/base/failure.ts';
import { throughJson } from '../../domain/base/json.ts';
import { withoutRounding } from '../../domain/base/schema.ts';
import { throwIfHostDown } from '../../domain/hosts/down.ts';
import { checkpointOf, type Entry, type EntryOf } from '../../domain/ledger/entry.ts';
import { outline } from '../../domain/ledger/outline.ts';
import { fillTemplate, tasksDone, type UndoPlan, undoneSteps } from '../../domain/mission/compensation.ts';
import type { Manifest } from '../../domain/mission/manifest.ts';
import type { ToolSpec } from '../../domain/tools/tool.ts';
import { asApproved, CHANGED } from '../../domain/waits/approved-input.ts';
import { readFacts } from '../../services/missions/corrections.ts';
import { readEndings } from '../../services/store/ledger/family.ts';
import { outlinesOf } from '../cache/outlines.ts';
import { pin } from '../cache/pins.ts';
import type { Snapshot } from '../cache/replica.ts';
import { toolsOf } from '../calls/authorize-tool.ts';
import { type Engine, entriesOf, withDbRetry } from '../engine.ts';

type NotUndone = UndoPlan['notUndone'][number];
type Step = EntryOf<'tool' | 'fact' | 'spawned'>;
/** Each tool by its name, with the manifest under which its code is found. */
type Tools = Map<string, { spec: ToolSpec; manifest: Manifest }>;

/** A report lists at most 100 effects that have no compensation, and counts the rest. */
const MAX_LISTED = 100;

const NO_COMPENSATION = 'no_compensation';
const UNKNOWN = 'outcome_unknown';

/** Plans the compensations, newest first: of all effects not yet undone, or only of those that a correction voided. */
export async function planUndoing(snapshot: Snapshot, engine: Engine, which: 'all' | 'voided'): Promise<UndoPlan> {
  const entries = await outlinesOf(engine, snapshot.id, { kind: ['tool', 'fact', 'spawned', 'undoing'] });
  const undoings = entries.filter((entry) => entry.kind === 'undoing');
  const settled = new Set([...undoneSteps(entries), ...(which === 'all' ? [] : accepted(snapshot, undoings))]);
  const voided = which === 'all' ? undefined : (await withDbRetry(engine, (db) => readFacts(db, snapshot.id))).voided;
  const stands = ({ step }: { step: string }) =>
    !settled.has(step) &&
    (voided?.has(checkpointOf(step)) ?? true) &&
    !undoings.some(({ number }) => number === checkpointOf(step));

  const tools = await everyTool(snapshot, engine);
  const unknowns = new Map(
    [...earlierUnknowns(snapshot, entries), ...unknownEffects(snapshot, tools)].map((each) => [each.step, each]),
  );
  const steps = entries
    .filter((entry) => entry.kind !== 'undoing')
    .filter((entry) => stands(entry) && !unknowns.has(entry.step));
  const children = steps.flatMap(
    (entry) => (entry.kind === 'spawned' && entry.writes && !entry.detached && entry.result?.missionId) || [],
  );
  const endings = await withDbRetry(engine, (db) => readEndings(db, children, outline));

  const effects: (UndoPlan['tasks'][number] | NotUndone)[] = [...unknowns.values()].filter(stands);
  for (const entry of steps.reverse()) {
    const remedy = await compensationFor(engine, snapshot.id, entry, tools, endings);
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

/** Includes the tools of the versions that the mission was migrated from, since their effects remain. */
async function everyTool(snapshot: Snapshot, engine: Engine): Promise<Tools> {
  const migrations = await entriesOf(engine, snapshot.id, { kind: 'migration' });
  const tools: Tools = new Map();
  for (const { manifest: hash } of [snapshot.started, ...migrations].slice(0, -1)) {
    const { manifest } = await pin(engine, snapshot.id, snapshot.started, hash);
    for (const spec of manifest.tools) tools.set(spec.name, { spec, manifest });
  }
  for (const spec of toolsOf(snapshot)) tools.set(spec.name, { spec, manifest: snapshot.manifest });
  return tools;
}

/**
 * What earlier undoings left unknown: calls that never reported, and steps whose compensation may have run. A second
 * compensation would have another idempotency key, and so might undo the step twice.
 */
function earlierUnknowns({ state }: Snapshot, entries: Entry[]): NotUndone[] {
  const recorded = new Set(entries.flatMap((entry) => (entry.kind === 'tool' ? entry.step : [])));
  const tasked = new Set<string>();
  const cutOff = state.unfinished.some(([, { claim, uncertainAttempt }]) => claim ?? uncertainAttempt);
  return entries.flatMap((undoing) => {
    if (undoing.kind !== 'undoing') return [];
    const done = tasksDone(undoing, entries);
    const underWay = cutOff && undoing.number === state.checkpoint && done.find(({ call }) => !call);
    const tried = done.filter((each) => each.call?.doubtful || each === underWay);
    for (const { step } of undoing.tasks) tasked.add(step);
    return [
      ...undoing.notUndone.filter(({ code, step }) => code === UNKNOWN && (!recorded.has(step) || tasked.has(step))),
      ...tried.map(({ task: { step, name, tool } }) => {
        const message = `Whether ${tool} undid it is unknown, so it was not called again.`;
        return { step, name, code: UNKNOWN, message };
      }),
    ];
  });
}

/** The steps whose remaining effects an operator has accepted. An unfinished or interrupted undoing has none. */
function accepted({ state }: Snapshot, undoings: EntryOf<'undoing'>[]): string[] {
  const open = new Set([state.checkpoint, ...undoings.map(({ number }) => number - 1)]);
  return undoings.flatMap(({ number, tasks, notUndone }) =>
    open.has(number) ? [] : [...tasks, ...notUndone].map(({ step }) => step),
  );
}

/** The call that undoes a step, or why there is none. Undefined if the step had no effect. */
async function compensationFor(
  engine: Engine,
  id: string,
  entry: Step,
  tools: Tools,
  endings: Map<string, EntryOf<'ended'>>,
) {
  if (entry.kind === 'fact') return entry.compensate;
  if (entry.kind === 'tool') {
    const tool = tools.get(entry.name);
    if (!tool || !tookEffect(entry, tool.spec)) return undefined;
    // `entry` is an outline, and a compensation is made from the whole call.
    const whole = { kind: 'tool', after: entry.seq - 1, upTo: entry.seq } as const;
    const [call = entry] = tool.spec.compensate ? await entriesOf(engine, id, whole) : [];
    return undoOf(tool.manifest, engine, call, tool.spec);
  }
  const ending = endings.get(entry.result?.missionId ?? '');
  if (ending?.status !== 'completed' && !ending?.compensation?.notUndone.length) return undefined;
  const message = `The child ${entry.result?.missionId} ended as ${ending.status}, and what it did stands.`;
  return { code: NO_COMPENSATION, message };
}

/** A call that was cut off, or failed with anything but a `ToolError` or a `RetryableError`, may have had its effect. */
function unknownEffects({ state }: Snapshot, tools: Tools): NotUndone[] {
  return state.unfinished.flatMap(([step, { claim, uncertainAttempt }]) => {
    const spec = tools.get((claim ?? uncertainAttempt)?.name ?? '')?.spec;
    if (!spec || spec.effect === 'read') return [];
    const why = uncertainAttempt?.kind === 'failure' ? uncertainAttempt.error.message : 'its worker was lost.';
    const message = `Whether it took effect is unknown: ${why}`;
    return { step, name: spec.name, code: UNKNOWN, message };
  });
}

function tookEffect({ error, doubtful }: EntryOf<'tool'>, { effect, compensate }: ToolSpec): boolean {
  return (effect !== 'read' || compensate !== undefined) && (!error || Boolean(doubtful));
}

async function undoOf(manifest: Manifest, engine: Engine, entry: EntryOf<'tool'>, { name, compensate }: ToolSpec) {
  if (entry.error) return { code: UNKNOWN, message: entry.error.message };
  if (!compensate) return { code: NO_COMPENSATION, message: `${name} declares no compensation.` };
  const { tool, computed, input: template } = compensate;
  const { result, editedInput: input = entry.input } = entry;
  try {
    if (!computed) return { tool, input: template === undefined ? input : fillTemplate(template, { input, result }) };
    const code = engine.deployment.tool(manifest, name);
    if (!code?.undo) throw new Error('This worker has no code for it.');
    const parsed = code.input ? await withoutRounding(code.input, input).parseAsync(input) : input;
    const ran = entry.approvedInput === undefined ? parsed : asApproved(parsed, entry.approvedInput);
    return {
      tool,
      input: throughJson(await code.undo((ran === CHANGED ? entry.approvedInput : ran) as never, result as never)),
    };
  } catch (error) {
    throwIfHostDown(error);
    const message = engine.redact(`The input for ${tool} could not be made. ${messageOf(error)}`);
    return { code: 'invalid_input', message };
  }
}
