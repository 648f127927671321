import { type Expression, type SqlBool, sql } from 'kysely';
import { storable } from '../../../domain/base/text.ts';
import type { MissionFilter } from '../../../domain/mission/filter.ts';
import { hasTerms } from './mission-terms.ts';
import { isCopyOf } from './tombstones.ts';
import { isOverdue } from './waits.ts';

type Filter = MissionFilter & { ids?: string[] };

/** The condition on `missions` that the list and a batch share. It does not check visibility. */
export function matches(filter: Filter) {
  const { status, agent, version, key, requester, threadId, parentId, copyOf, label, from, to, q, ids } = filter;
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
    q && hasTerms(q),
    ids && sql`missions.id = any(${ids})`,
    hasWait(filter),
    !agent && !parentId && !copyOf && !ids && sql`not unlisted`,
  ]);
}

/** One open wait must fit all three. As in a mission's `waits`, those of its attached descendants count. */
function hasWait({ blocked, owner, overdue }: Filter) {
  if (!blocked && !owner && !overdue) return undefined;
  const fitting = allOf([
    sql`waits.status = 'open'`,
    blocked && sql`cause = ${blocked}`,
    owner && sql`owners @> array[${owner}::text]`,
    overdue && isOverdue(),
  ]);
  return sql`missions.id in (
    select mission_id from waits where ${fitting}
    union all
    select unnest(leaders) from missions as child join waits on mission_id = child.id
    where parent_id is not null and ended_at is null and ${fitting}
  )`;
}

function allOf(conditions: (Expression<unknown> | '' | false | undefined)[]) {
  return sql<SqlBool>`(${sql.join([sql`true`, ...conditions.filter(Boolean)], sql` and `)})`;
}
