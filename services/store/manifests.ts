import { sql } from 'kysely';
import { toMs } from '../../domain/duration.ts';
import { fingerprint } from '../../domain/json.ts';
import type { Manifest } from '../../domain/manifest.ts';
import { type Database, transaction } from './database.ts';

export interface Published {
  manifest: Manifest;
  current: boolean;
}

/** Of the text, since the order of a schema's fields matters to forms and to models. */
export function hashOf(manifest: Manifest): string {
  return fingerprint(JSON.stringify(manifest));
}

/** Makes these the agents that new missions can start. Manifests that open missions pin are kept. */
export function publish(db: Database, agents: Published[]): Promise<void> {
  return transaction(db, async (tx) => {
    await sql`lock table agents in exclusive mode`.execute(tx);
    await tx.deleteFrom('agents').execute();
    for (const { manifest, current } of agents) {
      const { name, version } = manifest;
      const [hash, body] = [hashOf(manifest), JSON.stringify(manifest)];
      await tx
        .insertInto('manifests')
        .values({ hash, body, retention: `${toMs(manifest.retention)} milliseconds` })
        .onConflict((on) => on.doNothing())
        .execute();
      await tx.insertInto('agents').values({ name, version, manifest: hash, current }).execute();
    }
    await sql`
      insert into outbox (mission_id, seq, topic)
      select missions.id, head, 'wake'
      from waits join missions on missions.id = mission_id join agents on name = agent and agents.version = missions.version
      where waits.status = 'open' and cause = 'version_missing'
      for key share of missions skip locked`.execute(tx);
  });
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
