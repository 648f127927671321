import { sql } from 'kysely';
import { clock } from '../../../domain/base/clock.ts';
import { type Page, type PageQuery, toPage } from '../../../domain/base/page.ts';
import { Problem } from '../../../domain/base/problem.ts';
import type { Caller } from '../../../domain/identity/identity.ts';
import { MAX_OPEN_REQUESTS, type Thread, titleOf, toOpenRequest } from '../../../domain/threads/summary.ts';
import type { Database } from '../db/database.ts';
import { invalidCursor } from '../db/visibility.ts';
import { loadRows, selectSized } from '../ledger/bodies.ts';
import { withDelegators } from './delegators.ts';
import { readCandidates } from './message-candidates.ts';
import { sizeWaitsWithin } from './waits.ts';

/** Each open request counts as at least this much of a page's bytes, which holds a page to 1,000 of them. */
const REQUEST_BYTES = 8000;
/** How much further each round of `findLatest` reads than the one before. */
const WIDENING = 8;

/** A mission's last activity. `ended_at` is indexed and `updated_at` is not, so ended missions go by the former. */
const ACTIVE_AT = sql`coalesce(ended_at, updated_at)`;

/** `cursor` is the time in microseconds, and the position, of the thread's most recently active mission. */
type Latest = { id: string; cursor: string };
type Row = { id: string; first: string; at: Date; open: string[]; open_count: number; bytes: number };

/** The threads on which the caller has a mission, by latest activity. Staff too get only their own. */
export async function listThreads(db: Database, caller: Caller, { limit, cursor }: PageQuery): Promise<Page<Thread>> {
  const latest = await findLatest(db, caller, limit + 1, cursor);
  const ids = latest.map(({ id }) => id);
  const rows = new Map((await readRows(db, caller, ids)).map((row) => [row.id, row]));
  const open = [...rows.values()].flatMap((row) => row.open);
  const waitBytes = await sizeWaitsWithin(db, open);
  const bytesOf = ({ id }: Latest) => {
    const { open = [], bytes = 0 } = rows.get(id) ?? {};
    return open.reduce((sum, missionId) => sum + REQUEST_BYTES + (waitBytes.get(missionId) ?? 0), bytes);
  };
  const { items, nextCursor } = toPage(latest, limit, (thread) => thread.cursor, bytesOf);
  const page = items.flatMap(({ id }) => rows.get(id) ?? []);
  return { items: await toThreads(db, caller, page), nextCursor };
}

export async function getThread(db: Database, caller: Caller, id: string): Promise<Thread> {
  const [thread] = await toThreads(db, caller, await readRows(db, caller, [id]));
  if (!thread) throw new Problem('not_found', `You have no thread ${id}.`);
  return thread;
}

/**
 * Grouping all of the caller's missions would cost O(their history). This groups only the most recently active, and
 * reads further back while those hold too few threads. Every round also sorts the caller's open missions.
 */
async function findLatest(db: Database, caller: Caller, count: number, cursor?: string): Promise<Latest[]> {
  const [, micros, position] = /^(\d{1,16})-(\d{1,18})$/.exec(cursor ?? '') ?? [];
  if (cursor !== undefined && !micros) throw invalidCursor();
  const until = micros ? sql`(timestamptz 'epoch' + ${`${micros} microseconds`}::interval)` : sql`'infinity'`;
  const isPast = micros ? sql`(${ACTIVE_AT}, position) < (${until}, ${position}::bigint)` : sql`true`;
  const own = sql`from missions where tenant = ${caller.tenant} and ${isRequestOf(caller)} and ${isPast}`;
  // A thread with any activity since the cursor belongs to an earlier page.
  const wasListed = micros
    ? sql`exists (select from ${requestsOn(caller, sql`latest.thread_id`)} and not ${isPast})`
    : sql`false`;

  for (let reach = 2 * count; ; reach *= WIDENING) {
    const { rows } = await sql<{ read: number; threads: Latest[] }>`
      with recent as (
        (select thread_id, updated_at as at, position ${own} and ended_at is null order by at desc, position desc limit ${reach})
        union all
        (select thread_id, ended_at as at, position ${own} and ended_at <= ${until} order by at desc, position desc limit ${reach})
        order by at desc, position desc limit ${reach}
      ), latest as (
        select * from (select distinct on (thread_id) * from recent order by thread_id, at desc, position desc) as each
        order by at desc, position desc offset 0
      )
      select (select count(*)::int from recent) as read, array(
        select json_build_object('id', thread_id, 'cursor', (extract(epoch from at) * 1000000)::bigint || '-' || position)
        from latest where not ${wasListed} order by at desc, position desc limit ${count}
      ) as threads`.execute(db);
    const { read = 0, threads = [] } = rows[0] ?? {};
    if (threads.length === count || read < reach) return threads;
  }
}

/** A request is a mission with no parent, or a detached child. */
function isRequestOf({ subject }: Caller) {
  return sql`requester = ${subject} and leaders = '{}'`;
}

/** A table and its `where`. `offset 0` keeps the planner on the thread's index, and off the requester's. */
function requestsOn(caller: Caller, threadId: unknown) {
  return sql`(
    select id, position, requester, leaders, updated_at, ended_at from missions
    where tenant = ${caller.tenant} and thread_id = ${threadId} offset 0
  ) as missions where ${isRequestOf(caller)}`;
}

/** `bytes` is the size of the requests that describing the thread reads. */
async function readRows(db: Database, caller: Caller, threadIds: string[]): Promise<Row[]> {
  const { rows } = await sql<Row>`
    select threads.id, first, at, open, open_count,
      (select sum(octet_length(body))::float8 from entries where mission_id = any(first || open) and seq = 1) as bytes
    from unnest(${threadIds}::text[]) as threads (id), lateral (
      select (array_agg(id order by position))[1] as first, max(${ACTIVE_AT}) as at,
        coalesce((array_agg(id order by position desc) filter (where ended_at is null))[:${sql.lit(MAX_OPEN_REQUESTS)}], '{}') as open,
        count(*) filter (where ended_at is null)::int as open_count
      from ${requestsOn(caller, sql`threads.id`)}
    ) as summed
    where first is not null`.execute(db);
  return rows;
}

async function toThreads(db: Database, caller: Caller, rows: Row[]): Promise<Thread[]> {
  const found = sql`
    select mission_id, seq, kind, at, body from entries where mission_id = any(${rows.map(({ first }) => first)}) and seq = 1`;
  const starts = await loadRows(db, await selectSized(db, found), (entry, { mission_id }) =>
    entry.kind === 'started'
      ? ([mission_id, { title: titleOf(entry.input), agent: entry.agent, channel: entry.channel }] as const)
      : undefined,
  );
  const firsts = new Map(starts);

  const sender = await withDelegators(db, caller);
  const openIds = rows.flatMap(({ open }) => open);
  const requests = new Map(
    (await readCandidates(db, sender, openIds))
      .filter(({ ended }) => !ended)
      .map((mission) => [mission.missionId, toOpenRequest(mission, { sender, now: clock.now() })]),
  );

  return rows.flatMap(({ id, first, at, open, open_count }) => {
    const request = firsts.get(first);
    if (!request) return [];
    return {
      id,
      ...request,
      open: open.flatMap((missionId) => requests.get(missionId) ?? []),
      openOmitted: open_count - open.length || undefined,
      updatedAt: at.toISOString(),
    };
  });
}
