import { sql } from 'kysely';
import { METERS } from '../../domain/budget.ts';
import { type Draft, type Entry, type EntryKind, isWaitEntry, type Metered, uniqueKey } from '../../domain/entry.ts';
import type { Standing } from '../../domain/mission.ts';
import { storable } from '../../domain/text.ts';
import { type Database, isDuplicate, transaction } from './database.ts';
import { topicsOf } from './outbox.ts';
import { meterColumn, STANDING } from './standing.ts';
import { indexWaits } from './wait-index.ts';

/** Entries, and the mission's row as it stood with them. */
export interface Slice {
  entries: Entry[];
  standing: Standing;
}

export interface EntryFilter<Kind extends EntryKind = EntryKind> {
  after?: number;
  upTo?: number;
  kind?: Kind | Kind[];
}

export interface EntryRow {
  seq: number;
  kind: EntryKind;
  at: Date;
  body: string;
}

export type ExpectedHead = number | { atLeast: number };

const PAGE_ENTRIES = 1000;
const PAGE_BYTES = 16_000_000;

export function toEntry({ seq, kind, at, body }: EntryRow): Entry {
  return { seq, kind, at: at.toISOString(), ...JSON.parse(body) };
}

/**
 * Adds all of the drafts or none. Undefined means none, because someone else was first: the mission has ended, its
 * head is not as expected, or one of these steps is already recorded.
 */
export async function append(
  db: Database,
  missionId: string,
  drafts: Draft[],
  expectedHead?: ExpectedHead,
): Promise<Slice | undefined> {
  try {
    if (!drafts.some(isWaitEntry)) return await insert(db, missionId, drafts, expectedHead);
    return await transaction(db, async (tx) => {
      const slice = await insert(tx, missionId, drafts, expectedHead);
      if (slice) await indexWaits(tx, missionId, drafts.filter(isWaitEntry));
      return slice;
    });
  } catch (error) {
    if (isDuplicate(error) && !db.isTransaction) return undefined;
    throw error;
  }
}

/** One statement moves the head, adds the entries and fills the outbox, so a duplicate leaves no gap behind. */
async function insert(db: Database, missionId: string, drafts: Draft[], expectedHead?: ExpectedHead) {
  const bodies = drafts.map(({ kind: _kind, ...body }) => JSON.stringify(body));
  const rows = drafts.map((draft, index) => {
    const key = uniqueKey(draft);
    const waitId = isWaitEntry(draft) ? draft.waitId : null;
    return sql`(${sql.lit(index + 1)}, ${draft.kind}, ${key ? storable(key) : null}, ${waitId}, ${bodies[index]})`;
  });
  const posts = drafts.flatMap((draft, index) =>
    topicsOf(draft).map((topic) => sql`(${sql.lit(index + 1)}, ${topic})`),
  );
  const posted = () => sql`, posted as (
    insert into outbox (mission_id, seq, topic)
    select id, base + place, topic from moved, (values ${sql.join(posts)}) as post (place, topic)
  )`;

  const result = await sql<{ base: number; at: Date; standing: Standing }>`
    with moved as (
      update missions set ${sql.join(rowChanges(drafts))}
      where id = ${missionId} and ended_at is null and ${headIs(expectedHead)}
      returning id, head - ${sql.lit(drafts.length)} as base, updated_at as at, ${STANDING} as standing
    ), added as (
      insert into entries (mission_id, seq, kind, at, key, wait_id, body)
      select id, base + place, kind, at, key, wait_id, body
      from moved, (values ${sql.join(rows)}) as draft (place, kind, key, wait_id, body)
    ) ${posts.length > 0 ? posted() : sql``}
    select base, at, standing from moved`.execute(db);

  const [moved] = result.rows;
  if (!moved) return undefined;
  const { base, at, standing } = moved;
  const entries = drafts.map(({ kind }, index) =>
    toEntry({ seq: base + index + 1, kind, at, body: bodies[index] ?? '' }),
  );
  return { entries, standing };
}

function headIs(expected: ExpectedHead = { atLeast: 0 }) {
  return typeof expected === 'number' ? sql`head = ${expected}` : sql`head >= ${expected.atLeast}`;
}

/** The mission's row follows from its entries, and changes nowhere else. */
function rowChanges(drafts: Draft[]) {
  const changes = new Map([
    ['head', sql`head + ${sql.lit(drafts.length)}`],
    ['updated_at', sql`greatest(updated_at, clock_timestamp())`],
  ]);
  drafts.forEach((draft, index) => {
    if (draft.kind === 'status' || draft.kind === 'ended') changes.set('status', sql`${draft.status}`);
    if (draft.kind === 'ended') changes.set('ended_at', sql`clock_timestamp()`);
    if (draft.kind === 'checkpoint') changes.set('checkpoint_seq', sql`head + ${sql.lit(index + 1)}`);
    if (draft.kind === 'budget') changes.set('budget', sql`${JSON.stringify(draft.budget)}`);
  });
  for (const meter of METERS) {
    const sum = (part: keyof Metered) =>
      drafts.reduce((total, draft) => total + ((draft as Metered)[part]?.[meter] ?? 0), 0);
    const estimated = sum('reserved') - sum('released');
    for (const [total, change] of [
      ['estimated', estimated],
      ['usage', estimated + sum('usage')],
    ] as const) {
      const column = meterColumn(total, meter);
      if (change !== 0) changes.set(column, sql`${sql.ref(column)} + ${change}`);
    }
  }
  return Array.from(changes, ([column, value]) => sql`${sql.ref(column)} = ${value}`);
}

/** Everything after `after` that a replay needs: nothing before the last checkpoint. Undefined if there is no mission. */
export async function readTail(db: Database, missionId: string, after: number): Promise<Slice | undefined> {
  const { rows } = await sql<{ standing: Standing } & (EntryRow | { seq: null })>`
    select ${STANDING} as standing, seq, kind, at, body
    from missions left join entries on mission_id = id and seq > ${after} and seq >= checkpoint_seq
    where id = ${missionId} order by seq`.execute(db);
  const [first] = rows;
  return first && { standing: first.standing, entries: rows.flatMap((row) => (row.seq === null ? [] : toEntry(row))) };
}

/** At most `limit` entries, and fewer where they are large. `more` says whether others follow. */
export async function readPage(db: Database, missionId: string, filter: EntryFilter, limit = PAGE_ENTRIES) {
  const { after = 0, upTo, kind } = filter;
  const { rows } = await sql<Omit<EntryRow, 'body'> & { body: string | null }>`
    select seq, kind, at,
      case when sum(octet_length(body)) over (order by seq) - octet_length(body) < ${PAGE_BYTES} then body end as body
    from entries
    where mission_id = ${missionId} and seq > ${after}
      ${upTo === undefined ? sql`` : sql`and seq <= ${upTo}`} ${kind ? sql`and kind = any(${[kind].flat()})` : sql``}
    order by seq limit ${limit + 1}`.execute(db);
  const entries = rows.slice(0, limit).flatMap(({ body, ...row }) => (body === null ? [] : toEntry({ ...row, body })));
  return { entries, more: rows.length > entries.length };
}

export async function readEntries<Kind extends EntryKind>(db: Database, missionId: string, filter: EntryFilter<Kind>) {
  const all: Entry[] = [];
  for (;;) {
    const { entries, more } = await readPage(db, missionId, { ...filter, after: all.at(-1)?.seq ?? filter.after });
    all.push(...entries);
    if (!more) return all as Extract<Entry, { kind: Kind }>[];
  }
}

/** The outcomes of those of these steps that have one. */
export async function readOutcomes(db: Database, missionId: string, steps: string[]): Promise<Entry[]> {
  if (steps.length === 0) return [];
  const { rows } = await sql<EntryRow>`
    select seq, kind, at, body from entries where mission_id = ${missionId} and key = any(${steps.map(storable)})`.execute(
    db,
  );
  return rows.map(toEntry);
}

/** Runs `work` while nobody else can append to the mission. */
export function withMissionLocked<Result>(
  db: Database,
  missionId: string,
  work: (tx: Database, standing: Standing) => Promise<Result>,
): Promise<Result> {
  return transaction(db, async (tx) => {
    const { standing } = await tx
      .selectFrom('missions')
      .select(STANDING.as('standing'))
      .where('id', '=', missionId)
      .forNoKeyUpdate()
      .executeTakeFirstOrThrow();
    return work(tx, standing);
  });
}
