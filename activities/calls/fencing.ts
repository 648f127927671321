/** Fencing: a worker that was frozen or cut off may wake up about to make a call that others have made or given up. */
import { type Attempt, attemptAt } from '../advance/pending-calls.ts';
import type { LiveMission } from '../cache/live-mission.ts';
import type { Snapshot } from '../cache/replica.ts';

/** Re-read the ledger before a call if the snapshot is over 1 s old. Failover takes longer than that. */
const FRESH_MS = 1000;

/** Check this last, with no `await` between it and the call. */
export function isStale({ readAt }: Pick<Attempt, 'readAt'>, freshMs = FRESH_MS): boolean {
  return Date.now() - readAt > freshMs;
}

/**
 * Whether another worker has taken the attempt. The allowed age doubles with each read, or a slow database would let no
 * call begin.
 */
export async function isOvertaken(mission: LiveMission, attempt: Attempt, claimed: boolean): Promise<boolean> {
  for (let freshMs = FRESH_MS; ; freshMs *= 2) {
    const snapshot = await mission.catchUp();
    if (!(await mission.replayAndRead((now) => (claimed ? holdsClaim : isDue)(now, attempt)))) return true;
    if (!isStale(snapshot, freshMs)) return false;
  }
}

function isDue(snapshot: Snapshot, { call, history }: Attempt): boolean {
  return attemptAt(snapshot, call.ref.step)?.history.attempt === history.attempt;
}

/** A claim lapses once an operator is asked about it, since they may already have found that it had no effect. */
function holdsClaim({ state }: Snapshot, { call: { ref }, history }: Attempt): boolean {
  const { claim, operatorOutcome } = state.step(ref.step);
  const stopped = state.stopRequest || state.phase.name === 'ended' || state.phase.name === 'unreadable';
  const givenUp = stopped || state.held.has(ref.step) || operatorOutcome;
  return claim?.attempt === history.attempt + 1 && !givenUp;
}
