import type { Failure } from '../../domain/base/failure.ts';
import type { Entry, EntryKind, EntryOf, StepRef } from '../../domain/ledger/entry.ts';
import type { Queued } from '../../domain/limits/limit.ts';
import type { CallInFlight } from '../../domain/mission/mission.ts';
import type { SettledStatus } from '../../domain/waits/wait.ts';
import { type Asked, titleOf } from './asking.ts';
import { type Deed, deedOf, sentenceOf } from './story.ts';
import { type NameOf, plain } from './words.ts';

/** `local` steps take no time, and a `note` is something that was done to the mission. */
export type Lane = 'model' | 'tool' | 'child' | 'human' | 'outside' | 'local' | 'note';

/** In milliseconds since the epoch. Without an end, it is still going on. */
export interface Span {
  start: number;
  end?: number;
}

export interface Row extends Span {
  key: string;
  lane: Lane;
  label: string;
  /** One for each attempt. Between them it waited for its retry. */
  bars: (Span & { failed?: boolean })[];
  /** The times that it waited for a limit. */
  queues: (Span & { for: string })[];
  failures: EntryOf<'failure'>[];
  retryAt?: string;
  error?: Failure;
  /** Of a wait: what it now asks, and how it ended. */
  asked?: Asked;
  outcome?: SettledStatus;
  /** Of a note. */
  deed?: Deed;
  /** The entries that tell of it, oldest first. */
  entries: Entry[];
}

/** The row that an entry belongs to. With a lane and a label, it begins that row if there is none yet. */
type Place = [key: string, lane?: Lane, label?: string];

const HUMAN_WAITS = ['approval', 'answer', 'message', 'blocked'];

const model = ({ step, name }: StepRef): Place => [step, 'model', /^(turn$|fetch)/.test(name) ? 'Model' : plain(name)];
const tool = ({ step, name }: StepRef): Place => [step, 'tool', plain(name)];
const local = ({ step, name }: StepRef): Place => [step, 'local', plain(name)];
const ofWait = ({ waitId }: { waitId: string }): Place => [waitId];
const ofStep = ({ of }: { of: string }): Place => [of];

/** A new kind of entry does not compile until it has a place here, or null. `story.ts` gives it a note besides. */
const PLACES: { [Kind in EntryKind]: ((entry: EntryOf<Kind>) => Place) | null } = {
  turn: model,
  fetch: model,
  tool,
  claim: (entry) => (entry.reserved?.modelCalls ? model(entry) : tool(entry)),
  failure: (entry) => (entry.model ? model(entry) : tool(entry)),
  spawned: ({ step, agent }) => [step, 'child', plain(agent)],
  child: ofStep,
  joined: ofStep,
  fact: ({ step, name }) => [step, 'local', `Fact: ${plain(name)}`],
  value: local,
  view: local,
  grant: local,
  observation: local,
  label: local,
  'wait.opened': ({ waitId, terms }) => [waitId, HUMAN_WAITS.includes(terms.kind) ? 'human' : 'outside', ''],
  'wait.decided': ofWait,
  'wait.edited': ofWait,
  'wait.refused': ofWait,
  'wait.reminded': ofWait,
  'wait.escalated': ofWait,
  'wait.reassigned': ofWait,
  'wait.settled': ofWait,
  awaited: null,
  callback: null,
  started: null,
  status: null,
  budget: null,
  ended: null,
  event: null,
  message: null,
  cancel: null,
  pause: null,
  resume: null,
  correction: null,
  migration: null,
  diverged: null,
  warning: null,
  checkpoint: null,
  undoing: null,
};

/** A ledger as rows, in the order in which they began. `calls` in flight and `queued` ones may have no entry yet. */
export function rowsOf(
  entries: Entry[],
  nameOf: NameOf = String,
  calls: CallInFlight[] = [],
  queued: Queued[] = [],
): Row[] {
  const rows = new Map<string, Row>();
  function rowAt([key, lane, label = '']: Place, start: number): Row | undefined {
    if (lane && !rows.has(key))
      rows.set(key, { key, lane, label, start, bars: [], queues: [], failures: [], entries: [] });
    return rows.get(key);
  }

  for (const entry of entries) {
    const at = Date.parse(entry.at);
    if (entry.kind === 'ended') {
      for (const row of rows.values()) if (row.end === undefined) close(row, at);
    }
    const place = PLACES[entry.kind]?.(entry as never);
    const row = place && rowAt(place, at);
    if (row) {
      row.entries.push(entry);
      apply(row, entry, at);
      if (row.asked) row.label = titleOf(row.asked, nameOf);
    }
    const deed = deedOf(entry, nameOf, row?.asked?.kind === 'blocked');
    const note = deed && rowAt([`entry ${entry.seq}`, 'note', sentenceOf(deed, nameOf)], at);
    if (note) Object.assign(note, { deed, end: at, entries: [entry], bars: [{ start: at, end: at }] });
  }

  for (const { step, name, startedAt } of entries.at(-1)?.kind === 'ended' ? [] : calls) {
    const start = Date.parse(startedAt);
    const row = rowAt([step, 'tool', plain(name)], start);
    const last = row?.bars.at(-1);
    if (row && row.end === undefined && (!last || (last.end ?? Infinity) <= start)) row.bars.push({ start });
  }
  for (const { step, for: queue, since } of entries.at(-1)?.kind === 'ended' ? [] : queued) {
    const start = Date.parse(since);
    const name = queue.startsWith('tool:') ? plain(queue.slice('tool:'.length)) : undefined;
    const row = step && rowAt([step, name ? 'tool' : 'model', name ?? 'Model'], start);
    // The ledger may be ahead of the list.
    if (row && row.end === undefined && row.bars.every((bar) => bar.start < start))
      row.queues.push({ start, for: queue });
  }
  return [...rows.values()].sort((a, b) => a.start - b.start);
}

function apply(row: Row, entry: Entry, at: number): void {
  if ('queued' in entry && entry.queued && entry.startedAt && !entry.origin) {
    const start = Date.parse(entry.queued.since);
    row.queues.push({ start, end: Date.parse(entry.startedAt), for: entry.queued.for });
    row.start = Math.min(row.start, start);
  }
  switch (entry.kind) {
    case 'claim':
      // An attempt that is still open when the next is claimed was lost with its worker.
      if (row.bars.length > 0 && row.bars.at(-1)?.end === undefined) endBar(row, at, true);
      row.bars.push({ start: at });
      row.retryAt = undefined;
      break;
    case 'failure':
      endAttempt(row, entry.startedAt, at, true);
      row.failures.push(entry);
      row.retryAt = entry.retryAt;
      break;
    case 'tool':
    case 'turn':
    case 'fetch':
      // A step that a fork reused took no time here.
      endAttempt(row, entry.origin ? undefined : entry.startedAt, at, Boolean(entry.error));
      close(row, at, entry.error);
      break;
    case 'spawned':
      row.bars.push({ start: at });
      if (entry.error || entry.detached) close(row, at, entry.error);
      break;
    case 'child':
      if (['completed', 'failed', 'cancelled'].includes(entry.status)) close(row, at);
      break;
    case 'joined':
      close(row, row.end ?? at, entry.error);
      break;
    case 'wait.opened':
      row.bars.push({ start: at });
      row.asked = entry.terms;
      break;
    case 'wait.decided':
      if (row.asked?.call && entry.input !== undefined) {
        const { call, originalInput = call.input } = row.asked;
        row.asked = { ...row.asked, originalInput, call: { ...call, input: entry.input } };
      }
      break;
    case 'wait.settled':
      // A sleep ends by expiring, which is nothing to report.
      if (row.asked?.kind !== 'time' || entry.status !== 'expired') row.outcome = entry.status;
      close(row, at);
      break;
    case 'fact':
    case 'value':
    case 'view':
    case 'grant':
    case 'label':
    case 'observation':
      row.bars.push({ start: at });
      close(row, at, entry.error);
  }
}

/** Its start is by a worker's clock, and its end by the database's. */
function endAttempt(row: Row, startedAt: string | undefined, at: number, failed: boolean): void {
  const claimed = row.bars.length > 0 && row.bars.at(-1)?.end === undefined;
  if (!claimed) row.bars.push({ start: startedAt ? Math.min(Date.parse(startedAt), at) : at });
  row.start = Math.min(row.start, row.bars[0]?.start ?? at);
  endBar(row, at, failed);
}

function endBar(row: Row, at: number, failed: boolean): void {
  const bar = row.bars.at(-1);
  if (bar) Object.assign(bar, { end: bar.end ?? at, failed: bar.failed || failed });
}

function close(row: Row, at: number, error?: Failure): void {
  endBar(row, at, Boolean(error));
  Object.assign(row, { end: at, error, retryAt: undefined });
}
