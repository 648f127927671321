import { sql } from 'kysely';
import { Problem } from '../../domain/base/problem.ts';
import { actorOf, type Caller, hasRole } from '../../domain/identity/identity.ts';
import { describeHold, type EraseRequest, type Erasure } from '../../domain/mission/retention.ts';
import { assertOperator } from '../missions/controls.ts';
import type { Database } from '../store/db/database.ts';
import { lockMissions } from '../store/ledger/family.ts';
import { findCopies, isErased } from '../store/queries/tombstones.ts';
import { forgetFilters } from './batches.ts';
import { holdsOn, withRetentionLock } from './holds.ts';

const EXPIRY_BATCH = 100;

/** Removes a mission and all its descendants, or none of them. A repeat removes whatever the first left. */
export function eraseMission(db: Database, caller: Caller, id: string, request: EraseRequest): Promise<void> {
  return withRetentionLock(db, async (tx) => {
    const again = hasRole(caller, 'operator', 'admin') && (await isErased(tx, id, caller.tenant));
    if (!again) await assertOperator(tx, caller, id);
    const row = await tx.selectFrom('missions').select('leaders').where('id', '=', id).executeTakeFirst();
    if (row?.leaders[0]) {
      throw new Problem('conflict', `A child's input and result are in its parent: erase ${row.leaders.at(-1)}.`);
    }

    const roots = [id, ...(request.copies ? await findCopies(tx, id) : [])];
    // Locking first waits for the appends in flight, so that the delete sees them.
    const ids = await lockMissions(tx, sql`id = any(${roots}) or (parent_id is not null and ancestors && ${roots})`);
    const [hold] = (await holdsOn(tx, ids)).values();
    if (hold) throw new Problem('legal_hold', `Nothing was erased. ${describeHold(hold)}`);
    await eraseByKey(tx, ids);
    await remove(tx, ids, { cause: 'erased', ...actorOf(caller), reason: request.reason });
  });
}

/** Removes a batch of missions whose retention has run out. True if more may remain. */
export async function expireMissions(db: Database): Promise<boolean> {
  const due = (from: Database) =>
    from
      .selectFrom('missions')
      .select('id')
      .where('expiry_due_at', '<=', sql<Date>`now()`)
      .orderBy('expiry_due_at')
      .limit(EXPIRY_BATCH)
      .execute();
  if ((await due(db)).length === 0) return false;

  return withRetentionLock(db, async (tx) => {
    const roots = (await due(tx)).map(({ id }) => id);
    const { rows } = await sql<{ root: string; id: string; open: boolean; led: boolean }>`
      select root, id, ended_at is null as open, root = any(id || leaders) as led
      from unnest(${roots}::text[]) as root
        join missions on id = root or (parent_id is not null and ancestors @> array[root])`.execute(tx);
    const led = rows.filter((row) => row.led);
    const holds = await holdsOn(tx, idsOf(led));
    // An open detached child still draws on the budgets in its ancestors' rows.
    const kept = new Set(rows.filter((row) => row.open || (row.led && holds.has(row.id))).map(({ root }) => root));

    await remove(tx, idsOf(led.filter(({ root }) => !kept.has(root))), { cause: 'expired' });
    // Postpone the rest. Skip locked rows: an open child locks them in another order, and could deadlock with this.
    await sql`
      update missions set expiry_due_at = now() + least(greatest(retention, '1 second'), '1 day')
      from manifests
      where hash = manifest
        and id in (select id from missions where id = any(${[...kept]}) for no key update skip locked)`.execute(tx);
    return roots.length === EXPIRY_BATCH;
  });
}

/** What is stored under these missions' business keys belongs to no mission, but is about the same thing. */
async function eraseByKey(tx: Database, ids: string[]): Promise<void> {
  await sql`
    delete from kept_events as kept using missions
    where missions.id = any(${ids}) and (kept.tenant, kept.key) = (missions.tenant, business_key)
      and coalesce(kept.agent, missions.agent) = missions.agent`.execute(tx);
  await sql`
    delete from trigger_items as item using missions
    where missions.id = any(${ids}) and (item.tenant, item.key) = (missions.tenant, business_key)
      and item.mission_id is null`.execute(tx);
}

/** Every table with a mission's text cascades from `missions`, except those whose rows name several. */
async function remove(tx: Database, ids: string[], erasure: Erasure): Promise<void> {
  // A case holds the steps of its mission's descendants too, and a detached one is removed on its own.
  await sql`
    with removed as (
      delete from missions where id = any(${ids})
      returning id, tenant, agent, ancestors, case when leaders = '{}' then ancestors else '{}' end as above
    ), quoting as (
      delete from evaluation_results where mission_id in (select unnest(above) from removed) and mission_id <> all(${ids})
    )
    insert into tombstones (id, tenant, agent, ancestors, erasure, evaluation_runs)
    select id, tenant, agent, ancestors, ${JSON.stringify(erasure)},
      array(select run_id from evaluation_traces where mission_id = any(id || above))
    from removed`.execute(tx);
  await forgetFilters(tx, ids);
  // Delete held messages once all their candidate missions are gone.
  await sql`
    delete from held_messages
    where choices && ${ids} and not exists (select from missions where id = any(choices))`.execute(tx);
}

function idsOf(rows: { id: string }[]): string[] {
  return rows.map(({ id }) => id);
}
