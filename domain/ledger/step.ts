import type { BlockAnswer } from '../waits/block.ts';
import { isMet } from '../waits/tally.ts';
import type { Wait } from '../waits/wait.ts';
import type { EntryOf, Outcome } from './entry.ts';
import type { KindOf } from './kinds.ts';

/** What the ledger says about a step that has no outcome yet. */
export interface StepHistory {
  /** The number of its latest attempt. */
  attempt: number;
  /** Failed attempts since an operator last said to retry. */
  failures: number;
  /** When the first of those `failures` was recorded. */
  failingSince?: string;
  /** Where in the ledger its next attempt joined the queue. */
  queuedAt: number;
  /** An operator has answered its block with `retry`. */
  retried?: true;
  /** The latest attempt, if that is claimed and has not reported. */
  claim?: EntryOf<'claim'>;
  /** The latest attempt, if that failed. */
  failure?: EntryOf<'failure'>;
  /** The latest attempt that failed or was lost, and may have had its effect. */
  uncertainAttempt?: EntryOf<'failure' | 'claim'>;
  /** The fallback model that a turn has switched to. */
  fallback?: string;
  /** Its own latest wait, once that is settled. */
  settledWait?: Wait;
  /** The owners of its latest wait, as the agent named them. */
  askedOf?: string[];
  /** What an approver changed its input to. */
  edit?: { input: unknown };
  /** The owners that an operator assigned, after the named ones could not be found. */
  assigned?: string[];
  /** It has been counted against a grant. */
  granted?: true;
  /** What an operator says that the call did. */
  operatorOutcome?: Outcome & { statedBy: string };
}

export const UNTRIED: StepHistory = { attempt: 0, failures: 0, queuedAt: 0 };

type Change = Partial<StepHistory>;

/** A claim that a later attempt overtakes never reported, so it may have had its effect. */
export function afterAttempt(history: StepHistory, entry: EntryOf<'claim' | 'failure'>): Change {
  const { attempt } = entry;
  const earlier = history.claim && history.claim.attempt < attempt ? history.claim : history.uncertainAttempt;
  if (entry.kind === 'claim') return { attempt, claim: entry, failure: undefined, uncertainAttempt: earlier };
  const count = entry.fallback ? { failures: 0, fallback: entry.fallback } : { failures: history.failures + 1 };
  const uncertainAttempt = entry.didNothing ? earlier : entry;
  const failingSince = history.failures > 0 ? history.failingSince : entry.at;
  return { attempt, ...count, failingSince, queuedAt: entry.seq, claim: undefined, failure: entry, uncertainAttempt };
}

/** An operator has answered the step's block, at position `seq`. */
export function afterBlock(history: StepHistory, answer: BlockAnswer & { by: string }, seq: number): Change {
  if (answer.action === 'assign') return { assigned: answer.owners };
  if (answer.action === 'outcome') {
    const error = answer.error === undefined ? undefined : { code: 'tool_error', message: answer.error };
    return { operatorOutcome: { result: answer.result, error, statedBy: answer.by } };
  }
  if (answer.action !== 'retry') return {};
  const cleared = { failures: 0, claim: undefined, failure: undefined, fallback: undefined };
  return { ...cleared, retried: true, queuedAt: seq, uncertainAttempt: history.claim ?? history.uncertainAttempt };
}

/** For the step's own wait, such as its approval. `wait` already includes the entry. */
export function afterWaitEntry(wait: Wait, entry: EntryOf<KindOf<'wait'>>): Change {
  if (entry.kind === 'wait.opened') return { settledWait: undefined, assigned: undefined, askedOf: entry.from };
  if (entry.kind === 'wait.decided' && entry.input !== undefined)
    return { edit: { input: entry.asked ?? entry.input } };
  // During a rollout, an earlier release may approve a wait whose needs it cannot read. The step then asks again.
  const stands = wait.status !== 'approved' || !wait.needs || isMet(wait);
  return entry.kind === 'wait.settled' && stands ? { settledWait: wait } : {};
}

/** Appended to a stale call's id to make the id of its repeat, so that each stale call has one successor. */
export const REFRESH_SUFFIX = '+';

export const STALE = { code: 'stale', message: 'What this call rests on had grown too old, so it was not made.' };
