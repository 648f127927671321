import { setTimeout as sleep } from 'node:timers/promises';
import { clock } from '../../domain/base/clock.ts';
import { idempotencyKeyOf } from '../../domain/ledger/entry.ts';
import { settleCalls } from '../advance/advance.ts';
import { type Attempt, attemptAt } from '../advance/pending-calls.ts';
import type { LiveMission } from '../cache/live-mission.ts';
import { PARKED } from '../limits/admission.ts';
import { NOT_YET } from './budget.ts';
import { callFetch } from './fetch-call.ts';
import { callModel } from './model-call.ts';
import { callTool } from './tool-call.ts';

const CLAIM_POLL_MS = 200;
/** Time for a claim's holder to record its own timeout before others give up on it. */
const CLAIM_GRACE_MS = 2000;

/** Makes a step's next attempt if it is due. If another activity is making it, waits for that one's outcome. */
export async function execute(
  mission: LiveMission,
  step: string,
  shouldStop: () => boolean,
): Promise<typeof PARKED | undefined> {
  const { engine } = mission;
  const key = idempotencyKeyOf(mission.pins.id, step);
  while (!shouldStop()) {
    const attempt = await mission.replayAndRead((snapshot) => attemptAt(snapshot, step));
    if (!attempt || attempt.at > clock.now()) return;
    const { claim } = attempt.history;
    // Only the step's own activity gives up on a claim. Temporal runs it here only once the holder has stopped heartbeating.
    if (
      claim?.exclusiveMs &&
      !engine.calls.has(key) &&
      clock.now() >= Date.parse(claim.at) + claim.exclusiveMs + CLAIM_GRACE_MS
    ) {
      await mission.update((snapshot) => settleCalls(snapshot, claim));
      return;
    }
    const elsewhere = engine.calls.get(key) ?? (claim?.exclusiveMs ? sleep(CLAIM_POLL_MS) : undefined);
    if (!elsewhere) {
      const call = engine.abortWatcher
        .during(mission.pins.id, (aborted) => make(mission, attempt, aborted))
        .finally(() => engine.calls.delete(key));
      engine.calls.set(key, call);
      const outcome = await call;
      if (outcome !== NOT_YET) return outcome === PARKED ? outcome : undefined;
    }
    await elsewhere;
    await mission.catchUp();
  }
}

function make(mission: LiveMission, { call, ...rest }: Attempt, aborted: AbortSignal): Promise<unknown> {
  if (call.kind === 'tool') return callTool(mission, { call, ...rest }, aborted);
  if (call.kind === 'fetch') return callFetch(mission, { call, ...rest }, aborted);
  return callModel(mission, { call, ...rest }, aborted);
}
