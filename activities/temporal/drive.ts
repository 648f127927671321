import { clock } from '../../domain/base/clock.ts';
import { HostDown } from '../../domain/hosts/down.ts';
import type { Reply } from '../../domain/workflow.ts';
import { TIMED_OUT, withTimeout } from '../../services/timeout.ts';
import { advance } from '../advance/advance.ts';
import type { MissionCache } from '../cache/mission-cache.ts';
import { execute } from '../calls/execute.ts';
import type { Engine } from '../engine.ts';
import { admissibleWork } from '../limits/held-back.ts';
import { unlaunched } from '../steps/spawn.ts';
import type { ActivityRun } from './run-activity.ts';

/** While a call is in flight, the ledger is checked this often for decisions and deadlines. */
const POLL_MS = 200;

/** Does in one activity what the workflow does for a stepwise mission, until only waits and long backoffs remain. */
export async function drive(engine: Engine, cache: MissionCache, activityRun: ActivityRun): Promise<Reply> {
  const inFlight = new Map<string, Promise<unknown>>();
  try {
    return await loop(engine, cache, activityRun, inFlight);
  } catch (error) {
    // The calls in flight are still recorded, so that the retry, which may go to another worker, repeats none.
    if (error instanceof HostDown) await Promise.all(inFlight.values());
    throw error;
  }
}

async function loop(
  engine: Engine,
  cache: MissionCache,
  activityRun: ActivityRun,
  inFlight: Map<string, Promise<unknown>>,
): Promise<Reply> {
  const { shouldStop } = activityRun;
  const failures: unknown[] = [];
  let finished = new Finished();

  for (;;) {
    finished = new Finished();
    // With the cache off every round is a replay, as every activity is for a stepwise mission.
    if (engine.settings.cachedRuns === 0) {
      const fresh = await cache.get(activityRun.mission.pins.id);
      await fresh.catchUp(activityRun.mission.longest);
      void activityRun.mission.release();
      activityRun.mission = fresh;
    }
    const { mission } = activityRun;
    await advance(mission, inFlight.size === 0);
    const { soon, reply } = await admissibleWork(mission);
    // Only the workflow can start a child's workflow, so a new child ends this activity.
    const stopping =
      shouldStop() ||
      activityRun.slot?.isWanted() ||
      failures.length > 0 ||
      (await unlaunched(engine, mission.pins, activityRun.launched)).length > 0;

    if (inFlight.size === 0 && !finished.fired && (stopping || soon.length === 0)) {
      if (failures.length > 0) throw failures[0];
      return { ...reply, wakeAt: soon.length > 0 ? clock.now() : reply.wakeAt };
    }

    let pauseMs = POLL_MS;
    for (const { call, at } of stopping ? [] : soon) {
      const { step } = call.ref;
      if (at > clock.now()) pauseMs = Math.min(pauseMs, at - clock.now());
      else if (!inFlight.has(step) && !finished.fired) {
        const executed = execute(mission, step, shouldStop)
          .catch((error) => failures.push(error))
          .finally(() => {
            inFlight.delete(step);
            finished.fire();
          });
        inFlight.set(step, executed);
      }
    }
    const quiet = (await withTimeout(pauseMs, finished.promise)) === TIMED_OUT;
    if (quiet && !engine.abortWatcher.sawAt(mission.pins.id, reply.head)) await mission.catchUp();
  }
}

/** Fires when a call finishes, which makes the last snapshot out of date. */
class Finished {
  fired = false;
  #resolve = () => {};
  readonly promise = new Promise<void>((resolve) => {
    this.#resolve = resolve;
  });

  fire(): void {
    this.fired = true;
    this.#resolve();
  }
}
