import { sql } from 'kysely';
import { clock } from '../../domain/base/clock.ts';
import type { Database } from '../store/db/database.ts';
import { addDeliveries } from '../store/queues/deliveries.ts';
import { readNotifications } from './context.ts';
import type { PersonalRoutes } from './personal.ts';

/** The most urgent ones. The rest are in the delegate's inbox. */
const MAX_WAITS = 100;

/**
 * Sends a delegate the waits that were already open when their period began, and says whether there was one to tell.
 * It is safe to repeat, since a delivery's id follows from its entry and its recipient.
 */
export async function announceDelegation(db: Database, routes: PersonalRoutes): Promise<boolean> {
  const due = await db
    .selectFrom('delegations')
    .select(['id', 'tenant', 'delegate'])
    .where('announced', '=', false)
    .where('starts_at', '<=', new Date(clock.now()))
    .limit(1)
    .executeTakeFirst();
  if (!due) return false;

  const recipient = `user:${due.delegate}`;
  const delegated = sql`select principals from delegations_in_force(${due.tenant}, ${due.delegate}, ${clock.iso()}) where id = ${due.id}`;
  const { rows } = await sql<{ missionId: string; seq: number }>`
    select mission_id as "missionId",
      (select max(seq) from entries where wait_id = waits.id and kind in ('wait.opened', 'wait.escalated', 'wait.reassigned')) as seq
    from waits where tenant = ${due.tenant} and status = 'open' and owners && (${delegated})
    order by due_ms limit ${MAX_WAITS}`.execute(db);
  for (const { missionId, seq } of rows) {
    for (const notification of await readNotifications(db, missionId, seq)) {
      const theirs = (await routes.addressees(notification)).filter((each) => each.recipient === recipient);
      await addDeliveries(db, notification, theirs);
    }
  }
  await db.updateTable('delegations').set({ announced: true }).where('id', '=', due.id).execute();
  return true;
}
