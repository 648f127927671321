import { sql } from 'kysely';
import { toMs } from '../../../domain/base/duration.ts';
import { fingerprint } from '../../../domain/base/json.ts';
import type { Manifest } from '../../../domain/mission/manifest.ts';
import type { Database } from '../db/database.ts';

export interface Published {
  manifest: Manifest;
  current: boolean;
}

/** Hashes the JSON text, unsorted, since the order of a schema's fields matters to forms and to models. */
export function hashOf(manifest: Manifest): string {
  return fingerprint(JSON.stringify(manifest));
}

/** Manifests are never deleted, since missions pin them. */
export async function addManifests(db: Database, agents: Published[]): Promise<void> {
  for (const { manifest } of agents) {
    const retention = `${toMs(manifest.retention)} milliseconds`;
    await db
      .insertInto('manifests')
      .values({ hash: hashOf(manifest), body: JSON.stringify(manifest), retention })
      .onConflict((on) => on.doNothing())
      .execute();
  }
}

/** Makes these the agents that new missions can start. */
export async function setCatalogue(tx: Database, agents: Published[]): Promise<void> {
  await tx.deleteFrom('agents').execute();
  for (const { manifest, current } of agents) {
    const { name, version } = manifest;
    await tx
      .insertInto('agents')
      .values({ name, version, manifest: hashOf(manifest), current })
      .execute();
  }
}

/** Wakes the missions blocked with `version_missing` on one of these versions. */
export async function wakeVersionMissing(db: Database, agents: Published[]): Promise<void> {
  const names = agents.map(({ manifest }) => manifest.name);
  const versions = agents.map(({ manifest }) => manifest.version);
  await sql`
    insert into outbox (mission_id, tenant, seq, topic)
    select missions.id, missions.tenant, head, 'wake'
    from waits join missions on missions.id = mission_id
      join unnest(${names}::text[], ${versions}::text[]) as served (agent, version) using (agent, version)
    where waits.status = 'open' and cause = 'version_missing'
    for key share of missions skip locked`.execute(db);
}

/** Wakes the missions blocked with `host_down` on one of these hosts. Returns whether there were any. */
export async function wakeHostDown(db: Database, hosts: string[]): Promise<boolean> {
  // By text, since PostgreSQL's JSON operators refuse a body that holds U+0000.
  const marks = hosts.map((host) => `"data":${JSON.stringify({ host })}`);
  const { numAffectedRows } = await sql`
    insert into outbox (mission_id, tenant, seq, topic)
    select missions.id, missions.tenant, head, 'wake'
    from waits join missions on missions.id = mission_id
    where waits.status = 'open' and cause = 'host_down' and exists (
      select from entries, unnest(${marks}::text[]) as mark where wait_id = waits.id and strpos(body, mark) > 0
    )
    for key share of missions skip locked`.execute(db);
  return Boolean(numAffectedRows);
}

export async function listPublished(db: Database, name?: string): Promise<(Published & { hash: string })[]> {
  const rows = await db
    .selectFrom('agents')
    .innerJoin('manifests', 'hash', 'manifest')
    .select(['hash', 'body', 'current'])
    .$if(name !== undefined, (select) => select.where('name', '=', name ?? ''))
    .orderBy('name')
    .orderBy('version')
    .execute();
  return rows.map(({ hash, body, current }) => ({ hash, manifest: JSON.parse(body), current }));
}

export async function getManifest(db: Database, hash: string): Promise<Manifest> {
  const { body } = await db.selectFrom('manifests').select('body').where('hash', '=', hash).executeTakeFirstOrThrow();
  return JSON.parse(body);
}

/** The manifests that open missions have pinned, each with the number of those missions. */
export async function listPinned(db: Database): Promise<{ manifest: Manifest; missions: number }[]> {
  const { rows } = await sql<{ body: string; missions: number }>`
    select body, missions from manifests
    join (select manifest, count(*)::integer as missions from missions where ended_at is null group by manifest) as pinned
      on manifest = hash`.execute(db);
  return rows.map(({ body, missions }) => ({ manifest: JSON.parse(body), missions }));
}
