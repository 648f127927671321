import { clock } from '../domain/base/clock.ts';
import type { ActivityInput, Reply, TickReply } from '../domain/workflow.ts';
import { receiveTick } from '../services/schedules/tick.ts';
import { advance } from './advance/advance.ts';
import { MissionCache } from './cache/mission-cache.ts';
import { execute } from './calls/execute.ts';
import type { Engine } from './engine.ts';
import { PARKED } from './limits/admission.ts';
import { admissibleWork } from './limits/held-back.ts';
import { drive } from './temporal/drive.ts';
import { withSteps } from './temporal/reply.ts';
import { runActivity, tryAgain } from './temporal/run-activity.ts';

export interface Activities {
  /** Takes the mission as far as it goes without a call. */
  advance(input: ActivityInput): Promise<Reply>;
  /** Stepwise: executes one tool call, records it, and advances. */
  invoke(input: ActivityInput, step: string): Promise<Reply>;
  /** Stepwise: the same for one model call. */
  turn(input: ActivityInput, step: string): Promise<Reply>;
  /** Blackbox: advances and executes until only waits remain. */
  drive(input: ActivityInput): Promise<Reply>;
  /** Starts the mission of a schedule's tick, or records why not. */
  receiveTick(schedule: string, atMs: number): Promise<TickReply>;
}

export function createActivities(engine: Engine): Activities {
  const cache = new MissionCache(engine);

  const executeStep = (input: ActivityInput, step: string) =>
    runActivity(engine, cache, input, step, async ({ mission, shouldStop }) => {
      const parked = (await execute(mission, step, shouldStop)) === PARKED;
      await advance(mission, false);
      const { soon, reply } = await admissibleWork(mission);
      // A parked call that is due again gets a new activity, since a retry of this one would count as a crash.
      const again = !parked && soon.find(({ call }) => call.ref.step === step);
      if (again)
        throw tryAgain(again.history.failure ? 'step_failed' : 'step_pending', Math.max(again.at - clock.now(), 1));
      return withSteps(mission.pins.id, { soon, reply });
    });

  return {
    advance: (input) =>
      runActivity(engine, cache, input, 'advance', async ({ mission }) => {
        await advance(mission, input.alone ?? false);
        return withSteps(mission.pins.id, await admissibleWork(mission));
      }),
    invoke: executeStep,
    turn: executeStep,
    drive: (input) => runActivity(engine, cache, input, 'drive', (activityRun) => drive(engine, cache, activityRun)),
    receiveTick: (schedule, atMs) => receiveTick(engine.db, schedule, atMs).finally(engine.committed),
  };
}
