import { type Generated, type Selectable, sql } from 'kysely';
import { fingerprint } from '../../../domain/base/json.ts';
import { type Page, type PageQuery, toPage } from '../../../domain/base/page.ts';
import { Problem } from '../../../domain/base/problem.ts';
import { type Caller, requireRole } from '../../../domain/identity/identity.ts';
import type { Delivery, DeliveryFilter, DeliveryStatus } from '../../../domain/notifications/delivery.ts';
import type { Notification, NotificationType } from '../../../domain/notifications/notification.ts';
import type { Database } from '../db/database.ts';
import { leaseRoundRobin } from '../db/fair-queue.ts';
import { before } from '../db/visibility.ts';
import { fromNow } from './outbox.ts';

interface Table {
  id: string;
  position: Generated<string>;
  tenant: string;
  mission_id: string;
  seq: number;
  type: NotificationType;
  route: string;
  /** Empty for a webhook. */
  recipient: string;
  status: Generated<DeliveryStatus>;
  attempts: Generated<number>;
  /** As JSON, since a receiver's reply may contain a NUL, which a text column rejects. */
  last_error: string | null;
  due_at: Generated<Date>;
  created_at: Generated<Date>;
}

/** The result of one attempt. `pending` means that it will be retried. */
export interface DeliveryAttempt {
  status: DeliveryStatus;
  error?: string;
  retryInMs?: number;
}

const PRUNE_BATCH = 5000;

const tables = (db: Database) => db.withTables<{ deliveries: Table }>();

/** Idempotent: a delivery's id is a hash of its entry, type, route and recipient. */
export async function addDeliveries(
  db: Database,
  notification: Notification,
  to: Pick<Table, 'route' | 'recipient'>[],
) {
  const { tenant, missionId, seq, type } = notification;
  if (to.length === 0) return;
  const [routes, recipients] = [to.map(({ route }) => route), to.map(({ recipient }) => recipient)];
  const ids = to.map(({ route, recipient }) => `msg_${fingerprint([missionId, seq, type, route, recipient])}`);
  await sql`
    insert into deliveries (id, tenant, mission_id, seq, type, route, recipient)
    select id, ${tenant}, ${missionId}, ${seq}, ${type}, route, recipient
    from unnest(${ids}::text[], ${routes}::text[], ${recipients}::text[]) as added (id, route, recipient)
    where exists (select from missions where id = ${missionId} for key share)
    on conflict do nothing`.execute(db);
}

/**
 * Leases a route's due deliveries. First attempts for one mission and recipient go out in ledger order: a delivery is
 * held back while an earlier one is still in the outbox or unattempted, but not while an earlier one awaits a retry.
 */
export async function leaseDeliveries(db: Database, route: string, limit: number, leaseMs: number) {
  const inOrder = sql`
    not exists (select from outbox where topic = 'notify' and mission_id = next.mission_id and seq < next.seq)
    and not exists (
      select from deliveries earlier
      where mission_id = next.mission_id and seq < next.seq and route = next.route and recipient = next.recipient
        and status = 'pending' and attempts = 0
    )`;
  const { rows } = await sql<Selectable<Table>>`
    with due as (${leaseRoundRobin('deliveries', sql`status = 'pending' and route = ${route}`, limit, inOrder)})
    update deliveries set due_at = ${fromNow(leaseMs)} from due where deliveries.id = due.id
    returning deliveries.*`.execute(db);
  return rows.map(toDelivery);
}

export async function recordAttempt(db: Database, id: string, { status, error, retryInMs = 0 }: DeliveryAttempt) {
  await tables(db)
    .updateTable('deliveries')
    .set((eb) => ({
      status,
      attempts: eb('attempts', '+', status === 'skipped' && !error ? 0 : 1),
      last_error: JSON.stringify(error),
      due_at: fromNow(retryInMs),
    }))
    .where('id', '=', id)
    .where('status', '!=', 'delivered')
    .execute();
}

/** Makes a delivered delivery due again, and returns its attempts so far. Undefined if it is not delivered, or is gone. */
export async function reopenDelivery(
  db: Database,
  id: string,
  { error, inMs = 0 }: { error?: string; inMs?: number } = {},
) {
  const reopened = await tables(db)
    .updateTable('deliveries')
    .set({ status: 'pending', last_error: JSON.stringify(error), due_at: fromNow(inMs) })
    .where((eb) => eb.and({ id, status: 'delivered' }))
    .returning('attempts')
    .executeTakeFirst();
  return reopened?.attempts;
}

/** The routes by which this delivery's notification has not reached its recipient. */
export async function routesTried(db: Database, { missionId, seq, type, recipient = '' }: Delivery): Promise<string[]> {
  const rows = await tables(db)
    .selectFrom('deliveries')
    .select('route')
    .where((eb) => eb.and({ mission_id: missionId, seq, type, recipient }))
    .where('status', 'in', ['failed', 'skipped'])
    .execute();
  return rows.map(({ route }) => route);
}

/** Ends a lease without counting an attempt. */
export async function releaseDelivery(db: Database, id: string): Promise<void> {
  await tables(db)
    .updateTable('deliveries')
    .set({ due_at: fromNow(0) })
    .where('id', '=', id)
    .execute();
}

/** Fails the deliveries that are `overdueMs` overdue and whose route is not in `routes`. */
export async function failUnrouted(db: Database, routes: string[], overdueMs: number): Promise<void> {
  const error = JSON.stringify('No worker has this route in its configuration.');
  await sql`
    update deliveries set status = 'failed', last_error = ${error}, due_at = now()
    where status = 'pending' and route <> all(${routes}::text[]) and due_at < ${fromNow(-overdueMs)}`.execute(db);
}

/** Deletes a batch of deliveries that reached one of `statuses` over `keepMs` ago. True if more may remain. */
export async function pruneDeliveries(db: Database, statuses: DeliveryStatus[], keepMs: number): Promise<boolean> {
  const { numAffectedRows } = await sql`
    delete from deliveries where id in (
      select id from deliveries where status = any(${statuses}) and due_at < ${fromNow(-keepMs)}
      limit ${PRUNE_BATCH} for update skip locked
    )`.execute(db);
  return Number(numAffectedRows) === PRUNE_BATCH;
}

export async function listDeliveries(
  db: Database,
  caller: Caller,
  { status, missionId, limit, cursor }: DeliveryFilter & PageQuery,
): Promise<Page<Delivery>> {
  let select = visibleTo(db, caller).where(before('deliveries', cursor));
  if (status) select = select.where('status', '=', status);
  if (missionId) select = select.where('mission_id', '=', missionId);
  const rows = await select
    .orderBy('position', 'desc')
    .limit(limit + 1)
    .execute();
  const { items, nextCursor } = toPage(rows, limit, (row) => row.position);
  return { items: items.map(toDelivery), nextCursor };
}

export async function getDelivery(db: Database, caller: Caller, id: string): Promise<Delivery> {
  const row = await visibleTo(db, caller).where('id', '=', id).executeTakeFirst();
  if (!row) throw new Problem('not_found', `There is no delivery ${id}.`);
  return toDelivery(row);
}

/** Makes a delivery due now. The count of attempts is not reset, so an exhausted delivery gets one more. */
export async function retryDelivery(db: Database, caller: Caller, id: string): Promise<void> {
  await getDelivery(db, caller, id);
  const { numUpdatedRows } = await tables(db)
    .updateTable('deliveries')
    .set({ status: 'pending', due_at: fromNow(0) })
    .where('id', '=', id)
    .where('status', 'in', ['pending', 'failed'])
    .executeTakeFirstOrThrow();
  if (numUpdatedRows > 0) return;
  const { status } = await getDelivery(db, caller, id);
  throw new Problem('conflict', `This delivery was ${status}. Only a failed or pending one can be retried.`);
}

function visibleTo(db: Database, caller: Caller) {
  requireRole(caller, 'operator', 'admin');
  return tables(db).selectFrom('deliveries').selectAll().where('tenant', '=', caller.tenant);
}

function toDelivery(row: Selectable<Table>): Delivery {
  const { id, type, seq, route, status, attempts } = row;
  return {
    id,
    type,
    missionId: row.mission_id,
    seq,
    route,
    recipient: row.recipient || undefined,
    status,
    attempts,
    lastError: row.last_error === null ? undefined : JSON.parse(row.last_error),
    nextAttemptAt: status === 'pending' ? row.due_at.toISOString() : undefined,
    createdAt: row.created_at.toISOString(),
  };
}
