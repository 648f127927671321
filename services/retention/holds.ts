import { randomUUID } from 'node:crypto';
import { type Selectable, sql } from 'kysely';
import { clock } from '../../domain/base/clock.ts';
import { type Page, type PageQuery, toPage } from '../../domain/base/page.ts';
import { Problem } from '../../domain/base/problem.ts';
import { actorOf, type Caller, requireRole } from '../../domain/identity/identity.ts';
import type { ControlRequest } from '../../domain/mission/control.ts';
import type { Hold, HoldFilter, HoldRequest } from '../../domain/mission/retention.ts';
import { chooseVersion } from '../missions/submit.ts';
import { type Database, transaction } from '../store/db/database.ts';
import type { Tables } from '../store/db/tables.ts';
import { before } from '../store/db/visibility.ts';
import { recordChanges } from '../store/queries/changes.ts';
import { getMissionRow } from '../store/queries/missions.ts';

type Row = Selectable<Tables['holds']>;

/** Serializes holds, erasures and expiry, so that no removal races past an accepted hold. */
export function withRetentionLock<Result>(db: Database, work: (tx: Database) => Promise<Result>): Promise<Result> {
  return transaction(db, async (tx) => {
    await sql`select pg_advisory_xact_lock(hashtextextended('retention', 0))`.execute(tx);
    return work(tx);
  });
}

/** Returns the hold's id. */
export function placeHold(db: Database, caller: Caller, { missionId, agent, reason }: HoldRequest): Promise<string> {
  requireRole(caller, 'operator', 'admin');
  return withRetentionLock(db, async (tx) => {
    if (missionId) await getMissionRow(tx, caller, missionId);
    if (agent) await assertKnown(tx, caller, agent);
    const id = randomUUID();
    await tx
      .insertInto('holds')
      .values({ id, tenant: caller.tenant, mission_id: missionId, agent, placed: whoAndWhy(caller, reason) })
      .execute();
    const details = { missionId, agent, reason };
    await recordChanges(tx, caller.tenant, actorOf(caller), [{ kind: 'hold.placed', target: id, details }]);
    return id;
  });
}

/** Releasing it again changes nothing. */
export function releaseHold(db: Database, caller: Caller, id: string, { reason }: ControlRequest): Promise<void> {
  return withRetentionLock(db, async (tx) => {
    const { missionId, agent, released } = await getHold(tx, caller, id);
    if (released) return;
    await tx
      .updateTable('holds')
      .set({ released: whoAndWhy(caller, reason) })
      .where('id', '=', id)
      .execute();
    const details = { missionId, agent, reason };
    await recordChanges(tx, caller.tenant, actorOf(caller), [{ kind: 'hold.released', target: id, details }]);
  });
}

export async function getHold(db: Database, caller: Caller, id: string): Promise<Hold> {
  const row = await visibleTo(db, caller).where('id', '=', id).executeTakeFirst();
  if (!row) throw new Problem('not_found', `There is no hold ${id}.`);
  return toHold(row);
}

export async function listHolds(db: Database, caller: Caller, query: HoldFilter & PageQuery): Promise<Page<Hold>> {
  const { status, limit, cursor } = query;
  let select = visibleTo(db, caller).where(before('holds', cursor));
  if (status) select = select.where('released', status === 'active' ? 'is' : 'is not', null);
  const rows = await select
    .orderBy('position', 'desc')
    .limit(limit + 1)
    .execute();
  const { items, nextCursor } = toPage(rows, limit, (row) => row.position);
  return { items: items.map(toHold), nextCursor };
}

/** The oldest hold on each of these missions that has one. A hold on a mission covers its descendants. */
export async function holdsOn(db: Database, missionIds: string[]): Promise<Map<string, Hold>> {
  const { rows } = await sql<Row & { held: string }>`
    select distinct on (held.id) held.id as held, holds.*
    from missions as held
      join missions as named on named.id = any(held.id || held.ancestors)
      join holds on holds.tenant = named.tenant and released is null
        and (holds.mission_id = named.id or holds.agent = named.agent)
    where held.id = any(${missionIds})
    order by held.id, holds.position`.execute(db);
  return new Map(rows.map((row) => [row.held, toHold(row)]));
}

/** A misspelt name would hold nothing. An agent that is no longer deployed may still have missions. */
async function assertKnown(db: Database, { tenant }: Caller, agent: string): Promise<void> {
  const missions = db
    .selectFrom('missions')
    .select('id')
    .where((eb) => eb.and({ tenant, agent }));
  if (!(await missions.limit(1).executeTakeFirst())) await chooseVersion(db, { agent });
}

function visibleTo(db: Database, caller: Caller) {
  requireRole(caller, 'operator', 'admin');
  return db.selectFrom('holds').selectAll().where('tenant', '=', caller.tenant);
}

function whoAndWhy(caller: Caller, reason: string | undefined): string {
  return JSON.stringify({ ...actorOf(caller), reason, at: clock.iso() });
}

function toHold({ id, mission_id, agent, placed, released }: Row): Hold {
  return {
    id,
    missionId: mission_id ?? undefined,
    agent: agent ?? undefined,
    ...JSON.parse(placed),
    released: released ? JSON.parse(released) : undefined,
  };
}
