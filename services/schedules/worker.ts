import { toMs } from '../../domain/base/duration.ts';
import { messageOf } from '../../domain/base/failure.ts';
import { clip } from '../../domain/base/text.ts';
import { rootCause } from '../http.ts';
import type { Log } from '../log.ts';
import { forAll, Loop } from '../loop.ts';
import type { Database } from '../store/db/database.ts';
import {
  forgetRemoved,
  leaseSchedules,
  type StoredSchedule,
  setPaused,
  setSyncError,
} from '../store/deployment/schedules.ts';
import { pruneTicks, schedulesWithQueue } from '../store/queries/ticks.ts';
import type { TemporalSchedules } from '../temporal/schedules.ts';
import { startQueued } from './tick.ts';

const BATCH = 10;
/** A worker with no schedules of its own has at most to delete those that were removed. */
const POLL_MS = { withSchedules: 500, without: 5000 };
/** How soon a schedule is put back that was deleted in Temporal, or a pause made there is noticed. */
const COMPARE_EVERY_MS = 10_000;

/** Starts the loops that keep Temporal's schedules like the published ones, start queued ticks, and prune old ones. */
export function startSchedules(db: Database, temporal: TemporalSchedules, log: Log, hasSchedules: boolean) {
  const pollMs = hasSchedules ? POLL_MS.withSchedules : POLL_MS.without;
  const loops = [
    new Loop('giving Temporal the schedules', pollMs, log, async () => {
      const due = await leaseSchedules(db, BATCH, COMPARE_EVERY_MS);
      await forAll(due, (schedule) => sync(db, temporal, schedule));
      return due.length === BATCH;
    }),
    new Loop('starting queued ticks', pollMs, log, async () => {
      for (const name of await schedulesWithQueue(db)) await startQueued(db, name);
    }),
    new Loop('pruning ticks', toMs('10m'), log, () => pruneTicks(db)),
  ];
  return { stop: async () => void (await Promise.all(loops.map((loop) => loop.stop()))) };
}

async function sync(db: Database, temporal: TemporalSchedules, { name, spec, pause, syncError }: StoredSchedule) {
  if (!spec) return temporal.remove(name).then(() => forgetRemoved(db, name));
  const theirs = await temporal.put(spec, Boolean(pause)).catch(async (error) => {
    await setSyncError(db, name, `Temporal could not be given the schedule: ${messageOf(rootCause(error))}`);
    throw error;
  });
  if (syncError) await setSyncError(db, name, undefined);
  if (theirs) await setPaused(db, spec, theirs.paused, { by: 'Temporal' }, clip(theirs.note ?? '', 1000));
}
