import { CompiledQuery } from 'kysely';
import { storable } from '../../../domain/base/text.ts';
import { METERS, type Meter } from '../../../domain/budget/budget.ts';
import { mayNameFiles } from '../../../domain/files/references.ts';
import type { Draft, Metered } from '../../../domain/ledger/entry.ts';
import { playsRole, uniqueKey } from '../../../domain/ledger/kinds.ts';
import type { MissionRow } from '../../../domain/mission/mission.ts';
import type { Database } from '../db/database.ts';
import { meterColumn, type Total } from '../db/mission-row.ts';
import { topicsOf } from '../queues/outbox.ts';
import { toEntry } from './bodies.ts';
import type { Slice } from './read.ts';

export type ExpectedHead = number | { atLeast: number };

/** Entries for one mission, ready to be sent. */
export interface Insertion {
  missionId: string;
  drafts: Draft[];
  bodies: string[];
  namesFiles: boolean;
  expectedHead: ExpectedHead;
}

export interface Inserted extends Slice {
  ancestors: string[];
  leaders: string[];
  parentStep: string | null;
}

const STATEMENT = `
  select updated_at as at, standing_of(missions) as "missionRow", ancestors, leaders, parent_step as "parentStep"
  from append_entries($1, $2, $3) as missions`;

type Row = { at: Date | null; missionRow: MissionRow } & Omit<Inserted, keyof Slice>;

export function toInsertion(
  missionId: string,
  drafts: Draft[],
  expectedHead: ExpectedHead = { atLeast: 0 },
): Insertion {
  const bodies = drafts.map(({ kind: _kind, ...body }) => JSON.stringify(body));
  return { missionId, drafts, expectedHead, bodies, namesFiles: bodies.some(mayNameFiles) };
}

export async function insert(db: Database, insertion: Insertion): Promise<Inserted | undefined> {
  return (await insertAll(db, [insertion], { waitForLock: true }))[0];
}

/**
 * One statement moves the heads, adds the entries and fills the outbox, so a duplicate leaves no gap. It skips a
 * mission that has ended, whose head is not as expected, or, unless `waitForLock`, whose row is locked.
 */
export async function insertAll(db: Database, insertions: Insertion[], { waitForLock }: { waitForLock: boolean }) {
  // JSON text has no line break of its own, so the bodies can travel as lines, with no second escaping.
  const lines = insertions.flatMap(({ bodies }) => bodies).join('\n');
  const query = CompiledQuery.raw(STATEMENT, [JSON.stringify(insertions.map(describe)), lines, waitForLock]);
  const { rows } = await db.executeQuery<Row>(query);

  return insertions.map(({ drafts, bodies }, place): Inserted | undefined => {
    const { at, ...row } = rows[place] as Row;
    if (!at) return undefined;
    const first = row.missionRow.head - drafts.length + 1;
    const entries = drafts.map(({ kind }, index) =>
      toEntry({ seq: first + index, kind, at, body: bodies[index] ?? '' }),
    );
    return { entries, ...row };
  });
}

/** The first argument of the SQL function `append_entries`: partial table rows, with positions relative to the head. */
function describe({ missionId, drafts, expectedHead }: Insertion) {
  const exact = typeof expectedHead === 'number';
  return {
    id: missionId,
    lowest: exact ? expectedHead : expectedHead.atLeast,
    highest: exact ? expectedHead : undefined,
    change: rowChange(drafts),
    ends: drafts.some(({ kind }) => kind === 'ended'),
    drafts: drafts.map((draft, index) => {
      const key = uniqueKey(draft);
      return {
        seq: index + 1,
        kind: draft.kind,
        key: key ? storable(key) : undefined,
        wait_id: playsRole(draft, 'wait') ? draft.waitId : undefined,
        remains: remainsOf(draft),
        marked: draft.kind === 'fact' && draft.checkpoint === true,
      };
    }),
    posts: drafts.flatMap((draft, index) => topicsOf(draft).map((topic) => ({ seq: index + 1, topic }))),
  };
}

function remainsOf(draft: Draft): string | undefined {
  if (draft.kind !== 'fact' || draft.tier !== 'scratch') return undefined;
  return JSON.stringify({ ...draft, kind: undefined, result: undefined, dropped: true });
}

/** How the drafts change the mission's row. Numbers are added to their columns, and other values replace theirs. */
function rowChange(drafts: Draft[]) {
  const change: Record<string, string | number> = { head: drafts.length, ...Object.fromEntries(charges(drafts)) };
  drafts.forEach((draft, index) => {
    if (draft.kind === 'status' || draft.kind === 'ended') change.status = draft.status;
    if (playsRole(draft, 'checkpoint')) change.checkpoint_seq = index + 1;
    if (draft.kind === 'migration') Object.assign(change, { version: draft.version, manifest: draft.manifest });
    if (draft.kind === 'budget') change.budget = JSON.stringify(draft.budget);
  });
  return change;
}

/** What the drafts add to a row's usage, by column. */
export function charges(drafts: Draft[]): [column: string, amount: number][] {
  const changes: [string, number][] = [];
  for (const meter of METERS) {
    const { usage, estimated } = chargeOf(drafts, meter);
    if (usage !== 0) changes.push([meterColumn('usage', meter), usage]);
    if (estimated !== 0) changes.push([meterColumn('estimated', meter), estimated]);
  }
  return changes;
}

export function chargeOf(drafts: Draft[], meter: Meter): Record<Total, number> {
  const sum = (part: keyof Metered) =>
    drafts.reduce((total, draft) => total + ((draft as Metered)[part]?.[meter] ?? 0), 0);
  const estimated = sum('reserved') - sum('released');
  return { estimated, usage: estimated + sum('usage') };
}
