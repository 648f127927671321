import { type Kysely, sql } from 'kysely';
import type { Database } from '../db/database.ts';
import { fromNow } from './outbox.ts';

/** A wait may open with an owner who was found just before they left, so each departure is handled twice. */
const RECHECK_MS = 60_000;

export interface Departure {
  tenant: string;
  subject: string;
  name: string;
  roles: string[];
  /** The directory has them as active again. */
  back: boolean;
}

/** Call it before the directory's rows change, in the same commit. It ends their delegations, and queues the handover. */
export async function noteDepartures<Schema>(tx: Kysely<Schema>, tenant: string, subjects: string[]): Promise<void> {
  if (subjects.length === 0) return;
  await sql`
    insert into departures (tenant, subject, name, roles)
    select tenant, id, body::json ->> 'name', roles || key_roles(tenant, id)
    from directory_entities as person where tenant = ${tenant} and kind = 'person' and id = any(${subjects}::text[])
    on conflict (tenant, subject) do update set roles = excluded.roles, handled = false, due_at = now()`.execute(tx);
  await sql`
    delete from delegations
    where tenant = ${tenant} and (owner = any(${subjects}::text[]) or delegate = any(${subjects}::text[]))`.execute(tx);
}

/** Queues the owners of open waits whom an earlier release marked as having left. */
export async function noteMissedDepartures(db: Database): Promise<void> {
  await sql`
    insert into departures (tenant, subject, name, roles)
    select tenant, person.id, body::json ->> 'name', '{}' from (
      select distinct tenant, substr(owner, 6) as id from waits, unnest(owners) as owner
      where status = 'open' and starts_with(owner, 'user:')
    ) as owning join directory_entities as person using (tenant, id)
    where kind = 'person' and not active
    on conflict do nothing`.execute(db);
}

/** One that is not finished within `leaseMs` is due again. */
export async function leaseDepartures(db: Database, limit: number, leaseMs: number): Promise<Departure[]> {
  const { rows } = await sql<Departure>`
    update departures set due_at = ${fromNow(leaseMs)}
    where (tenant, subject) in (
      select tenant, subject from departures where due_at <= now() order by due_at limit ${limit} for update skip locked
    )
    returning tenant, subject, name, roles, exists (
      select from directory_entities where tenant = departures.tenant and kind = 'person' and id = subject and active
    ) as back`.execute(db);
  return rows;
}

export async function finishDepartures(db: Database, tenant: string, departures: Departure[]): Promise<void> {
  const these = sql`tenant = ${tenant} and subject = any(${departures.map(({ subject }) => subject)}::text[])`;
  await sql`delete from departures where ${these} and handled`.execute(db);
  await sql`update departures set handled = true, due_at = ${fromNow(RECHECK_MS)} where ${these}`.execute(db);
}
