import type { RequestOf } from '../../agents/runner/request.ts';
import { remaining } from '../../domain/budget/budget.ts';
import { type EntryOf, idempotencyKeyOf, type Outcome } from '../../domain/ledger/entry.ts';
import { type KindOf, playsRole } from '../../domain/ledger/kinds.ts';
import type { StepHistory } from '../../domain/ledger/step.ts';
import type { Block, BlockCause } from '../../domain/waits/block.ts';
import { outcomeOf, WITHDRAWN } from '../../domain/waits/outcome.ts';
import type { Snapshot } from '../cache/replica.ts';

type CallKind = KindOf<'call'>;
export type Call<Kind extends CallKind = CallKind> = RequestOf<Kind>;

interface Pending<Kind extends CallKind = CallKind> {
  call: Call<Kind>;
  history: StepHistory;
  /** When the snapshot that this comes from was read. */
  readAt: number;
}

/** May be made from `at` on, unless someone else has an exclusive claim. */
export type Attempt<Kind extends CallKind = CallKind> = Pending<Kind> & { next: 'attempt'; at: number };

type Next =
  | { next: 'attempt'; at: number }
  | { next: 'hold' }
  | { next: 'block'; block: Block }
  | { next: 'settle'; outcome: Outcome & { statedBy?: string; doubtful?: true } };

export type PendingCall = Pending & Next;

/** The attempts that a call gets once the agent no longer awaits it. */
const LOSER_ATTEMPTS = 5;

/** What must happen next to each call that the agent has asked for. `lost` is an exclusive claim that is given up on. */
export function pendingCalls(snapshot: Snapshot, lost?: EntryOf<'claim'>): PendingCall[] {
  const { run, state, readAt } = snapshot;
  const { held } = state;
  const calls = (run?.pending ?? [])
    .filter((request) => playsRole(request, 'call'))
    .map((call) => ({ call, history: state.step(call.ref.step), readAt }));
  const unfunded = overBudget(snapshot, calls);

  const items = calls.map((pending): PendingCall => {
    const cause = causeOf(pending.history, lost) ?? (unfunded.has(pending) ? 'budget_spent' : undefined);
    return Object.assign(nextFor(snapshot, pending, cause, held.has(pending.call.ref.step)), pending);
  });
  return withOneCapBlock(snapshot, withOneBudgetBlock(snapshot, items));
}

export function attempts(snapshot: Snapshot): Attempt[] {
  return pendingCalls(snapshot).filter((item) => item.next === 'attempt');
}

export function attemptAt(snapshot: Snapshot, step: string): Attempt | undefined {
  return attempts(snapshot).find(({ call }) => call.ref.step === step);
}

function causeOf({ claim, failure }: StepHistory, lost: EntryOf<'claim'> | undefined): BlockCause | undefined {
  return lost && lost.seq === claim?.seq ? 'outcome_unknown' : failure?.blocks;
}

function nextFor(snapshot: Snapshot, pending: Pending, cause: BlockCause | undefined, held: boolean): Next {
  const { operatorOutcome, failure, settledWait, uncertainAttempt } = pending.history;
  const doubtful = uncertainAttempt || cause === 'outcome_unknown' ? true : undefined;
  if (operatorOutcome) return { next: 'settle', outcome: operatorOutcome };
  if (settledWait && settledWait.status !== 'approved') return { next: 'settle', outcome: outcomeOf(settledWait) };
  // Nobody wants the result of a race's loser, so it does not wait for an outage to end.
  const abandoned =
    failure?.outage && pending.history.failures >= LOSER_ATTEMPTS && snapshot.run?.hasLeft(pending.call);
  if (!cause && !held && !abandoned) return { next: 'attempt', at: failure?.retryAt ? Date.parse(failure.retryAt) : 0 };
  // A compensation or an optional turn that cannot be made fails its step, and the mission goes on.
  const { undoing } = snapshot.state;
  if (cause && (undoing || (pending.call.kind === 'turn' && pending.call.input.optional))) {
    const error = { code: cause, message: blockOf(snapshot, pending, cause).reason };
    return { next: 'settle', outcome: { error, doubtful: undoing && doubtful } };
  }
  // A race's loser does not block the mission, unless it may have had an effect that the ledger does not show.
  if (snapshot.run?.hasLeft(pending.call) && cause !== 'outcome_unknown')
    return { next: 'settle', outcome: { error: failure?.error ?? WITHDRAWN, doubtful } };
  return held || !cause ? { next: 'hold' } : { next: 'block', block: blockOf(snapshot, pending, cause) };
}

function blockOf({ id, budget }: Snapshot, { call, history }: Pending, cause: BlockCause): Block {
  const { failure, attempt, edit, settledWait } = history;
  const { name, step } = call.ref;
  const error = failure?.error;
  if (cause === 'budget_spent') {
    const forTool = `The budget of ${budget.toolCalls} tool calls leaves none for ${name}.`;
    return { cause, reason: error?.code === cause ? error.message : forTool };
  }
  if (cause === 'cap_spent') return { cause, reason: error?.message ?? '', data: failure?.cap };
  if (cause === 'effect_repeats')
    return { cause, reason: error?.message ?? '', call: { tool: name, input: call.input } };
  if (call.kind !== 'tool') {
    return { cause, error, reason: `The model ${failure?.model} failed on attempt ${attempt}: ${error?.message}` };
  }
  const reason =
    cause === 'outcome_unknown'
      ? `${name} was called, and whether it took effect is unknown: ${error?.message ?? 'its worker was lost.'}`
      : `${name} failed on attempt ${attempt}: ${error?.message}`;
  const { input } = settledWait?.call ?? edit ?? call;
  const idempotencyKey = idempotencyKeyOf(id, step);
  return { cause, error, reason, call: { tool: name, input, idempotencyKey } };
}

/**
 * The tool calls that the budget has no room for. Calls get the remainder in queue order, which every worker computes
 * alike, so a call in flight keeps its place without a write. Model calls, and calls on a shared budget, write a claim
 * instead. Compensations are outside the budget.
 */
function overBudget({ budget, usage, sharesBudget, state }: Snapshot, calls: Pending[]): Set<Pending> {
  const left = Math.max(remaining(budget, usage, 'toolCalls'), 0);
  if (calls.length <= left || sharesBudget || state.undoing) return new Set();
  const place = ({ call, history }: Pending) => Math.max(call.askedAt, history.queuedAt);
  const queue = calls.filter(({ call, history }) => call.kind === 'tool' && !history.claim && !history.failure?.blocks);
  return new Set(queue.sort((a, b) => place(a) - place(b)).slice(left));
}

/** Opens at most one `budget_spent` block, and only after every call that fits the budget has been made. */
function withOneBudgetBlock({ state }: Snapshot, items: PendingCall[]): PendingCall[] {
  const asks = (item: PendingCall) => item.next === 'block' && item.block.cause === 'budget_spent';
  if (!items.some(asks)) return items;
  const premature =
    items.some(({ next }) => next === 'attempt' || next === 'settle') ||
    // A call that awaits approval holds its place, and gives it up if it is rejected.
    state.openWaits.some(({ kind, label, call }) => (kind === 'blocked' ? label === 'budget_spent' : call));
  const chosen = premature ? undefined : items.find(asks);
  return items.map((item) => (asks(item) && item !== chosen ? { ...item, next: 'hold' } : item));
}

function withOneCapBlock({ state }: Snapshot, items: PendingCall[]): PendingCall[] {
  const asks = (item: PendingCall) => item.next === 'block' && item.block.cause === 'cap_spent';
  const first = items.find(asks);
  if (!first) return items;
  const chosen = state.isBlockedBy('cap_spent') ? undefined : first;
  return items.map((item) => (asks(item) && item !== chosen ? { ...item, next: 'hold' } : item));
}
