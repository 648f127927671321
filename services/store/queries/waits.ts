import { type Expression, type SqlBool, sql } from 'kysely';
import { clock } from '../../../domain/base/clock.ts';
import { PAGE_BYTES, type Page, type PageQuery, toPage } from '../../../domain/base/page.ts';
import { Problem } from '../../../domain/base/problem.ts';
import { storable } from '../../../domain/base/text.ts';
import type { Caller } from '../../../domain/identity/identity.ts';
import type { Entry, EntryOf } from '../../../domain/ledger/entry.ts';
import type { KindOf } from '../../../domain/ledger/kinds.ts';
import { outline } from '../../../domain/ledger/outline.ts';
import { foldWait } from '../../../domain/waits/fold.ts';
import { awaitedBy, type Wait, type WaitFilter } from '../../../domain/waits/wait.ts';
import type { Database } from '../db/database.ts';
import { before, invalidCursor, waitOwnedBy, waitPassedOnBy, waitVisibleTo } from '../db/visibility.ts';
import { bytesOf, loadRows, type SizedRow, selectSized } from '../ledger/bodies.ts';
import { ledByOrIs } from '../ledger/family.ts';

const WAIT_BYTES = sql<number>`(select sum(octet_length(body))::float8 from entries where wait_id = waits.id)`;

/** `toAct` is for a command, to which a wait that the caller has passed on is not found. */
export async function getWait(db: Database, caller: Caller, id: string, { toAct = false } = {}): Promise<Wait> {
  const [wait] = await readWaits(db, await visibleWaits(db, caller, toAct).where('waits.id', '=', id).execute());
  if (!wait) throw new Problem('not_found', `There is no wait ${id}.`);
  return wait;
}

export async function listWaits(db: Database, caller: Caller, query: WaitFilter & PageQuery): Promise<Page<Wait>> {
  const { missionId, threadId, status, mine, past, owner, overdue, order, limit, cursor } = query;
  const urgent = order === 'urgent';
  let select = urgent
    ? visibleWaits(db, caller).where(dueAfter(cursor)).orderBy('due_ms').orderBy('waits.position')
    : visibleWaits(db, caller).where(before('waits', cursor)).orderBy('waits.position', 'desc');
  select = missionId ? select.where(ledByOrIs(missionId)) : select.where('waits.sleep', '=', false);
  if (threadId) select = select.where('missions.tenant', '=', caller.tenant).where('thread_id', '=', threadId);
  if (status) select = select.where('waits.status', '=', status);
  if (mine) select = select.where(waitOwnedBy(caller));
  if (past) {
    const owned = waitOwnedBy(caller);
    select = select.where(
      sql<SqlBool>`((${owned} and waits.status <> 'open') or (${waitPassedOnBy(caller)} and not ${owned}))`,
    );
  }
  if (owner) select = select.where(sql<SqlBool>`waits.owners @> array[${owner}::text]`);
  if (overdue) select = select.where(isOverdue());
  const rows = await select
    .select(WAIT_BYTES.as('bytes'))
    .limit(limit + 1)
    .execute();
  const cursorOf = (row: (typeof rows)[number]) => (urgent ? `${row.due_ms}:${row.position}` : row.position);
  const { items, nextCursor } = toPage(rows, limit, cursorOf, bytesOf);
  return { items: await readWaits(db, items), nextCursor };
}

/**
 * Whether a wait is open, and has passed its deadline or needed a reminder or an escalation. Its entries are read only
 * once one of those is due.
 */
export function isOverdue() {
  return sql<SqlBool>`(waits.status = 'open' and ((cause is null and due_ms <= ${clock.now()})
    or (coalesce(chased_ms, 0) <= ${clock.now()}
      and exists (select from entries where wait_id = waits.id and kind in ('wait.reminded', 'wait.escalated')))))`;
}

function dueAfter(cursor: string | undefined) {
  if (cursor === undefined) return sql<SqlBool>`true`;
  const [, due, position] = /^(-?\d{1,18}):(\d{1,18})$/.exec(cursor) ?? [];
  if (!due) throw invalidCursor();
  return sql<SqlBool>`(due_ms, waits.position) > (${due}, ${position})`;
}

/** The outlines of the open waits of these missions, oldest first. `awaits` narrows them, by index. */
export function openWaitsOf(db: Database, missionIds: string[], awaits?: string): Promise<Wait[]> {
  return findWaits(db, sql`mission_id = any(${missionIds}) and waits.status = 'open'`, awaits);
}

/** The outlines of a mission's waits for this, open or not. */
export function waitsFor(db: Database, missionId: string, awaits: string): Promise<Wait[]> {
  return findWaits(db, sql`mission_id = ${missionId}`, awaits);
}

/** The outlines of the open waits for this, of a mission and its attached descendants. `owner` narrows them. */
export function awaitedWithin(db: Database, missionId: string, awaits: string, owner?: Caller): Promise<Wait[]> {
  const family = sql`select id from missions where ${ledByOrIs(missionId)}`;
  return findWaits(
    db,
    sql`mission_id in (${family}) and waits.status = 'open' and ${owner ? waitOwnedBy(owner) : sql`true`}`,
    awaits,
  );
}

async function findWaits(db: Database, fitting: Expression<unknown>, awaits?: string): Promise<Wait[]> {
  const ids = (also: Expression<unknown>) => sql`select id, position from waits where ${fitting} and ${also}`;
  // A row that an earlier release wrote does not say what it awaits, so its wait is read to find out.
  const found = awaits
    ? sql`${ids(sql`awaits = ${storable(awaits)}`)} union all ${ids(sql`awaits is null`)}`
    : ids(sql`true`);
  const { rows } = await sql<{ id: string }>`${found} order by position`.execute(db);
  return (await readWaits(db, rows, outline)).filter((wait) => !awaits || awaitedBy(wait) === awaits);
}

/** Whether a mission or an attached descendant has ever had a wait, other than a sleep. */
export async function hasWaited(db: Database, missionId: string): Promise<boolean> {
  const { rows } = await sql`
    select from waits where mission_id in (select id from missions where ${ledByOrIs(missionId)}) and not sleep limit 1`.execute(
    db,
  );
  return rows.length > 0;
}

export function openWaitIds(db: Database, missionId: string) {
  return db
    .selectFrom('waits')
    .select(['id', 'cause'])
    .where((eb) => eb.and({ mission_id: missionId, status: 'open' }))
    .orderBy('position')
    .execute();
}

/**
 * The open waits under each of these missions, as `within`: its own, and those of its attached descendants. `offset 0` keeps
 * the planner from reading every open wait for one page of missions.
 */
function openWithin(missionIds: string[]) {
  return sql`
    select within, waits.id, waits.position, ${WAIT_BYTES} as bytes
    from missions, unnest(missions.id || leaders) as within,
      lateral (select id, position from waits where mission_id = missions.id and status = 'open' offset 0) as waits
    where (missions.id = any(${missionIds}) or (parent_id is not null and ancestors && ${missionIds}))
      and within = any(${missionIds})`;
}

export async function sizeWaitsWithin(db: Database, missionIds: string[]): Promise<Map<string, number>> {
  if (missionIds.length === 0) return new Map();
  const { rows } = await sql<{ within: string; bytes: number }>`
    select within, sum(bytes) as bytes from (${openWithin(missionIds)}) as open group by within`.execute(db);
  return new Map(rows.map(({ within, bytes }) => [within, bytes]));
}

/** The oldest open waits under each mission that has any: as many as fit in `maxBytes`, and at least one. */
export async function findWaitsWithin(db: Database, missionIds: string[], maxBytes = PAGE_BYTES) {
  if (missionIds.length === 0) return [];
  const { rows } = await sql<{ within: string; id: string; total: number }>`
    select within, id, total from (
      select *, sum(bytes) over (partition by within order by position) as so_far, count(*) over (partition by within)::int as total
      from (${openWithin(missionIds)}) as open
    ) as counted
    where so_far <= ${maxBytes} or so_far = bytes order by position`.execute(db);
  return rows;
}

/** The wait in which a call with this fingerprint was rejected earlier in the mission, if any. */
export async function findRejection(db: Database, missionId: string, fingerprint: string): Promise<Wait | undefined> {
  const rejected = db
    .selectFrom('waits')
    .select('id')
    .where((eb) => eb.and({ mission_id: missionId, status: 'rejected', fingerprint }));
  return (await readWaits(db, await rejected.limit(1).execute()))[0];
}

/** The entry that ended the edit at `seq`, if any has, and the mission's head as it was before that was looked for. */
export async function readVerdict(db: Database, missionId: string, id: string, seq: number) {
  const row = await db.selectFrom('missions').select('head').where('id', '=', missionId).executeTakeFirst();
  const found = sql`
    select mission_id, seq, kind, at, body from entries
    where wait_id = ${id} and seq > ${seq} and kind in ('wait.refused', 'wait.decided', 'wait.settled') order by seq limit 1`;
  const [verdict] = await loadRows(db, await selectSized(db, found), outline);
  return { head: row?.head, verdict };
}

function visibleWaits(db: Database, caller: Caller, toAct = false) {
  return db
    .selectFrom('waits')
    .innerJoin('missions', 'missions.id', 'waits.mission_id')
    .select(['waits.id', 'waits.position', 'due_ms'])
    .where(waitVisibleTo(caller, toAct));
}

/** Keeps the order of `rows`. Does no access check. */
export async function readWaits(db: Database, rows: { id: string }[], keep = (entry: Entry) => entry): Promise<Wait[]> {
  const waits = new Map<string, Wait>();
  await loadRows(db, await findWaitRows(db, rows), (entry, row) => foldRow(waits, keep(entry), row));
  return rows.flatMap(({ id }) => waits.get(id) ?? []);
}

/** The sizes of these waits' entries, for `loadRows`. */
export async function findWaitRows(db: Database, waits: { id: string }[]): Promise<SizedRow[]> {
  if (waits.length === 0) return [];
  const ids = waits.map(({ id }) => id);
  return selectSized(
    db,
    sql`select mission_id, seq, kind, at, body from entries where wait_id = any(${ids}) order by seq`,
  );
}

export function foldRow(waits: Map<string, Wait>, entry: Entry, row: SizedRow): void {
  foldWait(waits, row.mission_id, entry as EntryOf<KindOf<'wait'>>);
}
