import { sql } from 'kysely';
import {
  type Entity,
  EntityKind,
  type EntityRef,
  entityKey,
  type Graph,
  type GraphOptions,
  type ImportResult,
  type Person,
} from '../../domain/directory.ts';
import type { Page } from '../../domain/page.ts';
import { Problem } from '../../domain/problem.ts';
import { Name } from '../../domain/text.ts';
import { decodeText } from '../files/text.ts';
import type { Database } from '../store/database.ts';
import { walk } from './graph.ts';
import { link } from './linking.ts';
import { merge } from './record.ts';
import { linkWarnings, refuseSharedHandles } from './review.ts';
import { type SearchOptions, search } from './search.ts';
import { readSheet } from './sheet.ts';
import { rewrite } from './store.ts';
import type { DirectoryDatabase, DirectoryTables } from './tables.ts';
import { toHandle } from './words.ts';

export interface ImportOptions {
  /** Default `person`. */
  kind?: EntityKind;
  bytes: Uint8Array;
  contentType?: string;
  /** Checks and reports everything, and stores nothing. */
  dryRun?: boolean;
}

/** Each tenant's people, teams, sites and services, and the links between them. */
export class Directory {
  readonly #db: DirectoryDatabase;

  constructor(db: Database) {
    this.#db = db.withTables<DirectoryTables>();
  }

  /** Adds or updates every row of a CSV file, or none. `refs` are its entities, as `remove` takes them. */
  async import(tenant: string, options: ImportOptions): Promise<ImportResult & { refs: EntityRef[] }> {
    const { kind = 'person', bytes, contentType, dryRun = false } = options;
    const sheet = readSheet(kind, decodeText(bytes, contentType));
    const { warnings } = await rewrite(this.#db, tenant, (records) => {
      for (const { record } of sheet.records.values()) {
        records.set(entityKey(record), merge(records.get(entityKey(record)), record));
      }
      const nodes = link([...records.values()]);
      refuseSharedHandles(sheet, nodes);
      return { nodes: dryRun ? undefined : nodes, warnings: [...sheet.warnings, ...linkWarnings(sheet, nodes)] };
    });
    const refs = [...sheet.records.keys()].map((id) => ({ kind, id }));
    const { columns, ignoredColumns } = sheet;
    return { imported: refs.length, kind, dryRun, columns, ignoredColumns, warnings, refs };
  }

  /** Removes imported entities with their links, and returns how many there were. A bare id means every kind. */
  async remove(tenant: string, ids: (string | EntityRef)[]): Promise<number> {
    const refs = ids.flatMap((id) => (typeof id === 'string' ? EntityKind.options.map((kind) => ({ kind, id })) : id));
    const { removed } = await rewrite(this.#db, tenant, (records) => {
      const removed = refs.filter((ref) => records.delete(entityKey(ref))).length;
      return { removed, nodes: link([...records.values()]) };
    });
    return removed;
  }

  search(tenant: string, options: SearchOptions): Promise<Page<Entity>> {
    return search(this.#db, tenant, options);
  }

  /** Throws `not_found`. Without a kind, the first kind in `EntityKind` that has the id. */
  async get(tenant: string, id: string, kind?: EntityKind): Promise<Entity> {
    const kinds = kind ? [kind] : EntityKind.options;
    const row = await this.#entities(tenant)
      .where('kind', 'in', kinds)
      .where('id', '=', id)
      .orderBy(sql`array_position(${kinds}::text[], kind)`)
      .executeTakeFirst();
    if (!row) throw new Problem('not_found', `The directory has no ${kind ?? 'entity'} with the id "${id}".`);
    return JSON.parse(row.body);
  }

  async graph(tenant: string, id: string, options: GraphOptions = {}): Promise<Graph> {
    return walk(this.#db, tenant, await this.get(tenant, id, options.kind), options);
  }

  /** By exact id, else by mail address or alias in any case. One query on two primary keys: every request runs it. */
  async findPerson(tenant: string, idOrEmailOrAlias: string): Promise<Person | undefined> {
    if (!Name.safeParse(idOrEmailOrAlias).success) return undefined;
    const byHandle = this.#db
      .selectFrom('directory_handles')
      .select('id')
      .where('tenant', '=', tenant)
      .where('handle', '=', toHandle(idOrEmailOrAlias));
    const row = await this.#entities(tenant)
      .where('kind', '=', 'person')
      .where(sql<boolean>`id = any(array[${idOrEmailOrAlias}::text, ${byHandle}])`)
      .orderBy(sql`id = ${idOrEmailOrAlias}`, 'desc')
      .executeTakeFirst();
    return row && JSON.parse(row.body);
  }

  async peopleWithRole(tenant: string, role: string): Promise<Person[]> {
    if (!Name.safeParse(role).success) return [];
    const rows = await this.#entities(tenant)
      .where(sql<boolean>`roles @> array[${role}::text]`)
      .orderBy('id')
      .execute();
    return rows.map(({ body }) => JSON.parse(body));
  }

  #entities(tenant: string) {
    return this.#db.selectFrom('directory_entities').select('body').where('tenant', '=', tenant);
  }
}
