import { type Expression, type SqlBool, sql } from 'kysely';
import { storable } from '../../../domain/base/text.ts';
import type { MissionFilter } from '../../../domain/mission/filter.ts';
import type { Database } from '../db/database.ts';
import { withTerms } from './mission-terms.ts';
import { isCopyOf } from './tombstones.ts';
import { isOverdue } from './waits.ts';

type Filter = MissionFilter & { ids?: string[] };

/** Up to this many ids from another table are fetched before the missions are searched. */
const MOST_FETCHED = 10_000;

/** The condition on `missions` that the list and a batch share. It does not check visibility. */
export async function matches(db: Database, tenant: string, filter: Filter) {
  const { status, agent, version, key, requester, threadId, parentId, copyOf, label, from, to, q, ids } = filter;
  const waiting = filter.blocked || filter.owner || filter.overdue;
  return allOf([
    status && sql`missions.status = ${status}`,
    agent && sql`agent = ${agent}`,
    version && sql`version = ${version}`,
    key && sql`missions.key = ${key}`,
    requester && sql`requester = ${requester}`,
    threadId && sql`thread_id = ${threadId}`,
    parentId && sql`parent_id = ${parentId}`,
    copyOf && isCopyOf(copyOf),
    label && sql`labels @> ${[label].flat().map(storable)}`,
    from && sql`created_at >= ${new Date(from)}`,
    to && sql`created_at < ${new Date(to)}`,
    q && (await isAmong(db, withTerms(q))),
    ids && sql`missions.id = any(${ids})`,
    // Only an open mission has open waits. Saying so lets the planner use the index of open missions.
    waiting && sql`ended_at is null`,
    waiting && (await isAmong(db, withWait(tenant, filter))),
    !agent && !parentId && !copyOf && !ids && sql`not unlisted`,
  ]);
}

/**
 * Whether a mission is among those that a query selects. The planner can only guess how many those are, and if it expects
 * many, it walks the missions from the newest and probes the other table for each: 800 ms for 100,000 if none fits. So
 * unless there are many, it is given the ids.
 */
async function isAmong(db: Database, selected: Expression<unknown>) {
  const { rows } = await sql<{ ids: string | null }>`
    select case when count(*) <= ${MOST_FETCHED} then coalesce(array_agg(id), '{}')::text end as ids
    from (${selected} limit ${MOST_FETCHED + 1}) as found (id)`.execute(db);
  const ids = rows[0]?.ids;
  return ids ? sql`missions.id = any(${ids}::text[])` : sql`missions.id in (${selected})`;
}

/** One open wait must fit all three. As in a mission's `waits`, those of its attached descendants count. */
function withWait(tenant: string, { blocked, owner, overdue }: Filter) {
  const fitting = allOf([
    sql`waits.tenant = ${tenant} and waits.status = 'open'`,
    blocked && sql`cause = ${blocked}`,
    owner && sql`owners @> array[${owner}::text]`,
    overdue && isOverdue(),
  ]);
  return sql`
    select mission_id from waits where ${fitting}
    union all
    select unnest(leaders) from missions as child join waits on mission_id = child.id
    where parent_id is not null and ended_at is null and ${fitting}`;
}

function allOf(conditions: (Expression<unknown> | '' | false | undefined)[]) {
  return sql<SqlBool>`(${sql.join([sql`true`, ...conditions.filter(Boolean)], sql` and `)})`;
}
