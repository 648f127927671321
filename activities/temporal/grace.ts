import { LONGEST_RETRY_MS } from '../../domain/workflow.ts';

/** A queue backlog can use up the grace period before any worker sees the mission, so attempts are counted too. */
export function isInGrace(graceMs: number, waitedMs: number, attempt: number): boolean {
  return waitedMs < graceMs || attempt * LONGEST_RETRY_MS <= graceMs;
}
