import { answersTo } from './block.ts';
import { type Budget, raiseBudget } from './budget.ts';
import type { Draft } from './entry.ts';
import { type Caller, isAmong } from './identity.ts';
import { fieldErrors, Problem } from './problem.ts';
import type { DecisionRequest, Wait } from './wait.ts';

/** The entries that a decision adds to the ledger. Throws a `Problem` if it cannot be taken. */
export function decide(wait: Wait, caller: Caller, request: DecisionRequest, budget: Budget): Draft[] {
  if (!isAmong(caller, wait.owners)) {
    throw new Problem('forbidden', `Only an owner may decide this wait: ${wait.owners.join(', ')}.`);
  }
  if (wait.status !== 'open') throw new Problem('wait_settled', `This wait is already ${wait.status}.`);
  if (request.decision !== 'answer') {
    throw Problem.invalid([{ field: 'decision', message: 'must be "answer" for a blocked mission' }]);
  }
  const answer = answersTo(wait).safeParse(request.value);
  if (!answer.success) throw Problem.invalid(fieldErrors(answer.error, 'value'));

  const drafts: Draft[] = [{ kind: 'wait.decided', waitId: wait.id, by: caller.subject, ...request }];
  if (answer.data.action === 'raiseBudget') {
    drafts.push({ kind: 'budget', budget: raiseBudget(budget, answer.data.budget), by: caller.subject });
  }
  return [...drafts, { kind: 'wait.settled', waitId: wait.id, status: 'answered' }];
}
