import type { Failure } from '../base/failure.ts';
import type { Outcome } from '../ledger/entry.ts';
import { describeApprover, describeNeeded, describeTime } from './describe.ts';
import { approvers, type Wait } from './wait.ts';

export const WITHDRAWN: Failure = { code: 'withdrawn', message: 'The agent went on without this step.' };

/** The step outcome that a settled wait gives the agent. */
export function outcomeOf(wait: Wait): Outcome {
  const { kind, label, status, deadline, owners, error } = wait;
  // Only an evaluation gives an error to a wait that is no block: the one in its record.
  if (error && kind !== 'blocked') return { error };
  const { by = '', onBehalfOf, comment, value } = wait.decisions.at(-1) ?? {};
  if (status === 'approved') return { result: { by: approvers(wait), comment } };
  if (status === 'answered' || (status === 'expired' && kind === 'time')) return { result: value };
  if (status === 'rejected') {
    const message = `${describeApprover(wait, { by, onBehalfOf })} rejected ${label}${comment ? `: ${comment}` : '.'}`;
    return { error: { code: 'rejected', message } };
  }
  if (status !== 'expired') return { error: WITHDRAWN };
  const from = owners.length > 0 ? ` from ${describeNeeded(wait)}` : '';
  const inTime = deadline ? ` by ${describeTime(deadline)}` : '';
  return { error: { code: 'expired', message: `${label} got no ${kind}${from}${inTime}.` } };
}
