import { sql } from 'kysely';
import type { Database } from '../store/db/database.ts';

const KEEP = sql`interval '30 days'`;
/** Each may have 10,000 items. */
const AT_ONCE = 10;

/** Deletes some of the batches that ended over 30 days ago. True if more may remain. */
export async function pruneBatches(db: Database): Promise<boolean> {
  const { numAffectedRows } = await sql`
    delete from batches
    where id in (select id from batches where ended_at < now() - ${KEEP} limit ${AT_ONCE} for update skip locked)`.execute(
    db,
  );
  return Number(numAffectedRows) === AT_ONCE;
}

/** A filter may quote a mission that it matched, such as its key or words of its input. */
export async function forgetFilters(tx: Database, missionIds: string[]): Promise<void> {
  await sql`
    delete from batch_filters
    where batch_id in (select batch_id from batch_items where mission_id = any(${missionIds}))`.execute(tx);
}
