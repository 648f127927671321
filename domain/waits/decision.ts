import { clock } from '../base/clock.ts';
import { fieldErrors, Problem } from '../base/problem.ts';
import { violations } from '../base/schema.ts';
import { safeParseEarly } from '../base/size.ts';
import { actorOf, type Caller, hasRole, isAmong, namesOf } from '../identity/identity.ts';
import type { Draft } from '../ledger/entry.ts';
import { isSame } from './approved-input.ts';
import { answersTo } from './block.ts';
import type { Decider } from './delegation.ts';
import { describeTime, nameIn } from './describe.ts';
import {
  capacitiesOf,
  countedApprovals,
  isBarred,
  standsInFor,
  whyBarred,
  whyNotDecide,
  whyRedundant,
} from './eligibility.ts';
import { place } from './tally.ts';
import {
  type Counted,
  type Decision,
  type DecisionRequest,
  isPastDeadline,
  type SettledStatus,
  type Wait,
} from './wait.ts';

/** A decision with the decider's display name, as its entry records it. */
type Signed = Decision & Pick<Wait, 'names'>;

const DECISIONS: Record<Wait['kind'], DecisionRequest['decision'][]> = {
  approval: ['approve', 'reject'],
  answer: ['answer', 'reject'],
  event: ['answer', 'reject'],
  callback: ['answer', 'reject'],
  blocked: ['answer'],
  message: [],
  time: [],
};

/** The entries that a decision adds to the ledger. Throws a `Problem` if it cannot be taken. */
export function decide(wait: Wait, caller: Caller & Decider, request: DecisionRequest): Draft[] {
  const outsider = whyNotDecide(wait, caller);
  if (outsider) throw new Problem('forbidden', outsider);
  assertOpen(wait);
  assertFits(wait, request);
  const { input, ...rest } = request;
  const decision = { ...rest, revision: wait.revision, ...signature(wait, caller) };
  if (request.decision === 'approve') return approve(wait, caller, decision, input);
  if (request.decision === 'reject') return settle(wait, decision, 'rejected');
  return wait.kind === 'blocked' ? answerBlock(wait, decision) : answer(wait, decision);
}

/** Who decides, and for whom if they are only a delegate. */
export function signature(wait: Wait, caller: Caller & Decider) {
  const owners = standsInFor(wait, caller);
  const onBehalfOf = isAmong(caller, wait.owners) ? undefined : owners[0]?.subject;
  const known = [caller, ...owners].map(namesOf).filter(Boolean);
  const names: Wait['names'] = known.length > 0 ? Object.assign({}, ...known) : undefined;
  return { ...actorOf(caller), ...(onBehalfOf && { onBehalfOf }), names };
}

/** A wait is closed once its deadline passes, even if no worker has recorded the expiry yet. */
function assertOpen(wait: Wait): void {
  const by = wait.status === 'expired' || wait.status === 'withdrawn' ? undefined : wait.decisions.at(-1)?.by;
  if (wait.status !== 'open')
    throw new Problem('wait_settled', `This wait is already ${wait.status}${by ? `, by ${nameIn(wait, by)}` : ''}.`);
  if (wait.deadline && isPastDeadline(wait, clock.now()))
    throw new Problem('wait_settled', `This wait expired at ${describeTime(wait.deadline)}.`);
}

export function answer(wait: Wait, decision: Signed, field = 'value'): Draft[] {
  const errors =
    'value' in decision ? violations(wait.schema ?? {}, decision.value, field) : [{ field, message: 'is required' }];
  if (errors.length > 0) throw Problem.invalid(errors);
  return settle(wait, decision, 'answered');
}

/** An operator or an admin may reassign any wait, and an owner only one that they could settle alone. */
export function assertMayReassign(wait: Wait, caller: Caller): void {
  const decisive = isAmong(caller, wait.owners) && (wait.quorum ?? 1) === 1 && !isBarred(wait, caller.subject);
  if (!decisive && !hasRole(caller, 'operator', 'admin')) {
    throw new Problem(
      'forbidden',
      'Only an operator, an admin or an owner who could settle it alone may reassign a wait.',
    );
  }
  assertOpen(wait);
  if (wait.kind === 'time' || wait.kind === 'message')
    throw new Problem('conflict', `A ${wait.kind} wait cannot be reassigned.`);
}

function assertFits(wait: Wait, { decision, revision = 1, ...request }: DecisionRequest): void {
  const allowed = DECISIONS[wait.kind];
  if (!allowed.includes(decision)) {
    throw invalid(
      'decision',
      allowed.length ? `must be ${allowed.join(' or ')} for this wait` : `does not settle a ${wait.kind} wait`,
    );
  }
  if ('input' in request && !(decision === 'approve' && wait.call))
    throw invalid('input', 'goes only with approving a call');
  if ('value' in request && decision !== 'answer')
    throw invalid('value', 'goes only with an answer; input edits a call');
  if (revision !== wait.revision) {
    throw new Problem(
      'wait_revised',
      `This wait is at revision ${wait.revision}, not ${revision}. Look at it again, and name that one.`,
    );
  }
}

function approve(wait: Wait, caller: Decider, signed: Signed, input: unknown): Draft[] {
  const { id: waitId, call, pendingEdit, quorum = 1 } = wait;
  const bar = whyBarred(wait, caller);
  if (bar) throw new Problem('forbidden', bar);
  if (pendingEdit)
    throw new Problem('conflict', `An edit by ${nameIn(wait, pendingEdit.by)} is waiting for a worker to check it.`);
  const edits = input !== undefined && !isSame(input, call?.input) && !isSame(input, call?.asked);
  const errors = edits ? violations(wait.schema ?? {}, input, 'input', { exact: true }) : [];
  if (errors.length > 0) throw Problem.invalid(errors);

  const capacities = capacitiesOf(wait, caller);
  const counted = place(wait, [...(edits ? [] : countedApprovals(wait)), { by: signed.by, capacities }]);
  if (!counted) throw new Problem('conflict', whyRedundant(wait, caller) ?? 'This approval would not count.');
  const inPerson = !wait.needs && capacities.every(({ subject }) => subject === signed.by);
  const decision = inPerson ? signed : { ...signed, onBehalfOf: counted.at(-1)?.onBehalfOf, capacities };
  if (edits && wait.parsed) return [{ kind: 'wait.edited', waitId, ...decision, input }];
  const recorded = edits ? { ...decision, input, revision: wait.revision + 1 } : decision;
  return settle(wait, recorded, counted.length >= quorum ? 'approved' : undefined, counted);
}

function answerBlock(wait: Wait, decision: Signed): Draft[] {
  const { data, error } = safeParseEarly(answersTo(wait), decision.value);
  if (error) throw Problem.invalid(fieldErrors(error, 'value'));
  return settle(wait, { ...decision, value: data }, 'answered');
}

export function settle(wait: Wait, decision: Signed, status: SettledStatus | undefined, all: Counted[] = []): Draft[] {
  const { id: waitId, needs } = wait;
  const decided: Draft = { kind: 'wait.decided', waitId, ...decision };
  const counted = needs || all.some(({ onBehalfOf }) => onBehalfOf) ? all : [];
  return status ? [decided, { kind: 'wait.settled', waitId, status, ...(counted[0] && { counted }) }] : [decided];
}

function invalid(field: string, message: string): Problem {
  return Problem.invalid([{ field, message }]);
}
