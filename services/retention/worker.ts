import { toMs } from '../../domain/base/duration.ts';
import { pruneEvaluations } from '../evaluations/reports.ts';
import type { Log } from '../log.ts';
import { Loop } from '../loop.ts';
import { expireFiles } from '../store/attachments/expiry.ts';
import { pruneSessions } from '../store/auth/sessions.ts';
import type { Database } from '../store/db/database.ts';
import { leaseTombstones, recordCheck } from '../store/queries/tombstones.ts';
import { pruneTriggerDeliveries } from '../store/queries/trigger-deliveries.ts';
import { pruneChatEvents } from '../store/queues/chat-events.ts';
import { pruneIdempotencyKeys } from '../store/queues/idempotency-keys.ts';
import { pruneKeptEvents } from '../store/queues/kept-events.ts';
import type { Workflows } from '../temporal/workflows.ts';
import { pruneBatches } from './batches.ts';
import { expireMissions } from './erasure.ts';

const POLL_MS = 3000;
const PRUNE_INTERVAL_MS = toMs('10m');
const BATCH = 50;
const RECHECK_MS = 5000;
/** Long enough for a workflow start in flight to land, and for Temporal to list the new run. */
const CONFIRM_MS = toMs('1m');

/** Starts the loops that expire missions and files, delete erased missions' workflows, and prune what is old. */
export function startRetention(db: Database, workflows: Workflows, log: Log): { stop(): Promise<void> } {
  const loops = [
    new Loop('expiring missions', POLL_MS, log, () => expireMissions(db)),
    new Loop('deleting the workflows of erased missions', POLL_MS, log, () => deleteWorkflows(db, workflows)),
    new Loop('pruning idempotency keys', PRUNE_INTERVAL_MS, log, () => pruneIdempotencyKeys(db)),
    new Loop('pruning kept events', toMs('1m'), log, () => pruneKeptEvents(db)),
    new Loop('pruning batches', PRUNE_INTERVAL_MS, log, () => pruneBatches(db)),
    new Loop('pruning evaluations', PRUNE_INTERVAL_MS, log, () => pruneEvaluations(db)),
    new Loop('expiring files', POLL_MS, log, () => expireFiles(db)),
    new Loop("pruning triggers' deliveries", toMs('1m'), log, () => pruneTriggerDeliveries(db)),
    new Loop('pruning chat events', PRUNE_INTERVAL_MS, log, () => pruneChatEvents(db)),
    new Loop('pruning sessions', PRUNE_INTERVAL_MS, log, () => pruneSessions(db)),
  ];
  return { stop: async () => void (await Promise.all(loops.map((loop) => loop.stop()))) };
}

/** Temporal deletes asynchronously, so only a later check that finds no run confirms a deletion. */
async function deleteWorkflows(db: Database, workflows: Workflows): Promise<boolean> {
  const ids = await leaseTombstones(db, BATCH, RECHECK_MS);
  if (ids.length === 0) return false;
  const found = await workflows.deleteRuns(ids);
  const gone = ids.filter((id) => !found.includes(id));
  await recordCheck(db, gone, found, CONFIRM_MS);
  return ids.length === BATCH;
}
