import { sql } from 'kysely';
import { clock } from '../../../domain/base/clock.ts';
import { Problem } from '../../../domain/base/problem.ts';
import type { Caller } from '../../../domain/identity/identity.ts';
import { KEPT_EVENTS, type KeyedEvent } from '../../../domain/mission/business-key.ts';
import type { Database } from '../db/database.ts';

const PRUNE_BATCH = 1000;

/** Keeps an event for the next mission with its key. Concurrent requests can each pass the sender's limit by one. */
export async function keepEvent(tx: Database, sender: Caller, event: KeyedEvent, until: string): Promise<void> {
  const { tenant, subject, roles, name: senderName, via } = sender;
  const { key, agent, name } = event;
  const value = JSON.stringify(event.value ?? null);
  const { count, bytes, perKey } = KEPT_EVENTS;
  const { rows } = await sql`
    insert into kept_events (tenant, key, agent, subject, sender, name, value, expires_at)
    select ${tenant}, ${key}, ${agent ?? null}, ${subject},
      ${JSON.stringify({ tenant, subject, roles, name: senderName, via })}, ${name}, ${value}, ${until}
    from kept_events where tenant = ${tenant} and subject = ${subject} and expires_at > ${clock.iso()}
    having count(*) < ${count} and count(*) filter (where key = ${key}) < ${perKey}
      and coalesce(sum(octet_length(value)), 0) + ${Buffer.byteLength(value)} <= ${bytes}
    returning 1`.execute(tx);
  if (rows.length > 0) return;
  const most = `${count.toLocaleString('en')} events, ${bytes / 2 ** 20} MiB, and ${perKey} events for one key`;
  throw new Problem('too_many_events', `No open mission has this key, and at most ${most} are kept for one sender.`);
}

/** The events that await this agent's mission with this key, oldest first, without their values. */
export async function listKeptEvents(tx: Database, tenant: string, key: string, agent: string) {
  const { rows } = await sql<{ id: string; sender: string; name: string }>`
    select id, sender, name from kept_events
    where tenant = ${tenant} and key = ${key} and coalesce(agent, ${agent}) = ${agent} and expires_at > ${clock.iso()}
    order by id for update`.execute(tx);
  return rows.map(({ sender, ...event }) => ({ ...event, sender: JSON.parse(sender) as Caller }));
}

export async function readKeptValue(tx: Database, id: string): Promise<unknown> {
  const { value } = await tx.selectFrom('kept_events').select('value').where('id', '=', id).executeTakeFirstOrThrow();
  return JSON.parse(value);
}

export async function removeKeptEvent(tx: Database, id: string): Promise<void> {
  await tx.deleteFrom('kept_events').where('id', '=', id).execute();
}

/** Deletes a batch of expired events, and counts them for `/metrics`. True if more may remain. */
export async function pruneKeptEvents(db: Database): Promise<boolean> {
  const { rows } = await sql<{ count: number }>`
    with expired as (
      delete from kept_events where id in (
        select id from kept_events where expires_at <= now() limit ${PRUNE_BATCH} for update skip locked
      ) returning 1
    ), counted as (
      insert into counters (metric, series, value)
      select 'godwit_events_expired_total', '', count(*) from expired having count(*) > 0
      on conflict (metric, series) do update set value = counters.value + excluded.value
    )
    select count(*)::int as count from expired`.execute(db);
  return rows[0]?.count === PRUNE_BATCH;
}
