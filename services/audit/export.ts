/**
 * A tenant's ledgers, changes and erasures, merged by time. Entries have no index by time, which every step would pay
 * for. So the period is read a day at a time, from the missions that were active on that day.
 */
import { sql } from 'kysely';
import { type AuditRecord, recordOfEntry, UNAUDITED } from '../../domain/audit/record.ts';
import { toMs } from '../../domain/base/duration.ts';
import { inPieces } from '../../domain/base/page.ts';
import type { Database } from '../store/db/database.ts';
import { loadRows, type SizedRow } from '../store/ledger/bodies.ts';
import { recordOfChange } from '../store/queries/changes.ts';

/** A record without its body. A change has no mission, and its position as `seq`. An erasure has the `seq` 0. */
type Row = SizedRow & { agent: string };

const DAY_MS = toMs('1d');
/** A mission's row and its entries take their times from two clocks, which agree to well within this. */
const SLACK = sql`interval '1 hour'`;
const ROWS_AT_ONCE = 10_000;
const PIECE_BYTES = 500_000;

/** Yields the records from `fromMs` until before `toMs`, oldest first, a piece at a time. It holds no connection between pieces. */
export async function* exportAudit(db: Database, tenant: string, fromMs: number, toMs: number) {
  for (let day = Math.max(fromMs, await firstTime(db, tenant)); day < toMs; day += DAY_MS) {
    const end = new Date(Math.min(day + DAY_MS, toMs));
    let after: Pick<Row, 'at' | 'mission_id' | 'seq'> | undefined = { at: new Date(day), mission_id: '', seq: -1 };
    while (after) {
      const rows: Row[] = await listRows(db, tenant, after, end);
      for (const piece of inPieces(rows, ({ bytes }) => bytes, PIECE_BYTES)) yield await load(db, piece);
      after = rows[ROWS_AT_ONCE - 1];
    }
  }
}

async function firstTime(db: Database, tenant: string): Promise<number> {
  const { rows } = await sql<{ at: Date | null }>`
    select least(
      (select min(created_at) from missions where tenant = ${tenant}),
      (select min(at) from changes where tenant = ${tenant}),
      (select min(erased_at) from tombstones where tenant = ${tenant})
    ) - ${SLACK} as at`.execute(db);
  return rows[0]?.at?.getTime() ?? Infinity;
}

async function listRows(db: Database, tenant: string, after: Pick<Row, 'at' | 'mission_id' | 'seq'>, end: Date) {
  const { rows } = await sql<Row>`
    select *, null as body from (
      select date_trunc('milliseconds', at) as at, mission_id, seq::float8, kind, agent, octet_length(body) as bytes
      from missions join entries on mission_id = id
      where tenant = ${tenant} and created_at - ${SLACK} < ${end} and updated_at + ${SLACK} >= ${after.at}
        and at >= ${after.at} and at < ${end} and kind <> all(${UNAUDITED})
      union all
      select at, '', position, kind, '', octet_length(body) from changes
      where tenant = ${tenant} and at >= ${after.at} and at < ${end}
      union all
      select date_trunc('milliseconds', erased_at), id, 0, 'mission.erased', agent, octet_length(erasure) from tombstones
      where tenant = ${tenant} and erased_at >= ${after.at} and erased_at < ${end}
    ) as records
    where (at, mission_id, seq) > (${after.at}, ${after.mission_id}, ${after.seq})
    order by at, mission_id, seq limit ${ROWS_AT_ONCE}`.execute(db);
  return rows;
}

/** An entry that has been erased since it was listed is left out. */
async function load(db: Database, rows: Row[]): Promise<AuditRecord[]> {
  const isEntry = ({ mission_id, seq }: Row) => mission_id !== '' && seq > 0;
  const entries = await loadRows(db, rows.filter(isEntry), (entry, row): [Row, AuditRecord] => [
    row,
    recordOfEntry({ missionId: row.mission_id, agent: row.agent }, entry),
  ]);
  const others = await loadOthers(
    db,
    rows.filter((row) => !isEntry(row)),
  );
  const records = new Map([...entries, ...others]);
  return rows.flatMap((row) => records.get(row) ?? []);
}

async function loadOthers(db: Database, rows: Row[]): Promise<[Row, AuditRecord][]> {
  if (rows.length === 0) return [];
  const found = await sql<{ body: string }>`
    select coalesce((select body from changes where position = seq), (select erasure from tombstones where id = mission_id)) as body
    from unnest(${rows.map(({ mission_id }) => mission_id)}::text[], ${rows.map(({ seq }) => seq)}::bigint[])
      with ordinality as wanted (mission_id, seq, place)
    order by place`.execute(db);
  return rows.map((row, index) => {
    const { at, kind, agent, mission_id: missionId } = row;
    const body = found.rows[index]?.body ?? '{}';
    if (!missionId) return [row, recordOfChange({ at, kind, body })];
    const { by, via, ...details } = JSON.parse(body);
    return [row, { at: at.toISOString(), kind, by, via, missionId, agent, details }];
  });
}
