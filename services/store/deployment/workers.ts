import { sql } from 'kysely';
import { fingerprint } from '../../../domain/base/json.ts';
import type { ScheduleSpec } from '../../../domain/schedules/settings.ts';
import { type Database, transaction } from '../db/database.ts';
import { hashOf, type Published, setCatalogue } from './manifests.ts';
import { setSchedules } from './schedules.ts';

/** A running worker. Workers that serve the same agents and schedules form one release. */
export interface Presence {
  id: string;
  agents: Published[];
  schedules: ScheduleSpec[];
  /** When this worker's release first ran. Unset until the first heartbeat. */
  since?: string;
}

export const PRESENCE_INTERVAL_MS = 5000;
const ALIVE = sql`seen_at > now() - ${sql.lit(4 * PRESENCE_INTERVAL_MS)} * interval '1 millisecond'`;

/**
 * Records that a worker is alive, and returns its `since`. The newest live release sets the agents and schedules. So an
 * old worker that restarts while its release is still live changes nothing, and a rollback needs no extra step.
 */
export function heartbeatWorker(db: Database, { id, agents, schedules, since }: Presence): Promise<string> {
  const manifests = agents.map(({ manifest }) => hashOf(manifest));
  const catalogue = agents.map(({ current }, index) => `${manifests[index]} ${current}`);
  const release = fingerprint([...catalogue, ...schedules.map((spec) => JSON.stringify(spec))].sort());
  return transaction(db, async (tx) => {
    await sql`lock table agents in exclusive mode`.execute(tx);
    await sql`delete from workers where id = ${id} or not ${ALIVE}`.execute(tx);
    const { rows } = await sql<{ since: string; leads: boolean; listed: string[] }>`
      insert into workers as own (id, release, manifests, since)
      select ${id}, ${release}, ${manifests}, coalesce(${since ?? null}, min(since), clock_timestamp())
      from workers where release = ${release}
      returning since::text,
        not exists (select from workers where release <> own.release and since > own.since) as leads,
        array(select manifest || ' ' || current from agents union all select spec from schedules where spec is not null)
          as listed`.execute(tx);
    const [own] = rows;
    if (!own) throw new Error('The worker was not recorded.');
    if (own.leads && fingerprint(own.listed.sort()) !== release) {
      await setCatalogue(tx, agents);
      await setSchedules(tx, schedules);
    }
    return own.since;
  });
}

export async function removeWorker(db: Database, id: string): Promise<void> {
  await sql`delete from workers where id = ${id}`.execute(db);
}

/** Whether a live worker has published this exact manifest, and so has everything that it names. */
export async function isServed(db: Database, manifest: string): Promise<boolean> {
  const { rows } = await sql`select from workers where ${manifest} = any(manifests) and ${ALIVE} limit 1`.execute(db);
  return rows.length > 0;
}
