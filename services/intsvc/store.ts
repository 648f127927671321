import { createHash } from 'node:crypto';
import { sql } from 'kysely';
import { type EntityRef, entityKey } from '../../domain/directory.ts';
import { transaction } from '../store/database.ts';
import type { Node } from './linking.ts';
import { type DirectoryRecord, handlesOf, isActive } from './record.ts';
import type { DirectoryDatabase } from './tables.ts';
import { toHandle, words } from './words.ts';

const BATCH_SIZE = 2000;

/**
 * Gives `change` a tenant's records by key, and stores the directory that it returns, if any, writing only what differs.
 * Changes to one tenant take turns, so each is checked against all that came before it.
 */
export function rewrite<Outcome extends { nodes?: Node[] }>(
  db: DirectoryDatabase,
  tenant: string,
  change: (records: Map<string, DirectoryRecord>) => Outcome,
): Promise<Outcome> {
  return transaction(db, async (tx) => {
    // Linking a large directory keeps this process busy for longer than a transaction may usually idle.
    await sql`set local idle_in_transaction_session_timeout = '2min'`.execute(tx);
    await sql`select pg_advisory_xact_lock(hashtextextended(${`directory:${tenant}`}, 0))`.execute(tx);
    const stored = await tx
      .selectFrom('directory_entities')
      .select(['kind', 'id', 'record', 'digest'])
      .where('tenant', '=', tenant)
      .execute();
    const outcome = change(
      new Map(stored.flatMap((row) => (row.record ? [[entityKey(row), JSON.parse(row.record)]] : []))),
    );
    if (!outcome.nodes) return outcome;

    const stale = new Map(stored.map((row) => [row.digest, row]));
    const fresh = outcome.nodes
      .map((node) => ({ ...node, digest: digestOf(node) }))
      .filter(({ digest }) => !stale.delete(digest));
    for (const batch of batches([...stale.values()])) await erase(tx, tenant, batch);
    for (const batch of batches(fresh)) await insert(tx, tenant, batch);
    return outcome;
  });
}

function digestOf({ entity, record, links }: Node): string {
  const content = [entity, record, links.map(({ type, other }) => [type, entityKey(other)])];
  return createHash('sha256').update(JSON.stringify(content)).digest('base64');
}

async function erase(tx: DirectoryDatabase, tenant: string, refs: EntityRef[]): Promise<void> {
  for (const kind of new Set(refs.map((ref) => ref.kind))) {
    const ids = refs.filter((ref) => ref.kind === kind).map((ref) => ref.id);
    const these = sql`tenant = ${tenant} and id = any(${ids}::text[])`;
    await sql`delete from directory_entities where kind = ${kind} and ${these}`.execute(tx);
    await sql`delete from directory_links where kind = ${kind} and ${these}`.execute(tx);
    if (kind === 'person') await sql`delete from directory_handles where ${these}`.execute(tx);
  }
}

async function insert(tx: DirectoryDatabase, tenant: string, nodes: (Node & { digest: string })[]): Promise<void> {
  const entities = nodes.map(({ entity, record, digest }) => {
    const { kind, id, name, roles, title, description, address } = entity;
    const searchable = [id, name, ...handlesOf(entity), title, description, address].join(' ');
    return {
      tenant,
      kind,
      id,
      record: record && JSON.stringify(record),
      digest,
      body: JSON.stringify(entity),
      active: isActive(entity),
      roles,
      sort_name: words(name).join(' '),
      name_words: words(name),
      // Words hold no quotes or colons, so this is a tsvector as written. The second reading finds O'Brien by "brien".
      terms: [...words(searchable), ...words(name.replace(/['’]/g, ' '))].join(' '),
    };
  });
  const handles = nodes
    .filter(({ entity }) => entity.kind === 'person' && isActive(entity))
    .flatMap(({ entity }) =>
      [...new Set(handlesOf(entity).map(toHandle))].map((handle) => ({ tenant, handle, id: entity.id })),
    );
  const links = nodes.flatMap(({ entity: { kind, id }, links }) =>
    links.map(({ type, other }) => ({ tenant, kind, id, type, other_kind: other.kind, other_id: other.id })),
  );

  const tables = { directory_entities: entities, directory_handles: handles, directory_links: links };
  for (const [name, rows] of Object.entries(tables)) {
    const table = sql.table(name);
    await sql`insert into ${table} select * from json_populate_recordset(null::${table}, ${JSON.stringify(rows)})`.execute(
      tx,
    );
  }
}

function* batches<Item>(items: Item[]): Generator<Item[]> {
  for (let start = 0; start < items.length; start += BATCH_SIZE) yield items.slice(start, start + BATCH_SIZE);
}
