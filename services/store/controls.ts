import type { CancelRequest } from '../../domain/control.ts';
import { ABORT_KEY, CANCEL_KEY } from '../../domain/entry.ts';
import { type Actor, actorOf, type Caller, hasRole } from '../../domain/identity.ts';
import { hasEnded } from '../../domain/mission.ts';
import { Problem } from '../../domain/problem.ts';
import { withdrawal } from '../../domain/wait.ts';
import { lockFamily } from './children.ts';
import { commitTo, hasEndedAs } from './commit.ts';
import { type Database, transaction } from './database.ts';
import { readByKey } from './ledger.ts';
import { getMission, getStanding } from './missions.ts';

export async function cancelMission(db: Database, caller: Caller, id: string, request: CancelRequest): Promise<void> {
  const { requester } = await getMission(db, caller, id);
  if (requester !== caller.subject && !hasRole(caller, 'operator', 'admin')) {
    throw new Problem('forbidden', 'Only its requester, an operator or an admin may cancel a mission.');
  }
  if (await cancelFamily(db, id, { ...request, ...actorOf(caller) })) return;
  const standing = await getStanding(db, caller, id);
  if (hasEnded(standing.status) && standing.status !== 'cancelled') throw hasEndedAs(standing);
}

/** Tells a mission and the children that stop with it, in one commit. False if it has ended. */
export function cancelFamily(db: Database, id: string, order: CancelRequest & Actor): Promise<boolean> {
  return transaction(db, async (tx) => {
    const family = await lockFamily(tx, id, 'attached');
    for (const missionId of family) {
      await commitTo(tx, missionId, async (_tx, open) => {
        const { checkpoint } = await lastCheckpoint(tx, missionId);
        const told = await readByKey(tx, missionId, order.abort ? [ABORT_KEY] : [ABORT_KEY, CANCEL_KEY]);
        // Its compensations are not to be cancelled, nor the approvals that they wait for.
        const withdrawals = checkpoint === 'undoing' ? [] : open.map(withdrawal);
        return told.length > 0 ? [] : [{ kind: 'cancel', ...order }, ...withdrawals];
      });
    }
    return family.includes(id);
  });
}

function lastCheckpoint(db: Database, id: string) {
  return db
    .selectFrom('missions')
    .leftJoin('entries', (on) => on.onRef('mission_id', '=', 'id').onRef('seq', '=', 'checkpoint_seq'))
    .select('kind as checkpoint')
    .where('id', '=', id)
    .executeTakeFirstOrThrow();
}
