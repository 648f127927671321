import { sql } from 'kysely';
import type { DeployedLimits } from '../../../domain/limits/limit.ts';
import type { Execution } from '../../../domain/mission/manifest.ts';
import type { Database } from '../db/database.ts';
import { IS_OPEN } from '../db/mission-row.ts';

export interface OpenMission {
  id: string;
  tenant: string;
  agent: string;
  execution: Execution;
  head: number;
}

export function findOpenMission(db: Database, id: string): Promise<OpenMission | undefined> {
  return db
    .selectFrom('missions')
    .select(['id', 'tenant', 'agent', 'execution', 'head'])
    .where('id', '=', id)
    .where(IS_OPEN)
    .executeTakeFirst();
}

/** Across all tenants, oldest first. */
export async function listOpenMissions(db: Database): Promise<string[]> {
  const rows = await db.selectFrom('missions').select('id').where('ended_at', 'is', null).orderBy('position').execute();
  return rows.map(({ id }) => id);
}

/**
 * Claims the open missions least recently swept, if that was at least `intervalMs` ago. Each goes to one caller.
 * `still` marks a queued or running mission that has recorded nothing for `intervalMs`, and that none of `limits` will wake.
 */
export async function takeUnswept(db: Database, intervalMs: number, limit: number, limits?: DeployedLimits) {
  const since = sql`now() - ${intervalMs} * interval '1 millisecond'`;
  const { rows } = await sql<{ missionId: string; head: number; still: boolean }>`
    with due as (
      select id from missions
      where ended_at is null and swept_at <= ${since}
      order by swept_at limit ${limit} for no key update skip locked
    )
    update missions set swept_at = now() from due where missions.id = due.id
    returning missions.id as "missionId", head, status in ('queued', 'running') and updated_at <= ${since}
      and not (status = 'queued' and agent = any(${[...(limits?.missions.keys() ?? [])]})
        and not exists (select from seats where mission_id = missions.id))
      and not exists (
        select from tickets where mission_id = missions.id and queue = any(${[...(limits?.calls.keys() ?? [])]})
      ) as still`.execute(db);
  return rows;
}

/** Counts a restart of an activity by Temporal. Returns the number of restarts since the ledger reached `head`. */
export async function countRestart(db: Database, missionId: string, activity: string, head: number): Promise<number> {
  const { count } = await db
    .insertInto('restarts')
    .values({ mission_id: missionId, activity, head, count: 1 })
    .onConflict((on) =>
      on.columns(['mission_id', 'activity']).doUpdateSet({
        head,
        count: sql`case when restarts.head = excluded.head then restarts.count + 1 else 1 end`,
      }),
    )
    .returning('count')
    .executeTakeFirstOrThrow();
  return count;
}

/** Takes back the last count, for a restart that was no fault of the mission's. */
export async function uncountRestart(db: Database, missionId: string, activity: string): Promise<void> {
  await sql`
    update restarts set count = greatest(count - 1, 0) where mission_id = ${missionId} and activity = ${activity}`.execute(
    db,
  );
}

export async function forgetRestarts(db: Database, missionId: string, activity: string): Promise<void> {
  await db
    .deleteFrom('restarts')
    .where((eb) => eb.and({ mission_id: missionId, activity }))
    .execute();
}
