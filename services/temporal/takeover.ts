import pLimit from 'p-limit';
import { clock } from '../../domain/base/clock.ts';
import { BACKSTOP_TIMEOUTS } from '../../domain/workflow.ts';
import type { Log } from '../log.ts';
import { forAll, Loop } from '../loop.ts';
import type { Database } from '../store/db/database.ts';
import { findUnheld, settleSilent, takeSilent } from '../store/deployment/pulses.ts';
import { BEATS_PER_TIMEOUT } from './pulse.ts';
import type { Workflows } from './workflows.ts';

const AT_ONCE = 16;
const MAX_UNHELD = 400;

/**
 * Has Temporal retry the activities of each worker whose pulse has stopped, without waiting for their timeouts. The pulse
 * only says where to look: an activity is given up if Temporal says that this worker has it, and has not heard from it either.
 */
export function startTakeover(db: Database, workflows: Workflows, log: Log, timeoutMs: number): Loop {
  const inTurn = pLimit(AT_ONCE);
  return new Loop('taking over from silent workers', timeoutMs / BEATS_PER_TIMEOUT / 2, log, async () => {
    const silent = await takeSilent(db, timeoutMs);
    if (silent.length === 0) return;
    const kept = new Map(silent.map(({ id }) => [id, new Set<string>()]));
    const suspects = [
      ...silent.flatMap(({ missions }) => missions),
      ...(await findUnheld(db, timeoutMs / 2, MAX_UNHELD)),
    ];

    async function release(missionId: string) {
      for (const activity of await workflows.startedActivities(missionId)) {
        const { worker, heardAt = 0 } = activity;
        if (!kept.has(worker)) continue;
        if (clock.now() - heardAt < timeoutMs * 0.75) kept.get(worker)?.add(missionId);
        else {
          await workflows.giveUpOn(missionId, activity);
          log.debug({ missionId, worker }, 'took an activity from a silent worker');
        }
      }
    }
    await forAll([...new Set(suspects)], (missionId) => inTurn(() => release(missionId)));
    for (const [id, missions] of kept) await settleSilent(db, id, [...missions], timeoutMs * BACKSTOP_TIMEOUTS);
  });
}
