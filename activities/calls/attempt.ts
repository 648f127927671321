import { randomUUID } from 'node:crypto';
import { clock } from '../../domain/base/clock.ts';
import type { Failure } from '../../domain/base/failure.ts';
import { type Budget, isLowered } from '../../domain/budget/budget.ts';
import type { Draft, Metered } from '../../domain/ledger/entry.ts';
import type { CapBlock } from '../../domain/limits/cap.ts';
import type { TimeQueued } from '../../domain/limits/limit.ts';
import { timeLeftMs } from '../../domain/mission/constraints.ts';
import { pauseAfter, type Retry } from '../../domain/tools/retry.ts';
import type { BlockCause } from '../../domain/waits/block.ts';
import { type Attempt, attemptAt } from '../advance/pending-calls.ts';
import type { LiveMission } from '../cache/live-mission.ts';
import type { Snapshot } from '../cache/replica.ts';

type Terms = Metered & { exclusiveMs?: number; granted?: true };

/** Appends a claim on the terms that `termsAt` gives. False if another worker has the attempt, or it gives none. */
export async function claim(
  mission: LiveMission,
  { call: { ref }, history }: Attempt,
  termsAt: (snapshot: Snapshot) => Promise<Terms | undefined>,
): Promise<boolean> {
  const holder = randomUUID();
  let held = false;
  await mission.update(async (snapshot) => {
    const current = attemptAt(snapshot, ref.step)?.history;
    // Our claim may be there already, if the database's reply to it was lost.
    held = current?.claim?.holder === holder;
    const terms = current?.attempt === history.attempt && (await termsAt(snapshot));
    if (!terms) return [];
    held = true;
    return [{ kind: 'claim', ...ref, attempt: history.attempt + 1, holder, ...terms }];
  });
  return held;
}

export interface AttemptFailure extends Metered {
  error: Failure;
  /** Default: now, for an attempt that failed before any call. */
  startedAt?: string;
  queued?: TimeQueued;
  model?: string;
  /** It is certain that a tool's call had no effect. */
  didNothing?: true;
  /** The fallback model to try next, instead of blocking. */
  fallback?: string;
  /** Set where another attempt cannot help, or would not be safe. */
  blocks?: BlockCause;
  cap?: CapBlock;
  retryAfterMs?: number;
}

/** Records a failed attempt, with the retry or block that the policy gives. It does nothing if a later attempt exists. */
export async function recordFailure(
  mission: LiveMission,
  { call, history }: Attempt,
  retry: Retry,
  { blocks, retryAfterMs, fallback, startedAt = clock.iso(), ...details }: AttemptFailure,
): Promise<void> {
  const { ref } = call;
  const attempt = history.attempt + 1;
  const { failingSince = clock.iso() } = history.failures > 0 ? history : {};
  const since = (time: string) => clock.now() - Date.parse(time);
  // With another way to go on, nothing is gained by waiting for an outage to end.
  const waitsOut = retry.outage !== undefined && !fallback && !(call.kind === 'turn' && call.input.optional);
  const failingMs = waitsOut ? since(failingSince) : Infinity;
  const failed = { failures: history.failures + 1, failingMs, tookMs: since(startedAt), retryAfterMs };
  const pauseMs = blocks ? undefined : pauseAfter(retry, failed, Math.random());
  const lastResort = fallback ? { retryAt: clock.iso(), fallback } : { blocks: blocks ?? 'retries_spent' };
  // A backoff ends at the mission's time limit, so that the agent gets that error on time.
  const leftMs = timeLeftMs(mission.pins.started) || Infinity;
  const meter = call.kind === 'tool' ? 'toolCalls' : 'modelCalls';

  function next(budget: Budget) {
    if (pauseMs === undefined) return lastResort;
    // An outage must not spend the budget. But a limit that someone has lowered also caps the ordinary attempts.
    const counts = !waitsOut || (failed.failures < retry.attempts && isLowered(budget, meter));
    return {
      retryAt: clock.iso(Math.min(pauseMs, leftMs)),
      ...(!counts && { outage: true as const, usage: undefined }),
    };
  }

  function failure({ state, budget }: Snapshot): Draft[] {
    const current = state.step(ref.step);
    const ours = current.attempt < attempt || current.claim?.attempt === attempt;
    if (!ours || state.phase.name === 'ended' || state.isSettled(ref.step)) return [];
    return [{ kind: 'failure', ...ref, attempt, startedAt, ...details, ...next(budget) }];
  }
  // Without a replay, so that it is recorded even if the agent's host is down.
  await mission.update(failure, { replay: false });
}
