import { sql } from 'kysely';
import type { Caller } from '../../../domain/identity/identity.ts';
import type { Database } from '../db/database.ts';
import { missionVisibleTo } from '../db/visibility.ts';

/** A reply in a chat: a mission's view, from the entry after `after` on. */
export interface ChatReply {
  id: string;
  missionId: string;
  after: number;
}

/** Starts a reply, in place of the caller's last on that mission. */
export async function beginReply(db: Database, { subject }: Caller, { id, missionId, after }: ChatReply) {
  await sql`
    insert into chat_replies (mission_id, subject, reply_id, begins) values (${missionId}, ${subject}, ${id}, ${after})
    on conflict (mission_id, subject) do update
    set reply_id = excluded.reply_id, begins = excluded.begins, shown = null, begun_at = clock_timestamp()`.execute(db);
}

/** Where the caller's next stream of a mission begins: where the last one stopped to ask, or else at the present. */
export async function takeCursor(db: Database, { subject }: Caller, missionId: string): Promise<number> {
  const own = sql`mission_id = ${missionId} and subject = ${subject}`;
  const { rows } = await sql<{ cursor: number }>`
    with used as (update chat_replies set shown = null where ${own})
    select coalesce((select shown from chat_replies where ${own}), head) as cursor
    from missions where id = ${missionId}`.execute(db);
  return rows[0]?.cursor ?? 0;
}

export async function pauseReply(db: Database, { subject }: Caller, missionId: string, shown: number) {
  await sql`update chat_replies set shown = ${shown} where mission_id = ${missionId} and subject = ${subject}`.execute(
    db,
  );
}

export async function endReply(db: Database, { subject }: Caller, missionId: string) {
  await sql`delete from chat_replies where mission_id = ${missionId} and subject = ${subject}`.execute(db);
}

/** The caller's newest unfinished reply on a thread. */
export async function findReply(db: Database, caller: Caller, threadId: string): Promise<ChatReply | undefined> {
  const { rows } = await sql<ChatReply>`
    select reply_id as id, mission_id as "missionId", begins as after
    from missions join chat_replies on mission_id = missions.id and subject = ${caller.subject}
    where thread_id = ${threadId} and ${missionVisibleTo(caller)} order by begun_at desc limit 1`.execute(db);
  return rows[0];
}

/** The mission whose view shows a wait, if that is on this thread and the caller may see it. */
export async function findAsker(db: Database, caller: Caller, threadId: string, waitId: string) {
  const { rows } = await sql<{ id: string }>`
    select missions.id from waits join missions as own on own.id = mission_id
      join missions on missions.id = coalesce(own.leaders[cardinality(own.leaders)], own.id)
    where waits.id = ${waitId} and missions.thread_id = ${threadId} and ${missionVisibleTo(caller)}`.execute(db);
  return rows[0]?.id;
}
