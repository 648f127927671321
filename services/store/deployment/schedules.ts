import { type Generated, type Selectable, sql } from 'kysely';
import { clock } from '../../../domain/base/clock.ts';
import { type Actor, DEFAULT_TENANT } from '../../../domain/identity/identity.ts';
import type { Pause } from '../../../domain/schedules/schedule.ts';
import type { ScheduleSpec } from '../../../domain/schedules/settings.ts';
import { type Database, transaction } from '../db/database.ts';
import { recordChanges } from '../queries/changes.ts';
import { fromNow } from '../queues/outbox.ts';

interface Table {
  name: string;
  tenant: string;
  spec: string | null;
  pause: string | null;
  due_at: Generated<Date>;
  sync_error: string | null;
}

/** One that was removed from the configuration has no `spec`. */
export interface StoredSchedule {
  name: string;
  spec?: ScheduleSpec;
  pause?: Pause;
  syncError?: string;
}
export type LiveSchedule = StoredSchedule & { spec: ScheduleSpec };

const tables = (db: Database) => db.withTables<{ schedules: Table }>();

/** Makes these the schedules. One that stays keeps its pause and its ticks, unless it has moved to another tenant. */
export async function setSchedules(tx: Database, specs: ScheduleSpec[]): Promise<void> {
  const stored = new Map((await live(tx).execute()).map((row) => [row.name, row]));
  for (const { name, tenant } of stored.values()) {
    if (specs.some((spec) => spec.name === name && spec.as.tenant === tenant)) continue;
    await tables(tx)
      .updateTable('schedules')
      .set({ spec: null, due_at: fromNow(0) })
      .where('name', '=', name)
      .execute();
    await recordChanges(tx, tenant, undefined, [{ kind: 'schedule.removed', target: name }]);
    stored.delete(name);
  }
  for (const spec of specs) {
    const { name, ...details } = spec;
    const row = { name, tenant: spec.as.tenant, spec: JSON.stringify(spec), due_at: fromNow(0) };
    if (stored.get(name)?.spec === row.spec) continue;
    await forgetRemoved(tx, name);
    await tables(tx)
      .insertInto('schedules')
      .values(row)
      .onConflict((on) => on.column('name').doUpdateSet(row))
      .execute();
    const kind = stored.has(name) ? 'schedule.changed' : 'schedule.added';
    await recordChanges(tx, row.tenant, undefined, [{ kind, target: name, details }]);
  }
}

/** Has a schedule that only Temporal knows deleted there. */
export async function markRemoved(db: Database, name: string): Promise<void> {
  await tables(db)
    .insertInto('schedules')
    .values({ name, tenant: DEFAULT_TENANT })
    .onConflict((on) => on.doNothing())
    .execute();
}

export async function forgetRemoved(db: Database, name: string): Promise<void> {
  await tables(db).deleteFrom('schedules').where('name', '=', name).where('spec', 'is', null).execute();
}

/** With `lock`, ticks and commands for this schedule wait until the transaction ends. */
export async function findSchedule(db: Database, name: string, { lock = false } = {}) {
  const row = await live(db)
    .where('name', '=', name)
    .$if(lock, (select) => select.forNoKeyUpdate())
    .executeTakeFirst();
  return row && (fromRow(row) as LiveSchedule);
}

/** By name, from after `cursor`. */
export async function readSchedules(db: Database, tenant: string, limit: number, cursor = '') {
  const select = live(db).where('tenant', '=', tenant).where('name', '>', cursor);
  return (await select.orderBy('name').limit(limit).execute()).map(fromRow) as LiveSchedule[];
}

export function setPaused(db: Database, spec: ScheduleSpec, paused: boolean, actor: Actor, reason?: string) {
  const pause: Pause = { by: actor.by, at: clock.iso(), reason };
  return transaction(db, async (tx) => {
    const { numUpdatedRows } = await tables(tx)
      .updateTable('schedules')
      .set({ pause: paused ? JSON.stringify(pause) : null, due_at: fromNow(0) })
      .where('name', '=', spec.name)
      .where('pause', paused ? 'is' : 'is not', null)
      .executeTakeFirstOrThrow();
    const kind = paused ? 'schedule.paused' : 'schedule.resumed';
    if (numUpdatedRows > 0)
      await recordChanges(tx, spec.as.tenant, actor, [{ kind, target: spec.name, details: { reason } }]);
  });
}

/** Claims the schedules that are due to be compared with Temporal's, until `leaseMs` from now. */
export async function leaseSchedules(db: Database, limit: number, leaseMs: number): Promise<StoredSchedule[]> {
  const { rows } = await sql<Selectable<Table>>`
    with due as (
      select name from schedules where due_at <= now() order by due_at limit ${limit} for no key update skip locked
    )
    update schedules set due_at = ${fromNow(leaseMs)} from due where schedules.name = due.name
    returning schedules.*`.execute(db);
  return rows.map(fromRow);
}

export async function setSyncError(db: Database, name: string, error: string | undefined): Promise<void> {
  await tables(db)
    .updateTable('schedules')
    .set({ sync_error: error === undefined ? null : JSON.stringify(error) })
    .where('name', '=', name)
    .execute();
}

function live(db: Database) {
  return tables(db).selectFrom('schedules').selectAll().where('spec', 'is not', null);
}

function fromRow({ name, spec, pause, sync_error }: Selectable<Table>): StoredSchedule {
  const read = (json: string | null) => (json === null ? undefined : JSON.parse(json));
  return { name, spec: read(spec), pause: read(pause), syncError: read(sync_error) };
}
