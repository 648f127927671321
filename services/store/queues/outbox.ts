import { sql } from 'kysely';
import type { Draft, EntryKind } from '../../../domain/ledger/entry.ts';
import { hasTrait } from '../../../domain/ledger/kinds.ts';
import type { Database } from '../db/database.ts';
import { leaseRoundRobin } from '../db/fair-queue.ts';

/** `wake` is for the mission's workflow, and `notify` for webhooks and mail. */
export type Topic = 'wake' | 'notify';

/** Points to an entry that Temporal or the notifier must be told about. */
export interface OutboxMessage {
  id: string;
  missionId: string;
  seq: number;
  kind: EntryKind;
  waitId: string | null;
  /** It is not about its entry, and only asks for the ledger to be read again. */
  signal: boolean;
  /** Including the present one. */
  attempts: number;
}

export function topicsOf(draft: Draft): Topic[] {
  const topics: Topic[] = hasTrait(draft, 'wakes') ? ['wake'] : [];
  return hasTrait(draft, 'announced') ? [...topics, 'notify'] : topics;
}

/** Wakes the mission's workflow without a new entry. */
export async function enqueueWake(db: Database, missionId: string): Promise<void> {
  await sql`
    insert into outbox (mission_id, tenant, seq, topic)
    select id, tenant, head, 'wake' from missions where id = ${missionId}`.execute(db);
}

/** Leases due messages for `leaseMs`. One that is neither removed nor postponed by then is due again. */
export async function leaseMessages(
  db: Database,
  topic: Topic,
  limit: number,
  leaseMs: number,
): Promise<OutboxMessage[]> {
  const { rows } = await sql<OutboxMessage>`
    with due as (${leaseRoundRobin('outbox', sql`topic = ${topic}`, limit)})
    update outbox set attempts = attempts + 1, due_at = ${fromNow(leaseMs)}
    from due, entries
    where outbox.id = due.id and entries.mission_id = outbox.mission_id and entries.seq = outbox.seq
    returning outbox.id, outbox.mission_id as "missionId", outbox.seq, kind, wait_id as "waitId", signal, attempts`.execute(
    db,
  );
  return rows;
}

export async function removeMessage(db: Database, id: string): Promise<void> {
  await db.deleteFrom('outbox').where('id', '=', id).execute();
}

/** Deletes up to `limit` messages undelivered, and returns how many. */
export async function discardMessages(db: Database, topic: Topic, limit: number): Promise<number> {
  const { numAffectedRows } = await sql`
    delete from outbox
    where id in (select id from outbox where topic = ${topic} limit ${limit} for update skip locked)`.execute(db);
  return Number(numAffectedRows);
}

export async function postpone(db: Database, id: string, delayMs: number): Promise<void> {
  await db
    .updateTable('outbox')
    .set({ due_at: fromNow(delayMs) })
    .where('id', '=', id)
    .execute();
}

export function fromNow(ms: number) {
  return sql<Date>`now() + ${ms} * interval '1 millisecond'`;
}
