import { sql } from 'kysely';
import { fingerprint } from '../../../domain/base/json.ts';
import { type Page, type PageQuery, toPage } from '../../../domain/base/page.ts';
import type { ChatEvent, ChatOutcome, ChatReceipt, Place } from '../../../domain/chat/event.ts';
import type { Database } from '../db/database.ts';
import { before } from '../db/visibility.ts';
import { fromNow } from './outbox.ts';

/** An answer that is in no ledger. Without a `place` it goes to the sender in private. */
export interface ChatReply {
  text: string;
  place?: Place;
}

export interface Handled {
  outcome: ChatOutcome;
  subject?: string;
  missionId?: string;
  /** For operators, so it quotes nothing that the sender wrote. */
  error?: string;
  replies?: ChatReply[];
}

/** It has its `event` until that is handled, and then the `replies` that are still to be sent. */
export interface QueuedEvent {
  id: string;
  channel: string;
  account: string;
  attempts: number;
  event?: ChatEvent;
  replies?: ChatReply[];
}

/** WhatsApp, which retries for longest, does so for seven days. */
const KEEP = sql`interval '30 days'`;
const PRUNE_BATCH = 5000;

/** Returns the row's id, or undefined for a repeat. */
export async function addEvent(db: Database, channel: string, event: ChatEvent): Promise<string | undefined> {
  const { rows } = await sql<{ id: string }>`
    insert into chat_events (id, channel, kind, account, body, due_at)
    values (${fingerprint([channel, event.id])}, ${channel}, ${event.kind}, ${event.account}, ${JSON.stringify(event)}, now())
    on conflict do nothing returning id`.execute(db);
  return rows[0]?.id;
}

/** Anyone can send such a request, so at most one a minute is kept. */
export async function addUnverified(db: Database, channel: string, error: string): Promise<void> {
  await sql`
    insert into chat_events (id, channel, kind, account, outcome, error)
    values (md5(${channel} || date_trunc('minute', now())), ${channel}, 'request', '', 'unverified', ${JSON.stringify(error)})
    on conflict do nothing`.execute(db);
}

/** Among an account's latest events: how many are not handled yet, and how many in the last hour found no person. */
export async function countRecent(db: Database, channel: string, account: string, latest: number) {
  const { rows } = await sql<{ pending: number; strangers: number }>`
    select count(*) filter (where outcome is null)::int as pending,
      count(*) filter (where outcome = 'stranger' and received_at > now() - interval '1 hour')::int as strangers
    from (
      select outcome, received_at from chat_events where channel = ${channel} and account = ${account}
      order by position desc limit ${latest}
    ) as latest`.execute(db);
  return rows[0] ?? { pending: 0, strangers: 0 };
}

/** Leases due events. One person's are handled in the order in which they came, and a late failure holds up none. */
export async function leaseEvents(db: Database, channels: string[], limit: number, leaseMs: number) {
  const { rows } = await sql<Omit<QueuedEvent, 'event' | 'replies'> & { body: string | null; replies: string | null }>`
    with due as (
      select id from chat_events as next
      where due_at <= now() and channel = any(${channels}) and not exists (
        select from chat_events where channel = next.channel and account = next.account and position < next.position
          and due_at is not null and outcome is null and kind <> 'failure')
      order by due_at limit ${limit} for update skip locked
    )
    update chat_events set due_at = ${fromNow(leaseMs)} from due where chat_events.id = due.id
    returning chat_events.id, channel, account, attempts, body, replies`.execute(db);
  return rows.map(
    ({ body, replies, ...row }): QueuedEvent => ({
      ...row,
      event: body ? JSON.parse(body) : undefined,
      replies: replies ? JSON.parse(replies) : undefined,
    }),
  );
}

export async function renewEvents(db: Database, ids: string[], leaseMs: number): Promise<void> {
  await sql`
    update chat_events set due_at = greatest(due_at, ${fromNow(leaseMs)}) where id in (
      select id from chat_events where id = any(${ids}) and due_at is not null for update skip locked)`.execute(db);
}

/** Locks an event for its command. False if another process has handled it meanwhile. */
export async function lockUnhandled(tx: Database, id: string): Promise<boolean> {
  return (
    (await sql`select from chat_events where id = ${id} and outcome is null for update`.execute(tx)).rows.length > 0
  );
}

export async function recordHandled(db: Database, id: string, handled: Handled): Promise<void> {
  const { outcome, subject = null, missionId = null, error, replies = [] } = handled;
  await sql`
    update chat_events set body = null, outcome = ${outcome}, subject = ${subject}, mission = ${missionId}, attempts = 0,
      error = ${JSON.stringify(error) ?? null}, replies = ${replies.length > 0 ? JSON.stringify(replies) : null},
      due_at = ${replies.length > 0 ? sql`due_at` : null}
    where id = ${id} and outcome is null`.execute(db);
}

/** Keeps the replies that are still to be sent. With none, the event is done. */
export async function keepReplies(db: Database, id: string, replies: ChatReply[], error?: string): Promise<void> {
  await sql`
    update chat_events set replies = ${replies.length > 0 ? JSON.stringify(replies) : null},
      due_at = ${replies.length > 0 ? sql`due_at` : null}, error = coalesce(${JSON.stringify(error) ?? null}, error)
    where id = ${id}`.execute(db);
}

export async function postponeEvent(db: Database, id: string, error: string, delayMs: number): Promise<void> {
  await sql`
    update chat_events set attempts = attempts + 1, error = ${JSON.stringify(error)}, due_at = ${fromNow(delayMs)}
    where id = ${id} and due_at is not null`.execute(db);
}

export async function listReceipts(
  db: Database,
  channel: string,
  { limit, cursor }: PageQuery,
): Promise<Page<ChatReceipt>> {
  type Row = Pick<ChatReceipt, 'id' | 'kind'> & { position: string; account: string; received_at: Date };
  type Nullable = Record<'subject' | 'mission' | 'error', string | null> & { outcome: ChatOutcome | null };
  const { rows } = await sql<Row & Nullable>`
    select id, position, kind, account, subject, outcome, mission, error, received_at from chat_events
    where channel = ${channel} and ${before('chat_events', cursor)} order by position desc limit ${limit + 1}`.execute(
    db,
  );
  const { items, nextCursor } = toPage(rows, limit, ({ position }) => position);
  return {
    nextCursor,
    items: items.map(({ id, kind, account, subject, outcome, mission, error, received_at }) => ({
      ...{ id, kind, account: account || undefined, subject: subject ?? undefined, outcome: outcome ?? undefined },
      missionId: mission ?? undefined,
      error: error === null ? undefined : JSON.parse(error),
      receivedAt: received_at.toISOString(),
    })),
  };
}

/** Deletes a batch of old events. True if more may remain. */
export async function pruneChatEvents(db: Database): Promise<boolean> {
  const { numAffectedRows } = await sql`
    delete from chat_events where id in (
      select id from chat_events where received_at < now() - ${KEEP} limit ${PRUNE_BATCH} for update skip locked
    )`.execute(db);
  return Number(numAffectedRows) === PRUNE_BATCH;
}
