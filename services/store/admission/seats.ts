import { sql } from 'kysely';
import type { Database } from '../db/database.ts';

/** Whether the mission has a seat. If so, no worker that has read less than `head` can give it up. */
export async function keepSeat(db: Database, missionId: string, head: number): Promise<boolean> {
  const { rows } = await sql`
    update seats set head = greatest(head, ${head}) where mission_id = ${missionId} returning head`.execute(db);
  return rows.length > 0;
}

/** False if it had none, or if another worker has since found a call for it to make. */
export async function leaveSeat(db: Database, missionId: string, head: number): Promise<boolean> {
  const { rows } = await sql`
    delete from seats where mission_id = ${missionId} and head <= ${head} returning head`.execute(db);
  return rows.length > 0;
}

/** Fills the agents' free seats, oldest mission first, and returns the missions seated. All but `asking` are woken. */
export async function fillSeats(db: Database, agent: string, size: number, asking?: string): Promise<string[]> {
  const { rows } = await sql<{ id: string }>`select seat_missions(${agent}, ${size}, ${asking ?? null}) as id`.execute(
    db,
  );
  return rows.map(({ id }) => id);
}

/** Those of the agents that have a queued mission. */
export async function withQueuedMissions(db: Database, agents: string[]): Promise<string[]> {
  const { rows } = await sql<{ name: string }>`
    select name from unnest(${agents}::text[]) as name
    where exists (select from missions where agent = name and status = 'queued')`.execute(db);
  return rows.map(({ name }) => name);
}

/** Releases the queued missions of agents that had a `concurrency`, and are not among `agents`. */
export async function dropOtherSeats(db: Database, agents: string[]): Promise<void> {
  await sql`
    with dropped as (delete from seats where agent <> all(${agents}) returning agent)
    insert into outbox (mission_id, tenant, seq, topic, signal)
    select id, tenant, head, 'wake', true from missions
    where agent in (select agent from dropped) and status = 'queued' order by position`.execute(db);
}
