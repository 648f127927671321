import type { OutboxHandler } from '../outbox-relay.ts';
import type { Database } from '../store/db/database.ts';
import { findOpenMission } from '../store/deployment/liveness.ts';
import { CALL_TIMEOUT_MS } from './connection.ts';
import { revive } from './sweep.ts';
import type { Workflows } from './workflows.ts';

/** Starts the workflow of a new mission, and signals it for each later entry whose kind `wakes` it. */
export function wakeHandler(db: Database, workflows: Workflows): OutboxHandler {
  return {
    topic: 'wake',
    leaseMs: CALL_TIMEOUT_MS + 2000,
    retryInMs: ({ attempts }) => Math.min(250 * attempts, 5000),
    async deliver({ missionId, seq, kind, waitId, signal }) {
      if (kind === 'started' && !signal) {
        const mission = await findOpenMission(db, missionId);
        if (mission) await workflows.start(mission, 'REJECT_DUPLICATE');
      } else if (!(await workflows.wake(missionId, { seq, kind, waitId: waitId ?? undefined }))) {
        // Every run begins by reading the ledger, so a new one needs no signal.
        await revive(db, workflows, missionId);
      }
    },
  };
}
