import type { RequestOf } from '../../agents/runner/request.ts';
import type { Draft, Entry, EntryOf, Outcome } from '../../domain/ledger/entry.ts';
import { callbackKey, isOutcome, stepOf } from '../../domain/ledger/kinds.ts';
import { isUnderWay } from '../../domain/tools/remote-task.ts';
import { outcomeOf, WITHDRAWN } from '../../domain/waits/outcome.ts';
import { readEndings } from '../../services/store/ledger/family.ts';
import { readByKey } from '../../services/store/ledger/read.ts';
import { openWait } from '../advance/open-wait.ts';
import type { Snapshot } from '../cache/replica.ts';
import { type Engine, withDbRetry } from '../engine.ts';

type Join = RequestOf<'joined'>;
type JoinResult = Outcome & { at: string };

/** Records the results of children and async calls in the order that they finished, or opens a wait for a callback. */
export async function serveJoins(snapshot: Snapshot, engine: Engine): Promise<Draft[]> {
  const { id, run, state } = snapshot;
  if (!run) return [];
  const joins = run.pendingOf('joined');
  const settle = ({ ref, input: { of } }: Join, { result, error }: Outcome) =>
    ({ kind: 'joined', ...ref, of, result, error }) as const;
  if (run.ending) return joins.map((join) => settle(join, { error: WITHDRAWN }));

  const { held } = state;
  // A cancelled child is still awaited, since it may have completed first.
  const due = joins.filter(
    (join) => !state.children.has(join.input.of) && (!held.has(join.ref.step) || run.hasCancelled(join)),
  );
  if (due.length === 0) return [];

  const keys = due.flatMap(({ input: { of } }) => [of, callbackKey({ of })]);
  const entries = await withDbRetry(engine, (db) => readByKey(db, id, keys));
  const childIds = entries.flatMap((entry) => (entry.kind === 'spawned' && entry.result?.missionId) || []);
  const endings = await withDbRetry(engine, (db) => readEndings(db, childIds));

  const startOf = ({ input }: Join) => entries.find((entry) => stepOf(entry) === input.of);
  const finished = due.flatMap((join) => {
    const outcome = resultOf(snapshot, join, startOf(join), entries, endings);
    return outcome ? { join, outcome } : [];
  });
  if (finished.length > 0) {
    return finished
      .sort((a, b) => a.outcome.at.localeCompare(b.outcome.at))
      .map(({ join, outcome }) => ({ ...settle(join, outcome), ...editOf(startOf(join)) }));
  }
  const drafts: Draft[] = [];
  for (const join of due) {
    const { name, result } = startOf(join) as EntryOf<'tool'>;
    const task = isLongRunning(snapshot, name) && isUnderWay(result) ? ` Its task is ${result.taskId}.` : '';
    const reason = join.input.reason ?? `${name} was called, and has yet to send its result.${task}`;
    drafts.push(await openWait(engine, snapshot, { ...join.input, label: name, reason }, join.ref));
  }
  return drafts;
}

/** Undefined while an async call has yet to call back. */
function resultOf(
  snapshot: Snapshot,
  join: Join,
  start: Entry | undefined,
  entries: Entry[],
  endings: Map<string, EntryOf<'ended'>>,
): JoinResult | undefined {
  const { of } = join.input;
  const failed = (code: string, message: string): JoinResult => ({ error: { code, message }, at: '' });
  if (start && isOutcome(start) && start.error) return { error: start.error, at: start.at };
  if (start?.kind === 'spawned' && start.result && !start.detached) {
    return endings.get(start.result.missionId) ?? failed('erased', `The child ${start.result.missionId} was erased.`);
  }
  if (start?.kind !== 'tool' || !start.async) {
    return failed('unknown_handle', `${of} is not the id of an async call, or of a child that is not detached.`);
  }
  if (snapshot.run?.hasCancelled(join)) return { error: WITHDRAWN, at: '' };
  if (isLongRunning(snapshot, start.name) && !isUnderWay(start.result)) return { result: start.result, at: start.at };
  const { settledWait } = snapshot.state.step(join.ref.step);
  const callback = entries.find((entry) => entry.kind === 'callback' && entry.of === of);
  return callback ?? (settledWait && { ...outcomeOf(settledWait), at: settledWait.settledAt ?? '' });
}

function isLongRunning({ manifest }: Snapshot, tool: string): boolean {
  return manifest.tools.some(({ name, longRunning }) => name === tool && longRunning);
}

/** A model is shown the join and not the call, and must still learn that an approver changed the input. */
function editOf(start: Entry | undefined) {
  return start?.kind === 'tool' && 'editedInput' in start && { editedInput: start.editedInput };
}
