import { sql } from 'kysely';
import type { CallInFlight } from '../../../domain/mission/mission.ts';
import type { Database } from '../db/database.ts';

/** What one worker is working on: its tool calls in flight, by mission. */
export type Held = Map<string, CallInFlight[]>;

const ago = (ms: number) => sql`now() - ${ms} * interval '1 millisecond'`;

export async function renewPulse(db: Database, id: string, held: Held): Promise<void> {
  const calls = JSON.stringify(Object.fromEntries([...held].filter(([, each]) => each.length > 0)));
  await sql`
    insert into pulses (id, missions, calls) values (${id}, ${[...held.keys()]}, ${calls})
    on conflict (id) do update set missions = excluded.missions, calls = excluded.calls, seen_at = now(), checked_at = null`.execute(
    db,
  );
}

/** Claims the workers that have been silent for `timeoutMs`. Each is due again after as long. */
export async function takeSilent(db: Database, timeoutMs: number) {
  const { rows } = await sql<{ id: string; missions: string[] }>`
    update pulses set checked_at = now()
    where id in (select id from pulses where greatest(seen_at, checked_at) < ${ago(timeoutMs)} for update skip locked)
    returning id, missions`.execute(db);
  return rows;
}

/** Leaves a silent worker the missions that it still has, and forgets it once it has had none for `backstopMs`. */
export async function settleSilent(db: Database, id: string, missions: string[], backstopMs: number): Promise<void> {
  await sql`update pulses set missions = ${missions}, calls = '{}' where id = ${id} and checked_at is not null`.execute(
    db,
  );
  await sql`delete from pulses where id = ${id} and missions = '{}' and seen_at < ${ago(backstopMs)}`.execute(db);
}

/**
 * Missions that should be moving, have not for `idleMs`, and that no worker says it has. A silent worker may have taken one
 * after its last renewal. Half of them are the oldest and half the newest, since a long queue hides either end from the other.
 */
export async function findUnheld(db: Database, idleMs: number, limit: number): Promise<string[]> {
  const { rows } = await sql<{ id: string }>`
    with unheld as (
      select id, updated_at from missions
      where status in ('queued', 'running') and updated_at < ${ago(idleMs)}
        and id not in (select unnest(missions) from pulses where seen_at > ${ago(idleMs)})
    )
    (select id from unheld order by updated_at desc limit ${limit / 2})
    union (select id from unheld order by updated_at limit ${limit / 2})`.execute(db);
  return rows.map(({ id }) => id);
}

export async function callsInFlight(db: Database, missionId: string): Promise<CallInFlight[]> {
  const { rows } = await sql<{ calls: string }>`
    select calls from pulses where ${missionId} = any(missions) and checked_at is null`.execute(db);
  const calls = rows.flatMap((row): CallInFlight[] => JSON.parse(row.calls)[missionId] ?? []);
  return [...new Map(calls.map((call) => [call.step, call])).values()];
}
