import type { Caller } from '../../domain/identity/identity.ts';
import { type BatchAction, type BatchCommand, blocksToRetry } from '../../domain/mission/batch.ts';
import { assertOperator, cancelMission, setPaused } from '../missions/controls.ts';
import { decideWait } from '../missions/decisions.ts';
import { migrateMission } from '../missions/migrate.ts';
import type { Database } from '../store/db/database.ts';
import { lockFamily } from '../store/ledger/family.ts';
import { getMissionRow } from '../store/queries/missions.ts';
import { openWaitsOf } from '../store/queries/waits.ts';

/** False if there was nothing to do. Throws the `Problem` that the mission's own route would answer with. */
type Action = (tx: Database, caller: Caller, id: string, command: BatchCommand) => Promise<boolean>;

export const ACTIONS: Record<BatchAction, Action> = {
  retry,
  migrate,
  cancel: (tx, caller, id, { reason, abort }) => cancelMission(tx, caller, id, { reason, abort }),
  pause: (tx, caller, id, { reason }) => setPaused(tx, caller, id, 'pause', { reason }),
  resume: (tx, caller, id, { reason }) => setPaused(tx, caller, id, 'resume', { reason }),
};

/** Answers the blocks of a mission and its attached descendants. */
async function retry(tx: Database, caller: Caller, id: string, { reason, blocked }: BatchCommand) {
  await assertOperator(tx, caller, id);
  const blocks = blocksToRetry(await openWaitsOf(tx, await lockFamily(tx, id, 'attached'), 'blocked'), blocked);
  for (const block of blocks)
    await decideWait(tx, caller, block.id, { decision: 'answer', value: { action: 'retry' }, comment: reason });
  return blocks.length > 0;
}

async function migrate(tx: Database, caller: Caller, id: string, { reason, version, restart }: BatchCommand) {
  const { pinned } = await getMissionRow(tx, caller, id);
  await migrateMission(tx, caller, id, { reason, version, restart });
  return restart === true || (await getMissionRow(tx, caller, id)).pinned !== pinned;
}
