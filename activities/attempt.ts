import { randomUUID } from 'node:crypto';
import type { BlockCause } from '../domain/block.ts';
import type { Usage } from '../domain/budget.ts';
import type { Failure } from '../domain/failure.ts';
import { backoffMs, type Retry } from '../domain/tool.ts';
import { type Attempt, attempts } from './agenda.ts';
import type { LiveMission } from './live-mission.ts';

/** Bounds what a server's Retry-After can make a mission sit out. */
const LONGEST_RETRY_AFTER_MS = 86_400_000;

/** Takes the sole right to make this attempt, and charges `usage` for it. False if it is not ours to make. */
export async function claim(
  mission: LiveMission,
  { call: { ref }, history }: Attempt,
  terms: { timeoutMs: number; usage: Partial<Usage> },
): Promise<boolean> {
  const holder = randomUUID();
  let held = false;
  await mission.update((view) => {
    const current = attempts(view).find((other) => other.call.ref.step === ref.step)?.history;
    // Our claim may be there already, if the database's reply to it was lost.
    held = current?.claim?.holder === holder;
    if (current?.attempt !== history.attempt) return [];
    held = true;
    return [{ kind: 'claim', ...ref, attempt: history.attempt + 1, holder, ...terms }];
  });
  return held;
}

export interface Setback {
  error: Failure;
  startedAt: string;
  usage?: Partial<Usage>;
  /** Set where another attempt cannot help, or would not be safe. */
  blocks?: BlockCause;
  retryAfterMs?: number;
}

/** Records a failed attempt with what follows from the declared policy, unless the step has moved on without us. */
export async function recordFailure(
  mission: LiveMission,
  { call: { ref }, history }: Attempt,
  retry: Retry,
  { blocks, retryAfterMs, ...details }: Setback,
): Promise<void> {
  const attempt = history.attempt + 1;
  const failures = history.failures + 1;
  const pauseMs = Math.max(backoffMs(retry, failures), Math.min(retryAfterMs || 0, LONGEST_RETRY_AFTER_MS));
  const next =
    blocks || failures >= retry.attempts
      ? { blocks: blocks ?? 'retries_spent' }
      : { retryAt: new Date(Date.now() + pauseMs).toISOString() };

  await mission.update(({ journal }) => {
    const current = journal.step(ref.step);
    const ours = current.attempt < attempt || current.claim?.attempt === attempt;
    if (!ours || journal.ended || journal.isSettled(ref.step)) return [];
    return [{ kind: 'failure', ...ref, attempt, ...details, ...next }];
  });
}
