import { type Expression, type SqlBool, sql } from 'kysely';
import { storable } from '../../../domain/base/text.ts';
import type { MissionFilter } from '../../../domain/mission/filter.ts';
import type { Database } from '../db/database.ts';
import { withTerms } from './mission-terms.ts';
import { isCopyOf } from './tombstones.ts';
import { isOverdue } from './waits.ts';

type Filter = MissionFilter & { ids?: string[] };

/** Two ways to ask the same of another table. */
interface Lookup {
  /** Selects the ids of all the missions that fit. */
  ids: Expression<unknown>;
  /** Whether the mission in hand fits. */
  probe: Expression<unknown>;
  /** Up to this many ids, it is cheaper to start from them. */
  few: number;
}

/** The condition on `missions` that the list and a batch share. It does not check visibility. */
export async function matches(db: Database, tenant: string, filter: Filter) {
  const { status, agent, version, key, requester, threadId, parentId, copyOf, label, from, to, q, ids } = filter;
  const waiting = filter.blocked || filter.owner || filter.overdue;
  return allOf([
    status && sql`missions.status = ${status}`,
    agent && sql`agent = ${agent}`,
    version && sql`version = ${version}`,
    key && sql`business_key = ${key}`,
    requester && sql`requester = ${requester}`,
    threadId && sql`thread_id = ${threadId}`,
    parentId && sql`parent_id = ${parentId}`,
    copyOf && isCopyOf(copyOf),
    label && sql`labels @> ${[label].flat().map(storable)}`,
    from && sql`created_at >= ${new Date(from)}`,
    to && sql`created_at < ${new Date(to)}`,
    q && (await isAmong(db, withWords(q))),
    ids && sql`missions.id = any(${ids})`,
    // Only an open mission has open waits. Saying so lets the planner use the index of open missions.
    waiting && sql`ended_at is null`,
    waiting && (await isAmong(db, withWait(tenant, filter))),
    !agent && !parentId && !copyOf && !ids && sql`not unlisted`,
  ]);
}

/**
 * Chooses the query plan, since a wrong guess by PostgreSQL's planner costs 800 ms among 100,000 missions. If few missions
 * match, they are fetched by id. If many do, missions are tested one by one from the newest, which soon fills a page.
 */
async function isAmong(db: Database, { ids, probe, few }: Lookup) {
  const { rows } = await sql<{ many: boolean }>`select exists (${ids} offset ${few}) as many`.execute(db);
  return rows[0]?.many ? probe : sql`missions.id = any(array(${ids}))`;
}

/** `offset 0` keeps the planner from turning a probe into a join. */
function withWords(query: string): Lookup {
  const ids = withTerms(query);
  return { ids, probe: sql`exists (${ids} and mission_id = missions.id offset 0)`, few: 10_000 };
}

/** One open wait must fit all three. As in a mission's `waits`, those of its attached descendants count. */
function withWait(tenant: string, { blocked, owner, overdue }: Filter): Lookup {
  const fitting = allOf([
    sql`waits.tenant = ${tenant} and waits.status = 'open'`,
    blocked && sql`cause = ${blocked}`,
    owner && sql`owners @> array[${owner}::text]`,
    overdue && isOverdue(),
  ]);
  const own = sql`select mission_id from waits where ${fitting}`;
  const inherited = sql`
    select unnest(leaders) from missions as child join waits on mission_id = child.id
    where parent_id is not null and ended_at is null and ${fitting}`;
  return {
    ids: sql`${own} union all ${inherited}`,
    probe: sql`(exists (${own} and mission_id = missions.id offset 0) or missions.id in (${inherited}))`,
    // Only open missions are probed, so a walk costs less than for words.
    few: 1000,
  };
}

function allOf(conditions: (Expression<unknown> | '' | false | undefined)[]) {
  return sql<SqlBool>`(${sql.join([sql`true`, ...conditions.filter(Boolean)], sql` and `)})`;
}
