import { type Expression, sql } from 'kysely';
import type { Entry, EntryOf } from '../../../domain/ledger/entry.ts';
import type { NewChild } from '../../../domain/workflow.ts';
import type { Database } from '../db/database.ts';
import { IS_OPEN } from '../db/mission-row.ts';
import { loadRows, selectSized } from './bodies.ts';
import { underOrIs } from './shared-budget.ts';

/** The open children after a position, oldest first. */
export async function readNewChildren(
  db: Database,
  parentId: string,
  after: number,
  limit: number,
): Promise<NewChild[]> {
  const rows = await db
    .selectFrom('missions')
    .select(['id as missionId', 'agent', 'execution', 'position'])
    .where('parent_id', '=', parentId)
    .where('position', '>', String(after))
    .where(IS_OPEN)
    .orderBy('position')
    .limit(limit)
    .execute();
  return rows.map((row) => ({ ...row, position: Number(row.position) }));
}

/** A mission and all its descendants, oldest first. */
export function readFamily(db: Database, id: string) {
  return db
    .selectFrom('missions')
    .select(['id', 'status', 'head', 'manifest as pinned', 'created_at as createdAt'])
    .where(underOrIs(id))
    .orderBy('position')
    .execute();
}

/** The last entry of each of these missions that has ended. */
export async function readEndings(
  db: Database,
  ids: string[],
  keep = (entry: Entry) => entry,
): Promise<Map<string, EntryOf<'ended'>>> {
  if (ids.length === 0) return new Map();
  const found = sql`
    select mission_id, seq, kind, at, body from missions join entries on mission_id = id and seq = head
    where id = any(${ids}) and kind = 'ended'`;
  const rows = await selectSized(db, found);
  return new Map(await loadRows(db, rows, (entry, row) => [row.mission_id, keep(entry) as EntryOf<'ended'>] as const));
}

/** Locks the missions that fit, and returns them deepest first. Every commit locks in that order, so none deadlocks. */
export async function lockMissions(tx: Database, fitting: Expression<boolean>): Promise<string[]> {
  const depth = sql`cardinality(ancestors)`;
  const rows = tx.selectFrom('missions').select('id').where(fitting).orderBy(depth, 'desc').orderBy('id');
  await sql`savepoint unlocked`.execute(tx);
  for (;;) {
    const locked = new Set((await rows.forNoKeyUpdate().execute()).map((row) => row.id));
    if ((await rows.execute()).every((row) => locked.has(row.id))) {
      await sql`release savepoint unlocked`.execute(tx);
      return [...locked];
    }
    // A child was created while this waited for its parent's lock. It must be locked first, so release all and retry.
    await sql`rollback to savepoint unlocked`.execute(tx);
  }
}

/** Locks a mission and its open descendants. `attached` leaves out detached children. */
export function lockFamily(tx: Database, id: string, which: 'all' | 'attached'): Promise<string[]> {
  return lockMissions(tx, sql`${which === 'all' ? underOrIs(id) : ledByOrIs(id)} and ${IS_OPEN}`);
}

/** A mission and its attached descendants. A row's `leaders` are the ancestors that it is attached to. */
export function ledByOrIs(id: string) {
  return sql<boolean>`(${underOrIs(id)} and ${id} = any(missions.id || leaders))`;
}
