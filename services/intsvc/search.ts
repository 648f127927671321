import { sql } from 'kysely';
import type { Entity, EntityKind } from '../../domain/directory.ts';
import type { Page } from '../../domain/page.ts';
import { Problem } from '../../domain/problem.ts';
import type { DirectoryDatabase } from './tables.ts';
import { words } from './words.ts';

export interface SearchOptions {
  /** Without it, everything is listed by name. */
  query?: string;
  kind?: EntityKind;
  limit?: number;
  cursor?: string;
}

/** Finds entities in which each word of the query begins some word, and entities whose whole name is in the query. */
export async function search(db: DirectoryDatabase, tenant: string, options: SearchOptions): Promise<Page<Entity>> {
  const { query = '', kind, limit = 100, cursor = '0' } = options;
  if (!/^\d{1,9}$/.test(cursor)) throw Problem.invalid([{ field: 'cursor', message: 'is not a cursor of this list' }]);
  const offset = Number(cursor);

  let select = db.selectFrom('directory_entities').select('body').where('tenant', '=', tenant);
  if (kind) select = select.where('kind', '=', kind);
  if (query.trim()) {
    const asked = words(query);
    if (asked.length === 0) return { items: [], nextCursor: null };
    const list = sql`${asked}::text[]`;
    const hasAll = (suffix: string) => sql`terms @@ ${asked.map((word) => word + suffix).join(' & ')}::tsquery`;
    const isNamed = sql`(name_words && ${list} and name_words <@ ${list})`;
    select = select
      .where(sql<boolean>`(${hasAll(':*')} or ${isNamed})`)
      .orderBy(sql`lower(id) = ${asked.join(' ')} or (name_words @> ${list} and ${isNamed})`, 'desc')
      .orderBy(sql`name_words @> ${list}`, 'desc')
      .orderBy(hasAll(''), 'desc')
      .orderBy(hasAll(':*'), 'desc')
      .orderBy(sql`case when ${isNamed} then cardinality(name_words) else 0 end`, 'desc');
  }
  const rows = await select
    .orderBy('sort_name')
    .orderBy('kind')
    .orderBy('id')
    .offset(offset)
    .limit(limit + 1)
    .execute();
  return {
    items: rows.slice(0, limit).map(({ body }) => JSON.parse(body)),
    nextCursor: rows.length > limit ? String(offset + limit) : null,
  };
}
