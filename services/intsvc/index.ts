import { sql } from 'kysely';
import pLimit from 'p-limit';
import type { Page } from '../../domain/base/page.ts';
import { Problem } from '../../domain/base/problem.ts';
import { Name } from '../../domain/base/text.ts';
import type { Actor } from '../../domain/identity/identity.ts';
import {
  type Entity,
  EntityKind,
  type EntityRef,
  entityKey,
  type Graph,
  type GraphOptions,
  type ImportOptions,
  type ImportResult,
  type Matching,
  type Person,
} from '../../domain/knowledge/directory.ts';
import type { Database } from '../store/db/database.ts';
import { matchByAddress } from './addresses.ts';
import { applyUpload } from './apply.ts';
import { readSafely, recordsOf, type Upload } from './file.ts';
import type { File } from './formats/index.ts';
import { walk } from './graph.ts';
import { countMentions } from './record.ts';
import { linkWarnings, refuseSharedHandles } from './review.ts';
import { type SearchOptions, search } from './search.ts';
import { rewrite } from './store.ts';
import type { DirectoryDatabase, DirectoryTables } from './tables.ts';
import { toHandle } from './words.ts';

/** A larger upload links the whole directory again, which is then quicker than finding its neighbours. */
const SMALL = { rows: 500, mentions: 5000, bytes: 100_000 };
/** A large import holds its file and its whole directory in memory. */
const oneAtATime = pLimit(1);

/** Each tenant's people, teams, sites, services and runbooks, and the links between them. */
export class Directory {
  readonly #db: DirectoryDatabase;

  constructor(db: Database) {
    this.#db = db.withTables<DirectoryTables>();
  }

  /** Adds or updates every row of a file, or none. */
  async import(tenant: string, options: File & ImportOptions, actor?: Actor): Promise<ImportResult> {
    if (options.bytes.length > SMALL.bytes)
      return oneAtATime(async () => this.#store(tenant, await readSafely(options), options, actor));
    const upload = await readSafely(options);
    const store = () => this.#store(tenant, upload, options, actor);
    return fewOf(upload, options) ? store() : oneAtATime(store);
  }

  async #store(
    tenant: string,
    upload: Upload,
    { replace = false, dryRun = false }: ImportOptions,
    actor: Actor | undefined,
  ): Promise<ImportResult> {
    await matchByAddress(this.#db, tenant, upload);
    const { effects, warnings } = await rewrite(this.#db, tenant, {
      actor,
      touches: fewOf(upload, { replace }),
      apply: (records) => applyUpload(records, upload, replace),
      async review({ warnings }, nodes, others) {
        await refuseSharedHandles(upload, [...others, ...nodes.map(({ entity }) => entity)]);
        warnings.push(...linkWarnings(upload, nodes));
        return !dryRun;
      },
    });
    const { entries, sheets } = upload;
    return { imported: entries.size, dryRun, sheets, warnings: [...upload.warnings, ...warnings], ...effects };
  }

  /** Removes imported entities with their links, and returns how many there were. A bare id means every kind. */
  remove(tenant: string, ids: (string | EntityRef)[], actor?: Actor): Promise<number> {
    const refs = ids.flatMap((id) => (typeof id === 'string' ? EntityKind.options.map((kind) => ({ kind, id })) : id));
    const apply = (records: Map<string, unknown>) => refs.filter((ref) => records.delete(entityKey(ref))).length;
    return rewrite(this.#db, tenant, { actor, touches: refs, apply });
  }

  search(tenant: string, options: SearchOptions): Promise<Page<Entity> & Matching> {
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

  /** By exact id, else by mail address or alias in any case; never a leaver. */
  findPerson(tenant: string, idOrEmailOrAlias: string): Promise<Person | undefined> {
    return this.#find(tenant, idOrEmailOrAlias, [true]);
  }

  /** Like `findPerson`, but also finds a leaver: by id, or by an address that has not been reassigned. */
  findPersonOrLeaver(tenant: string, idOrEmailOrAlias: string): Promise<Person | undefined> {
    return this.#find(tenant, idOrEmailOrAlias, [true, false]);
  }

  /** By the digits of a `phone` that is written with its country code. Nobody, if several people share the number. */
  async findByPhone(tenant: string, digits: string): Promise<Person | undefined> {
    const { rows } = await sql<{ body: string }>`
      select body from directory_entities
      where tenant = ${tenant} and kind = 'person' and phone_digits(body) = ${digits} and active limit 2`.execute(
      this.#db,
    );
    return rows.length === 1 ? JSON.parse(rows[0]?.body ?? '') : undefined;
  }

  async peopleWithPrefix(tenant: string, idPrefix: string): Promise<Person[]> {
    const rows = await this.#entities(tenant)
      .where('kind', '=', 'person')
      .where('active', '=', true)
      .where(sql<boolean>`starts_with(id, ${idPrefix})`)
      .orderBy('sort_name')
      .execute();
    return rows.map(({ body }) => JSON.parse(body));
  }

  /** Includes leavers. */
  async peopleById(tenant: string, ids: string[]): Promise<Person[]> {
    const rows = await this.#entities(tenant).where('kind', '=', 'person').where('id', 'in', ids).execute();
    return rows.map(({ body }) => JSON.parse(body));
  }

  async peopleWithRole(tenant: string, role: string): Promise<Person[]> {
    if (!Name.safeParse(role).success) return [];
    const rows = await this.#entities(tenant)
      .where(sql<boolean>`roles @> array[${role}::text]`)
      .orderBy('id')
      .execute();
    return rows.map(({ body }) => JSON.parse(body));
  }

  /** A single query on two primary keys, since every request runs it. */
  async #find(tenant: string, name: string, active: boolean[]): Promise<Person | undefined> {
    if (!Name.safeParse(name).success) return undefined;
    const byHandle = sql`select id from directory_handles where tenant = ${tenant} and handle = ${toHandle(name)}`;
    // The inner limit forces an index look-up per id. With stale statistics after an import, PostgreSQL would scan.
    const { rows } = await sql<{ body: string }>`
      select body from unnest(${name}::text || array(${byHandle})) as wanted, lateral (
        select body, active from directory_entities where tenant = ${tenant} and kind = 'person' and id = wanted limit 1
      ) as person
      where active in (${sql.join(active)})
      order by wanted = ${name} desc, active desc limit 1`.execute(this.#db);
    return rows[0] && JSON.parse(rows[0].body);
  }

  #entities(tenant: string) {
    return this.#db.selectFrom('directory_entities').select('body').where('tenant', '=', tenant);
  }
}

/** The records of an upload that is small, and changes no other. */
function fewOf(upload: Upload, { replace }: ImportOptions): EntityRef[] | undefined {
  const records = replace || upload.entries.size > SMALL.rows ? undefined : recordsOf(upload);
  return records && countMentions(records) <= SMALL.mentions ? records : undefined;
}
