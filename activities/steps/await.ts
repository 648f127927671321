import { clock } from '../../domain/base/clock.ts';
import { violations } from '../../domain/base/schema.ts';
import type { Draft, DraftOf, Entry, EntryKind } from '../../domain/ledger/entry.ts';
import { DEFAULT_CALENDAR, timeAfter } from '../../domain/waits/calendar.ts';
import { outcomeOf, WITHDRAWN } from '../../domain/waits/outcome.ts';
import type { WaitAsk } from '../../domain/waits/rule.ts';
import type { Wait } from '../../domain/waits/wait.ts';
import { resolveOwners } from '../../services/identity/identify.ts';
import { collectEntries, type EntryFilter } from '../../services/store/ledger/read.ts';
import { openWait } from '../advance/open-wait.ts';
import type { Snapshot } from '../cache/replica.ts';
import { wrongFiles } from '../calls/mission-files.ts';
import { type Engine, withDbRetry } from '../engine.ts';

/**
 * Records the outcome of one `ctx.await`, or opens its wait. One at a time, since the agent may then abandon the
 * others, and so that two cannot take the same event.
 */
export async function serveAwaits(snapshot: Snapshot, engine: Engine): Promise<Draft[]> {
  const { run, state } = snapshot;
  const requests = run?.pendingOf('awaited') ?? [];
  const losers = requests.filter((request) => run?.hasLeft(request));
  if (losers[0]) {
    const { ref } = losers[0];
    return [{ kind: 'awaited', ...ref, error: WITHDRAWN }, ...requeuedEvent(state.step(ref.step).settledWait)];
  }

  // In the order that the waits closed, however late a worker sees them.
  const [first] = requests
    .flatMap(({ ref }) => {
      const { settledWait } = state.step(ref.step);
      return settledWait ? { ref, settledWait } : [];
    })
    .sort((a, b) => closedAt(a.settledWait) - closedAt(b.settledWait));
  if (first) return [{ kind: 'awaited', ...first.ref, ...outcomeOf(first.settledWait) }];

  const { held } = state;
  const next = requests.find(({ ref }) => !held.has(ref.step));
  if (!next) return [];
  const wrong = await wrongFiles(engine, snapshot.id, next.input.data, 'data');
  if (wrong) return [{ kind: 'awaited', ...next.ref, error: { code: 'unknown_file', message: wrong } }];
  const early = await arrivedEarly(engine, snapshot, next.input);
  return [early ? { kind: 'awaited', ...next.ref, ...early } : await openWait(engine, snapshot, next.input, next.ref)];
}

function closedAt({ status, deadline, settledAt }: Wait): number {
  return Date.parse((status === 'expired' ? deadline : settledAt) ?? '');
}

/** An event that answered a wait which the agent has abandoned is appended again, for the next wait to take. */
function requeuedEvent(wait: Wait | undefined): Draft[] {
  const answer = wait?.kind === 'event' && wait.status === 'answered' ? wait.decisions.at(-1) : undefined;
  if (!wait || !answer) return [];
  const { value, by, via } = answer;
  const principals = [`user:${by}`, ...(wait.anySender ? [] : wait.owners)];
  return [{ kind: 'event', name: wait.label, value, by, via, principals }];
}

/** The outcome of a wait whose time, message or event came before it was asked for. */
type Early = Pick<DraftOf<'awaited'>, 'result' | 'event'>;

async function arrivedEarly(engine: Engine, snapshot: Snapshot, ask: WaitAsk): Promise<Early | undefined> {
  const collect = <Kind extends EntryKind, Kept>(
    filter: EntryFilter<Kind>,
    keep: (entry: Extract<Entry, { kind: Kind }>) => Kept | undefined,
  ) => withDbRetry(engine, (db) => collectEntries(db, snapshot.id, filter, keep));
  // In an evaluation, a time that has passed since the recording must still lose the races that it lost then.
  if (ask.kind === 'time')
    return !engine.evaluation && timeAfter(clock.now(), ask.deadline, DEFAULT_CALENDAR) <= clock.now() ? {} : undefined;
  if (ask.kind === 'message')
    return (await collect({ kind: 'message', after: ask.readTo, limit: 1 }, ({ seq }) => seq)).length > 0
      ? {}
      : undefined;
  if (ask.kind !== 'event') return undefined;

  const [first] = await collect({ kind: 'event', limit: 1 }, ({ name, seq }) => (name === ask.label ? seq : undefined));
  if (!first) return undefined;
  const taken = new Set(await collect({ kind: 'awaited', after: first }, ({ event }) => event));
  const { owners } = await withDbRetry(engine, (db) => resolveOwners(db, snapshot.started.requester, ask.from ?? []));
  const [early] = await collect({ kind: 'event', after: first - 1, limit: 1 }, ({ name, seq, principals, value }) => {
    const fits =
      name === ask.label &&
      !taken.has(seq) &&
      (!ask.from || principals.some((principal) => owners.includes(principal))) &&
      violations(ask.schema ?? {}, value, '').length === 0;
    return fits ? { result: value, event: seq } : undefined;
  });
  return early;
}
