import { sql } from 'kysely';
import type { Queued } from '../../../domain/limits/limit.ts';
import type { Database } from '../db/database.ts';
import { IS_MOOT } from './tickets.ts';

const MAX_SHOWN = 10;
const MAX_MISSIONS = 50;

/** Of a row of `missions`: it is queued behind other missions of its agent, rather than for a worker to take it up. */
const AWAITS_SEAT = sql<boolean>`(
  missions.status = 'queued' and exists (select from seats where seats.agent = missions.agent)
    and not exists (select from seats where seats.mission_id = missions.id)
)`;

/** Of a row of `missions`: it is worth asking `queuedWithin`. Where nothing is limited, that statement is saved. */
export const MAY_BE_QUEUED = sql<boolean>`(
  missions.status in ('queued', 'running', 'blocked') and (exists (select from tickets) or exists (select from seats))
)`;

/** What each of these missions, or a child of it that is not detached, is queued for. */
export async function queuedWithin(db: Database, missionIds: string[]): Promise<Map<string, Queued[]>> {
  const found = new Map<string, Queued[]>();
  if (missionIds.length === 0) return found;
  const { rows } = await sql<{ root: string; missionId: string; step: string | null; queue: string; since: Date }>`
    select root, queued.* from unnest(${missionIds}::text[]) as root, lateral (
      select id as "missionId", step, queue, since
      from (
        select id, agent, status, updated_at, ended_at from missions
        where (id = root or (parent_id is not null and ancestors @> array[root] and root = any(leaders)))
          and num_nulls(ended_at) = 1
        limit ${MAX_MISSIONS}
      ) as missions, lateral (
        select step, split_part(queue, ' ', 1) as queue, since from tickets where mission_id = id and not ${IS_MOOT}
        union all
        select null, 'agent:' || agent, updated_at where ${AWAITS_SEAT}
      ) as own
      order by since limit ${MAX_SHOWN}
    ) as queued`.execute(db);

  for (const { root, missionId, step, queue, since } of rows) {
    const queued = { missionId, step: step ?? undefined, for: queue, since: since.toISOString() };
    found.set(root, [...(found.get(root) ?? []), queued]);
  }
  return found;
}
