import { type Expression, sql } from 'kysely';
import { type Page, type PageQuery, toPage } from '../../domain/base/page.ts';
import { storable } from '../../domain/base/text.ts';
import type { OidcSettings } from '../../domain/identity/auth.ts';
import { ADMIN } from '../../domain/identity/identity.ts';
import type { Role, RoleWarnings } from '../../domain/identity/role.ts';
import { UNEXPIRED } from '../store/auth/keys.ts';
import type { Database } from '../store/db/database.ts';

interface Sources {
  db: Database;
  provider: { settings: OidcSettings } | undefined;
}

/** The roles that someone in the tenant has, by name. */
export async function listRoles(
  sources: Sources,
  tenant: string,
  query: PageQuery & { q?: string },
): Promise<Page<Role>> {
  const { q = '', cursor = '', limit } = query;
  const fitting = sql`strpos(lower(name), lower(${storable(q)})) > 0 and name > ${cursor}`;
  return toPage(await findRoles(sources, tenant, fitting, limit + 1), limit, ({ name }) => name);
}

/** Warns of each `role:NAME` that nobody has, which is usually misspelt. It is allowed, since someone may get it later. */
export async function warnOfRoles(sources: Sources, tenant: string, principals: string[]): Promise<RoleWarnings> {
  const named = principals.flatMap((principal) => /^role:(.*)/s.exec(principal)?.[1] ?? []);
  const held = named.length > 0 ? await findRoles(sources, tenant, sql`name = any(${named})`, named.length) : [];
  const unheldRoles = named.filter((role) => !held.some(({ name }) => name === role));
  return unheldRoles.length > 0 ? { unheldRoles } : {};
}

/** The roles that a sign-in may give, whose holders Godwit does not know. */
export function providedRoles(settings: OidcSettings | undefined): string[] {
  return settings ? ['member', ...settings.roles.always, ...Object.values(settings.roles.map).flat()] : [];
}

async function findRoles({ db, provider }: Sources, tenant: string, fitting: Expression<unknown>, limit: number) {
  const provided = providedRoles(provider?.settings);
  const { rows } = await sql<Role>`
    select name, count(distinct holder)::int as holders, bool_or(holder is null) as "fromProvider" from (
      select unnest(roles) as name, id as holder from directory_entities where tenant = ${tenant} and roles <> '{}'
      union all select unnest(roles), subject from keys where tenant = ${tenant} and ${UNEXPIRED}
      union all select unnest(${tenant === ADMIN.tenant ? ADMIN.roles : []}::text[]), ${ADMIN.subject}::text
      union all select unnest(${provided}::text[]), null
    ) as held
    where ${fitting} group by name order by name limit ${limit}`.execute(db);
  return rows;
}
