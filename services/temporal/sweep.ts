import type { Log } from '../log.ts';
import { Loop } from '../loop.ts';
import type { Database } from '../store/database.ts';
import { findOpenMission, takeUnswept } from '../store/liveness.ts';
import type { Workflows } from './workflows.ts';

const BATCH = 20;
const PAUSE_MS = 1000;

/** Looks at each open mission once an interval, at a pace that Temporal does not feel, and revives those that need it. */
export function startSweep(db: Database, workflows: Workflows, log: Log, intervalMs: number): Loop {
  return new Loop('the sweep', Math.min(PAUSE_MS, intervalMs), log, async () => {
    for (const missionId of await takeUnswept(db, intervalMs, BATCH)) {
      if (await revive(db, workflows, missionId)) log.warn({ missionId }, 'restarted a mission that had no workflow');
    }
  });
}

/** Starts a new workflow for an open mission whose own is closed or missing, and says whether it did. */
export async function revive(db: Database, workflows: Workflows, missionId: string): Promise<boolean> {
  const status = await workflows.status(missionId);
  if (status === 'RUNNING' || status === 'CONTINUED_AS_NEW') return false;
  // Read second: a mission ends before its workflow does.
  const mission = await findOpenMission(db, missionId);
  if (!mission) return false;
  // A workflow completes or fails only on seeing the mission's end, so this ledger has lost entries.
  const sawEnd = status === 'COMPLETED' || status === 'FAILED';
  await workflows.start({ ...mission, head: sawEnd ? Number.MAX_SAFE_INTEGER : mission.head }, 'ALLOW_DUPLICATE');
  return true;
}
