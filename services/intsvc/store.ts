import { sql } from 'kysely';
import type { Actor } from '../../domain/identity/identity.ts';
import { type Entity, type EntityRef, entityKey } from '../../domain/knowledge/directory.ts';
import { transaction } from '../store/db/database.ts';
import { recordChanges } from '../store/queries/changes.ts';
import { noteDepartures } from '../store/queues/departures.ts';
import { accessChange } from './audit.ts';
import { keepKeysWithOwners } from './keys.ts';
import { isFlagged, linkKeysOf } from './link-keys.ts';
import { link, type Node } from './linking.ts';
import { linkNearby } from './neighbours.ts';
import { countMentions, type DirectoryRecord, handlesOf, isActive } from './record.ts';
import { directoryTooLarge, MAX_DIRECTORY } from './report.ts';
import { addMissingKeys, BATCH_SIZE, readStored, type Stored } from './stored.ts';
import type { DirectoryDatabase } from './tables.ts';
import { toHandle, words } from './words.ts';
import { yieldToEventLoop } from './yield.ts';

export interface Change<Outcome> {
  actor?: Actor;
  /** The entities that `apply` reads or changes. If given, only they and their neighbours are linked again. */
  touches?: EntityRef[];
  /** Changes the records, by key. It must replace a record, never mutate it. */
  apply(records: Map<string, DirectoryRecord>): Outcome;
  /** Sees the linked nodes, and unchanged entities near them. It may throw, or return false to store nothing. */
  review?(outcome: Outcome, nodes: Node[], others: Entity[]): Promise<boolean>;
}

/** Changes a tenant's directory, writing only the difference. An advisory lock serializes a tenant's changes. */
export function rewrite<Outcome>(db: DirectoryDatabase, tenant: string, change: Change<Outcome>): Promise<Outcome> {
  const few = change.touches;
  return transaction(db, async (tx) => {
    // Linking a large directory can take longer than the usual 10 s idle timeout.
    await sql`set local idle_in_transaction_session_timeout = '2min'`.execute(tx);
    await sql`select pg_advisory_xact_lock(hashtextextended(${`directory:${tenant}`}, 0))`.execute(tx);
    // Statistics are stale after an import, and every query below has an index.
    await sql`set local enable_seqscan = off`.execute(tx);
    await sql`set local jit = off`.execute(tx);
    await addMissingKeys(tx, tenant);
    const stale = await readStored(tx, tenant, few);
    const records = new Map<string, DirectoryRecord>();
    for (const [key, { parsed }] of stale) if (parsed) records.set(key, parsed);
    const outcome = change.apply(records);
    await refuseGrowth(tx, tenant, stale, records);
    const { nodes, others } = few
      ? await linkNearby(tx, tenant, stale, records)
      : { nodes: await link([...records.values()]), others: [] };
    // Implied entities are known only now.
    if (nodes.length > Math.max(stale.size, MAX_DIRECTORY.entities)) throw directoryTooLarge();
    if ((await change.review?.(outcome, nodes, others)) === false) return outcome;

    const keys = [...new Set([...stale.keys(), ...records.keys()])];
    const audited = keys.flatMap((key) => accessChange(stale.get(key)?.parsed, records.get(key)) ?? []);
    await recordChanges(tx, tenant, change.actor, audited);

    const fresh: Node[] = [];
    for (const node of nodes) {
      await yieldToEventLoop();
      const key = entityKey(node.entity);
      if (isStoredAs(node, stale.get(key))) stale.delete(key);
      else fresh.push(node);
    }
    await noteDepartures(tx, tenant, leaversAmong(stale.values(), records));
    await keepKeysWithOwners(tx, tenant, fresh);
    for (const batch of batches([...stale.values()])) await erase(tx, tenant, batch);
    for (const batch of batches(fresh)) await insert(tx, tenant, batch);
    return outcome;
  });
}

/** The people who were active, and are now inactive or removed. */
function leaversAmong(changed: Iterable<Stored>, records: Map<string, DirectoryRecord>): string[] {
  return [...changed].flatMap((row) => {
    const record = records.get(entityKey(row));
    return row.kind === 'person' && row.parsed && isActive(row.parsed) && !(record && isActive(record)) ? row.id : [];
  });
}

/** A directory that is already over the limit still takes small changes that do not add to it. */
async function refuseGrowth(
  tx: DirectoryDatabase,
  tenant: string,
  stale: Map<string, Stored>,
  records: Map<string, DirectoryRecord>,
) {
  const added = { entities: 0, bytes: 0 };
  for (const [key, record] of records) {
    await yieldToEventLoop();
    const old = stale.get(key);
    if (!old) added.entities++;
    if (old?.parsed !== record)
      added.bytes += Buffer.byteLength(JSON.stringify(record)) - Buffer.byteLength(old?.record ?? '');
  }
  const { rows } = await sql<typeof added>`
    select count(*)::int as entities, coalesce(sum(octet_length(record)), 0)::float8 as bytes
    from directory_entities where tenant = ${tenant}`.execute(tx);
  const isOver = (measure: keyof typeof added) =>
    added[measure] > 0 && added[measure] + (rows[0]?.[measure] ?? 0) > MAX_DIRECTORY[measure];
  if (isOver('entities') || isOver('bytes') || countMentions(records.values()) > MAX_DIRECTORY.mentions)
    throw directoryTooLarge();
}

function isStoredAs(node: Node, row: Stored | undefined): boolean {
  if (row?.derived !== derivedOf(node) || row.flagged !== isFlagged(node)) return false;
  return node.record === row.parsed || JSON.stringify(node.record) === row.record;
}

/** What a node derives from other records: its links, or its name if it is only implied. */
function derivedOf({ entity, record, links }: Node): string {
  return record ? links.map(({ type, other }) => `${type} ${entityKey(other)}`).join('\n') : entity.name;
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

async function insert(tx: DirectoryDatabase, tenant: string, nodes: Node[]): Promise<void> {
  const entities = nodes.map((node) => {
    const { entity, record } = node;
    const { kind, id, name, roles, title, description, address } = entity;
    const searchable = [id, name, ...handlesOf(entity), title, description, address].join(' ');
    return {
      tenant,
      kind,
      id,
      record: record && JSON.stringify(record),
      derived: derivedOf(node),
      body: JSON.stringify(entity),
      link_keys: linkKeysOf(entity, record, isFlagged(node)),
      active: isActive(entity),
      roles,
      sort_name: words(name).join(' '),
      name_words: words(name),
      // Words have no quotes or colons, so this is a valid tsvector. Splitting the name finds O'Brien by "brien".
      terms: [...words(searchable), ...words(name.replace(/['’]/g, ' '))].join(' '),
    };
  });
  const handles = nodes
    .filter(({ entity }) => entity.kind === 'person')
    .flatMap(({ entity }) =>
      [...new Set(handlesOf(entity).map(toHandle))].map((handle) => ({ tenant, handle, id: entity.id })),
    );
  const links = nodes.flatMap(({ entity: { kind, id }, links }) =>
    links.map(({ type, other }) => ({ tenant, kind, id, type, other_kind: other.kind, other_id: other.id })),
  );

  const tables = { directory_entities: entities, directory_handles: handles, directory_links: links };
  for (const [name, rows] of Object.entries(tables)) {
    if (!rows[0]) continue;
    // Name the columns, so that one which a later release adds gets its default.
    const [table, columns] = [sql.table(name), sql.join(Object.keys(rows[0]).map((column) => sql.ref(column)))];
    await sql`
      insert into ${table} (${columns})
      select ${columns} from json_populate_recordset(null::${table}, ${JSON.stringify(rows)})`.execute(tx);
  }
}

function* batches<Item>(items: Item[]): Generator<Item[]> {
  for (let start = 0; start < items.length; start += BATCH_SIZE) yield items.slice(start, start + BATCH_SIZE);
}
