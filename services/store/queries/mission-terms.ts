// The index behind the filter `q`. `createMission` fills it, and `indexMissions` adds what an earlier release stored.
import { sql } from 'kysely';
import type { EntryOf } from '../../../domain/ledger/entry.ts';
import { termsOfInput, termsOfQuery } from '../../../domain/mission/terms.ts';
import type { Database } from '../db/database.ts';
import { loadRows, selectSized } from '../ledger/bodies.ts';

const BATCH = 200;

/** Selects the ids of the missions that have all the words. */
export function withTerms(query: string) {
  return sql`select mission_id from mission_terms where terms @> ${termsOfQuery(query)}`;
}

/** Whether `q` may miss some of the tenant's missions, as it does for a while after an upgrade. */
export async function isIndexing(db: Database, tenant: string): Promise<boolean> {
  const { rows } = await sql<{ indexing: boolean }>`
    select exists (select from terms_backfill) or exists (
      select from mission_terms where terms is null and (select tenant from missions where id = mission_id) = ${tenant}
    ) as indexing`.execute(db);
  return rows[0]?.indexing === true;
}

/** Indexes some of the missions that have no terms. True if more may remain. Two processes may repeat each other's work. */
export async function indexMissions(db: Database): Promise<boolean> {
  const rows = await selectSized(
    db,
    sql`select mission_id, seq, kind, at, body
      from (select mission_id from mission_terms where terms is null limit ${BATCH}) as missing
        join entries using (mission_id)
      where seq = 1`,
  );
  if (rows.length === 0) return queueOlderMissions(db);
  const found = await loadRows(db, rows, (entry, { mission_id: id }) => ({
    id,
    terms: termsOfInput((entry as EntryOf<'started'>).input),
  }));
  // Locked rows are skipped, so that this cannot deadlock with an erasure or another process.
  const { numAffectedRows } = await sql`
    update mission_terms set terms = found.terms
    from json_to_recordset(${JSON.stringify(found)}) as found (id text, terms text[])
    where mission_id = found.id and mission_id in (
      select mission_id from mission_terms where mission_id = any(${found.map(({ id }) => id)}) for update skip locked
    )`.execute(db);
  return Number(numAffectedRows) > 0;
}

/** Queues the next missions from before the index existed, and moves the cursor. False once there is no cursor. */
async function queueOlderMissions(db: Database): Promise<boolean> {
  const { rows } = await sql<{ after: string }>`select after_id as after from terms_backfill`.execute(db);
  const after = rows[0]?.after;
  if (after === undefined) return false;
  await sql`
    with next as (select id from missions where id > ${after} order by id limit ${BATCH} for key share),
      queued as (insert into mission_terms (mission_id) select id from next on conflict do nothing),
      finished as (delete from terms_backfill where not exists (select from next))
    update terms_backfill set after_id = (select max(id) from next)
    where after_id = ${after} and exists (select from next)`.execute(db);
  return true;
}
