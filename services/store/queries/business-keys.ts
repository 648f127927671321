import { sql } from 'kysely';
import type { Caller } from '../../../domain/identity/identity.ts';
import type { Database } from '../db/database.ts';
import { missionVisibleTo } from '../db/visibility.ts';

/**
 * Locks keys until the transaction ends. A submission and an event both take their key's lock before they look for
 * each other, so one of them always sees the other. Take all of a transaction's keys in one call, to avoid deadlock.
 *
 * An insert waits for the transaction that inserted the same row, even if that has deleted it again. Advisory locks
 * would be simpler, but a few large webhooks would fill PostgreSQL's lock table, which holds about 8,000 by default.
 */
export async function lockKeys(tx: Database, tenant: string, keys: string[]): Promise<void> {
  await sql`
    insert into key_locks (tenant, key)
    select ${tenant}, key from unnest(${keys}::text[]) as key order by key
    on conflict do nothing`.execute(tx);
  await sql`delete from key_locks where tenant = ${tenant} and key = any(${keys})`.execute(tx);
}

/** The open missions with a key, at most one for each agent. They stay open until the transaction ends. */
export async function lockHolders(tx: Database, caller: Caller, key: string, agent: string | undefined) {
  await lockKeys(tx, caller.tenant, [key]);
  const { rows } = await sql<{ id: string; visible: boolean }>`
    select id, ${missionVisibleTo(caller)} as visible
    from key_holders join missions on id = mission_id
    where key_holders.tenant = ${caller.tenant} and key_holders.key = ${key} and num_nulls(ended_at) = 1
      and ${agent === undefined ? sql`true` : sql`key_holders.agent = ${agent}`}
    order by key_holders.agent
    for no key update of missions`.execute(tx);
  return rows;
}

/** Makes a new mission the holder of its key. The primary key refuses it while an open mission holds that. */
export async function holdKey(tx: Database, holder: { tenant: string; key: string; agent: string; id: string }) {
  const { tenant, key, agent, id } = holder;
  await sql`
    delete from key_holders
    where tenant = ${tenant} and key = ${key} and agent = ${agent}
      and (select ended_at from missions where id = mission_id) is not null`.execute(tx);
  await tx.insertInto('key_holders').values({ tenant, key, agent, mission_id: id }).execute();
}
