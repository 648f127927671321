import { sql } from 'kysely';
import type { Caller } from '../../../domain/identity/identity.ts';
import type { Database } from '../db/database.ts';
import { before, missionVisibleTo, waitOwnedBy } from '../db/visibility.ts';

export interface TaskQuery {
  agent: string;
  threadId?: string;
  /** A mission's status, except that an open one is `input` with a question for the caller, and else `approval` with one open. */
  state?: string;
  updatedSince?: Date;
  limit: number;
  cursor?: string;
}

/** An agent's missions as A2A lists them, newest first, with the number on all pages. It reads one row more than `limit`. */
export async function listTasks(db: Database, caller: Caller, query: TaskQuery) {
  const { agent, threadId, state, updatedSince, limit, cursor } = query;
  const awaits = (what: unknown) => sql`exists (
    select from waits join missions as own on own.id = mission_id
    where waits.status = 'open' and waits.tenant = missions.tenant and missions.id = any(own.id || own.leaders) and ${what})`;
  const asksCaller = sql`((awaits = 'answer' and ${waitOwnedBy(caller)})
    or (awaits = 'message' and missions.requester = ${caller.subject}))`;
  const stateOf = sql`case when ended_at is not null then missions.status
    when ${awaits(asksCaller)} then 'input' when ${awaits(sql`awaits = 'approval'`)} then 'approval'
    when missions.status = 'queued' then 'queued' else 'running' end`;
  const fitting = sql`from missions where ${missionVisibleTo(caller)} and agent = ${agent} and parent_id is null
    ${threadId ? sql`and thread_id = ${threadId}` : sql``} ${state ? sql`and ${stateOf} = ${state}` : sql``}
    ${updatedSince ? sql`and updated_at >= ${updatedSince}` : sql``}`;
  const page = await sql<{ id: string; position: string }>`
    select id, position ${fitting} and ${before('missions', cursor)} order by position desc limit ${limit + 1}`.execute(
    db,
  );
  const all = await sql<{ total: number }>`select count(*)::int as total ${fitting}`.execute(db);
  return { rows: page.rows, total: all.rows[0]?.total ?? 0 };
}
