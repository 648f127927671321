import { sql } from 'kysely';
import { storable } from '../../../domain/base/text.ts';
import { type PoolUse, TURNOVER_MS } from '../../../domain/limits/dispatch.ts';
import type { Pool } from '../../../domain/limits/limit.ts';
import type { Database } from '../db/database.ts';
import { fromNow } from '../queues/outbox.ts';

export interface PlaceRequest {
  holder: string;
  missionId: string;
  step: string;
  pools: Pool[];
}

/** When a place comes back, counted from the moment that it is written. */
export interface PlaceTerm {
  holder: string;
  pool: string;
  freesInMs: number;
}

export async function readPoolUse(db: Database, pools: string[]): Promise<Map<string, PoolUse>> {
  const { rows } = await sql<PoolUse & { pool: string }>`
    select pool, count(*) filter (where frees_at > now())::int as held,
      count(*) filter (where frees_at < ${fromNow(TURNOVER_MS)})::int as turnover
    from places where pool = any(${pools}) and frees_at > ${fromNow(-TURNOVER_MS)} group by pool`.execute(db);
  return new Map(rows.map(({ pool, ...use }) => [pool, use]));
}

/** The only statement that gives out places, and so the one that enforces limits. Returns the holders that got theirs. */
export async function takePlaces(db: Database, requests: PlaceRequest[], leaseMs: number): Promise<Set<string>> {
  const calls = requests.map(({ holder, missionId, step, pools }) => ({
    holder,
    missionId,
    step: storable(step),
    pools,
  }));
  const { rows } = await sql<{ holder: string }>`
    select take_places(${JSON.stringify(calls)}, ${leaseMs}) as holder`.execute(db);
  return new Set(rows.map(({ holder }) => holder));
}

/** Renews places and gives them back. One that has lapsed is held again, since its call is still going on. */
export async function setPlaceTerms(db: Database, terms: PlaceTerm[]): Promise<void> {
  await sql`
    insert into places (holder, pool, frees_at)
    select holder, pool, now() + "freesInMs" * interval '1 millisecond'
    from json_to_recordset(${JSON.stringify(terms)}) as term (holder uuid, pool text, "freesInMs" float8)
    on conflict (holder, pool) do update set frees_at = excluded.frees_at`.execute(db);
}

export async function prunePlaces(db: Database): Promise<void> {
  await sql`
    delete from places where (holder, pool) in (
      select holder, pool from places where frees_at < ${fromNow(-TURNOVER_MS)} for update skip locked
    )`.execute(db);
}
