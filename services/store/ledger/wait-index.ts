import { type Expression, sql } from 'kysely';
import { clock } from '../../../domain/base/clock.ts';
import { storable } from '../../../domain/base/text.ts';
import type { Draft } from '../../../domain/ledger/entry.ts';
import { awaitedBy, isSleep } from '../../../domain/waits/wait.ts';
import type { Database } from '../db/database.ts';

/** Updates the `waits` table, which indexes these entries by owner, status and deadline. */
export async function indexWaits(tx: Database, missionId: string, drafts: Draft[]): Promise<void> {
  for (const draft of drafts) {
    if (draft.kind === 'wait.opened') {
      const { kind, label, owners, deadline, remind, escalate } = draft.terms;
      const tenant = tx.selectFrom('missions').select('tenant').where('id', '=', missionId);
      const cause = kind === 'blocked' ? label : null;
      const due = cause ? clock.now() : deadline ? Date.parse(deadline) : undefined;
      const chased = [remind, escalate].map((chase) => (chase ? Date.parse(chase.at) : Number.MAX_SAFE_INTEGER));
      await tx
        .insertInto('waits')
        .values({
          id: draft.waitId,
          mission_id: missionId,
          tenant,
          status: 'open',
          cause,
          awaits: storable(awaitedBy(draft.terms)),
          sleep: isSleep(draft.terms),
          cap: cause === 'cap_spent' && draft.terms.data ? JSON.stringify(draft.terms.data) : null,
          separates: draft.terms.excludeApproversOf !== undefined,
          owners,
          due_ms: due?.toString(),
          chased_ms: Math.min(...chased).toString(),
          fingerprint: draft.fingerprint,
        })
        .execute();
    } else if (draft.kind === 'wait.escalated' || draft.kind === 'wait.reassigned') {
      // Someone who passed it on, got it back and is now taken off it no longer sees it.
      const others = sql<
        string[]
      >`array(select who from unnest(passed_on_by) as who where 'user:' || who <> all(owners))`;
      const passed_on_by =
        draft.kind === 'wait.escalated' ? undefined : draft.byOwner ? including(others, draft.by) : others;
      await tx
        .updateTable('waits')
        .set({ owners: draft.owners, passed_on_by })
        .where('id', '=', draft.waitId)
        .execute();
    } else if (draft.kind === 'wait.decided' && draft.onBehalfOf) {
      const passed_on_by = including(sql`passed_on_by`, draft.by);
      await tx.updateTable('waits').set({ passed_on_by }).where('id', '=', draft.waitId).execute();
    } else if (draft.kind === 'wait.settled') {
      await tx.updateTable('waits').set({ status: draft.status }).where('id', '=', draft.waitId).execute();
    }
  }
}

function including(subjects: Expression<unknown>, subject: string) {
  return sql<string[]>`array_remove(${subjects}, ${subject}) || ${subject}::text`;
}

/** Whether the mission itself, rather than a child, waits for an operator. */
export async function isBlocked(db: Database, missionId: string): Promise<boolean> {
  const block = await db
    .selectFrom('waits')
    .select('id')
    .where((eb) => eb.and({ mission_id: missionId, status: 'open' }))
    .where('cause', 'is not', null)
    .executeTakeFirst();
  return block !== undefined;
}
