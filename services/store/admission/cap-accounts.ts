import { sql } from 'kysely';
import { storable } from '../../../domain/base/text.ts';
import type { Balance, CapAccount, CapUse } from '../../../domain/limits/cap.ts';
import type { Database } from '../db/database.ts';
import { fromNow } from '../queues/outbox.ts';

/** A reservation of the same amount in each of a call's accounts. */
export interface Hold {
  holder: string;
  missionId: string;
  step: string;
  usd: number;
  /** After this long the call has ended, or its worker is lost. */
  forMs: number;
}

/** The database's precision for cost. */
const ROUNDING = 1e-9;

const RESERVED = sql`(select coalesce(sum(usd), 0) from cap_holds where account = cap_accounts.id and until > now())`;

function asRows(accounts: CapAccount[]) {
  const rows = accounts.map(({ id, tenant, cap, value, period, endsAt }) => {
    return { id, tenant, cap: cap.name, value: storable(value), period, ends_at: endsAt, cost_usd: cap.costUsd };
  });
  return sql`json_to_recordset(${JSON.stringify(rows)})
    as asked (id text, tenant text, cap text, value text, period text, ends_at timestamptz, cost_usd numeric)`;
}

/** Every statement locks accounts in this order, so that none deadlocks. */
function locked(accounts: CapAccount[]) {
  return sql`
    select id, spent_usd, greatest(cost_usd, raised_usd) as limit_usd
    from cap_accounts join ${asRows(accounts)} using (id) order by id for no key update of cap_accounts`;
}

/** Each account with its balance. One that has no row yet has spent nothing. */
export async function readBalances(db: Database, accounts: CapAccount[]) {
  const { rows } = await sql<Balance & { id: string; opened: boolean; warnedUsd: number }>`
    select asked.id, cap_accounts.id is not null as opened, greatest(cost_usd, raised_usd)::float8 as "limitUsd",
      coalesce(spent_usd, 0)::float8 as "spentUsd", ${RESERVED}::float8 as "reservedUsd",
      coalesce(warned_usd, -1)::float8 as "warnedUsd"
    from ${asRows(accounts)} left join cap_accounts on cap_accounts.id = asked.id`.execute(db);
  const byId = new Map(rows.map((row) => [row.id, row]));
  return accounts.flatMap((account) => {
    const balance = byId.get(account.id);
    return balance ? { ...account, ...balance } : [];
  });
}

export async function openAccounts(db: Database, accounts: CapAccount[]): Promise<void> {
  await sql`
    insert into cap_accounts (id, tenant, cap, value, period, ends_at)
    select id, tenant, cap, value, period, ends_at from ${asRows(accounts)} order by id on conflict do nothing`.execute(
    db,
  );
}

/** The statement that enforces caps: it reserves in every account, or, if one lacks the room, in none. */
export async function placeHold(db: Database, accounts: CapAccount[], hold: Hold): Promise<boolean> {
  const { holder, missionId, step, usd, forMs } = hold;
  const { rows } = await sql`
    with locked as (${locked(accounts)}), held as (
      insert into cap_holds (holder, account, mission_id, step, usd, until)
      select ${holder}, id, ${missionId}, ${storable(step)}, ${usd}, ${fromNow(forMs)} from locked
      where not exists (select from locked where ${usd}::numeric > greatest(limit_usd - spent_usd, 0) + ${ROUNDING})
      on conflict do nothing returning account
    ), charged as (
      update cap_accounts set spent_usd = spent_usd + ${usd} where id in (select account from held)
    )
    select from held union all select from cap_holds where holder = ${holder}`.execute(db);
  return rows.length > 0;
}

/** Replaces a reservation with what the call cost. Doing it twice changes nothing. */
export async function settleHold(db: Database, accounts: CapAccount[], holder: string, usd: number): Promise<void> {
  await sql`
    with locked as (${locked(accounts)}), settled as (
      delete from cap_holds where holder = ${holder} and account in (select id from locked) returning account, usd
    )
    update cap_accounts set spent_usd = spent_usd - settled.usd + ${usd} from settled where id = account`.execute(db);
}

/** The earlier attempts at a step stay charged, but nobody waits for them to settle any longer. */
export async function lapseHolds(db: Database, missionId: string, step: string): Promise<void> {
  await sql`
    update cap_holds set until = now()
    where mission_id = ${missionId} and step = ${storable(step)} and until > now()`.execute(db);
}

/** True for the first caller at each limit, so owners are warned again only after a raise. */
export async function markWarned(db: Database, id: string, limitUsd: number): Promise<boolean> {
  const { rows } = await sql`
    update cap_accounts set warned_usd = ${limitUsd}
    where id = ${id} and coalesce(warned_usd, -1) < ${limitUsd}::numeric(20, 9) returning id`.execute(db);
  return rows.length > 0;
}

/** False unless `usd` is above the account's limit. */
export async function raiseAccount(db: Database, { id, cap }: CapAccount, usd: number, raised: CapUse['raised']) {
  const { rows } = await sql`
    update cap_accounts set raised_usd = ${usd}, raise = ${JSON.stringify(raised)}
    where id = ${id} and ${usd} > greatest(${cap.costUsd}, raised_usd) returning id`.execute(db);
  return rows.length > 0;
}

/** A tenant's accounts under one cap, those that have spent the most first. */
export async function listAccounts(db: Database, like: CapAccount, value: string | undefined, limit: number) {
  const { rows } = await sql<Balance & { value: string; raise: string | null }>`
    select value, raise, greatest(${like.cap.costUsd}, raised_usd)::float8 as "limitUsd",
      spent_usd::float8 as "spentUsd", ${RESERVED}::float8 as "reservedUsd"
    from cap_accounts
    where cap = ${like.cap.name} and period = ${like.period} and tenant = ${like.tenant}
      and ${value === undefined ? sql`true` : sql`value = ${storable(value)}`}
    order by spent_usd desc, value limit ${limit}`.execute(db);
  return rows.map(({ value, raise, ...balance }): Omit<CapUse, 'blocked'> => {
    return { value: JSON.parse(`"${value}"`), ...balance, raised: raise ? JSON.parse(raise) : undefined };
  });
}

/** Across all tenants: the sum of a cap's accounts, and the share of its limit that the fullest has spent. */
export async function sumAccounts(db: Database, cap: CapAccount['cap'], period: string) {
  const { rows } = await sql<{ spentUsd: number; share: number }>`
    select coalesce(sum(spent_usd), 0)::float8 as "spentUsd",
      coalesce(max(coalesce(spent_usd / nullif(greatest(${cap.costUsd}, raised_usd), 0), 1)), 0)::float8 as share
    from cap_accounts where cap = ${cap.name} and period = ${period}`.execute(db);
  return rows[0] ?? { spentUsd: 0, share: 0 };
}

/** Accounts name requesters and labels, so they are kept no longer than a call may take to settle. */
export async function pruneAccounts(db: Database): Promise<void> {
  await sql`delete from cap_accounts where ends_at < now() - interval '2 days'`.execute(db);
}
