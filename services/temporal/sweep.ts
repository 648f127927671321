import type { DeployedLimits } from '../../domain/limits/limit.ts';
import type { Log } from '../log.ts';
import { forAll, Loop } from '../loop.ts';
import type { Database } from '../store/db/database.ts';
import { findOpenMission, takeUnswept } from '../store/deployment/liveness.ts';
import type { Workflows } from './workflows.ts';

const BATCH = 100;
const PAUSE_MS = 5000;
/** Before any worker has seen it, a ledger has `started`, and a child's a status too. */
const UNSTARTED_HEAD = 2;

/** Checks each open mission once an interval, at most 100 at a time, and replaces a closed or missing workflow. */
export function startSweep(
  db: Database,
  workflows: Workflows,
  log: Log,
  intervalMs: number,
  limits?: () => DeployedLimits,
): Loop {
  return new Loop('the sweep', Math.min(PAUSE_MS, intervalMs), log, async () => {
    await forAll(await takeUnswept(db, intervalMs, BATCH, limits?.()), async ({ missionId, head, still }) => {
      const run = await workflows.describe(missionId);
      if (await revive(db, workflows, missionId, run)) {
        // A new mission's start may still be in the outbox, or a child's with its parent, after an outage or in a backlog.
        if (!run && head <= UNSTARTED_HEAD) log.debug({ missionId }, 'started a mission ahead of its relay or parent');
        else log.warn({ missionId, workflow: run?.status ?? 'MISSING' }, 'restarted a mission that had no workflow');
      }
      // Either it is in a long backoff, where a wake is harmless, or its workflow has seen entries that a restore lost.
      else if (still && run?.idle) await workflows.wake(missionId, { seq: head, kind: 'sweep' });
    });
  });
}

/** Starts a new workflow for an open mission whose own is closed or missing, and says whether it did. */
export async function revive(
  db: Database,
  workflows: Workflows,
  missionId: string,
  run?: { status: string },
): Promise<boolean> {
  const status = (run ?? (await workflows.describe(missionId)))?.status;
  if (status === 'RUNNING' || status === 'CONTINUED_AS_NEW') return false;
  // Read after the workflow's status, since a mission ends before its workflow does.
  const mission = await findOpenMission(db, missionId);
  if (!mission) return false;
  // If the workflow saw the mission end, yet the mission is open, the ledger has lost entries. The head makes it block.
  const sawEnd = status === 'COMPLETED' || (status === 'FAILED' && (await workflows.failedWithMission(missionId)));
  await workflows.start({ ...mission, head: sawEnd ? Number.MAX_SAFE_INTEGER : mission.head }, 'ALLOW_DUPLICATE');
  return true;
}
