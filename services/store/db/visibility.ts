import { type SqlBool, sql } from 'kysely';
import { clock } from '../../../domain/base/clock.ts';
import { Problem } from '../../../domain/base/problem.ts';
import { type Caller, hasRole, principalsOf } from '../../../domain/identity/identity.ts';

/** The missions a caller may see: those they requested or are a reader of, or the whole tenant's for staff. */
export function missionVisibleTo(caller: Caller) {
  const inTenant = sql<SqlBool>`missions.tenant = ${caller.tenant}`;
  if (hasRole(caller, 'admin', 'operator')) return inTenant;
  // The first condition lets PostgreSQL use the partial index `missions_by_reader`.
  const isReader = sql`missions.readers <> '{}' and missions.readers && ${principalsOf(caller)}`;
  return sql<SqlBool>`(${inTenant} and (missions.requester = ${caller.subject} or ${isReader}))`;
}

/** In person, or as an owner's delegate. A delegate does not get the waits that were settled before their period. */
export function waitOwnedBy(caller: Caller) {
  const own = sql`${principalsOf(caller)}::text[]`;
  const delegate = sql`${caller.tenant}, ${caller.subject}, ${clock.iso()}`;
  return sql<SqlBool>`(waits.tenant = ${caller.tenant}
    and waits.owners && (${own} || (select delegated_principals(${delegate}, null)))
    and (waits.status = 'open' or waits.owners && ${own} or waits.owners && delegated_principals(${delegate}, waits.id)))`;
}

/** An owner who reassigned a wait, or a delegate who decided it, may still see what became of it. */
export function waitPassedOnBy({ subject }: Caller) {
  return sql<SqlBool>`(waits.passed_on_by <> '{}' and waits.passed_on_by @> array[${subject}::text])`;
}

/** With `toAct`, having passed it on does not count. */
export function waitVisibleTo(caller: Caller, toAct = false) {
  return sql<SqlBool>`(waits.tenant = ${caller.tenant}
    and (${waitOwnedBy(caller)} or ${toAct ? sql`false` : waitPassedOnBy(caller)} or ${missionVisibleTo(caller)}))`;
}

/** Keyset pagination, newest first. The cursor is the `position` of the previous page's last row. */
export function before(table: string, cursor: string | undefined) {
  if (cursor === undefined) return sql<SqlBool>`true`;
  if (!/^\d{1,18}$/.test(cursor)) throw invalidCursor();
  return sql<SqlBool>`${sql.table(table)}.position < ${cursor}`;
}

export function invalidCursor(): Problem {
  return Problem.invalid([{ field: 'cursor', message: 'must be a nextCursor of this list' }]);
}
