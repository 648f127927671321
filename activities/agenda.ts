import type { RequestOf } from '../agents/runner/request.ts';
import type { Block } from '../domain/block.ts';
import { room } from '../domain/budget.ts';
import { type EntryOf, keyOf, type Outcome } from '../domain/entry.ts';
import type { StepHistory } from '../domain/journal.ts';
import type { View } from './live-mission.ts';

export type Call = RequestOf<'tool'>;

type Next =
  /** May be attempted from `at` on, unless its claim is someone else's. */
  | { next: 'attempt'; at: number }
  | { next: 'hold' }
  | { next: 'block'; block: Block }
  | { next: 'settle'; outcome: Outcome & { statedBy?: string } };

export type Item = Next & { call: Call; history: StepHistory };
export type Attempt = Extract<Item, { next: 'attempt' }>;

/** Time for a claim's holder to record its own timeout before others give up on it. */
const CLAIM_GRACE_MS = 2000;

/** What must happen next to each call that the agent has asked for. A function of the ledger and the clock alone. */
export function agenda(view: View, now = Date.now()): Item[] {
  const held = new Set(view.journal.openWaits.map((wait) => wait.step));
  const items = (view.run?.pending ?? [])
    .filter((request) => request.kind === 'tool')
    .map((call): Item => {
      const history = view.journal.step(call.ref.step);
      return { call, history, ...nextFor(view, call, history, held.has(call.ref.step), now) };
    });
  return withinBudget(view, items);
}

export function attempts(view: View): Attempt[] {
  return agenda(view).filter((item) => item.next === 'attempt');
}

export function expiryOf(claim: EntryOf<'claim'>): number {
  return Date.parse(claim.at) + claim.timeoutMs + CLAIM_GRACE_MS;
}

function nextFor(view: View, call: Call, history: StepHistory, held: boolean, now: number): Next {
  const { stated, claim, failure } = history;
  if (stated) return { next: 'settle', outcome: stated };
  const cause = claim && now >= expiryOf(claim) ? 'outcome_unknown' : failure?.blocks;
  if (!cause && !held) return { next: 'attempt', at: failure?.retryAt ? Date.parse(failure.retryAt) : 0 };

  // Nobody is troubled about a race's loser, unless it may have had an effect that the ledger does not show.
  if (view.run?.ending && cause !== 'outcome_unknown' && !claim) return withdrawn(history);
  if (held || !cause) return { next: 'hold' };

  const { name, step } = call.ref;
  const reason =
    cause === 'outcome_unknown'
      ? `${name} was called, and whether it took effect is unknown: ${failure?.error.message ?? 'its worker was lost.'}`
      : `${name} failed on attempt ${history.attempt}: ${failure?.error.message}`;
  const called = { tool: name, input: call.input, idempotencyKey: keyOf(view.id, step) };
  return { next: 'block', block: { cause, reason, call: called, error: failure?.error } };
}

/**
 * Calls take what is left of the budget in the order that they joined the queue. Every worker computes the same
 * order, so a call in flight keeps its place without a write.
 */
function withinBudget(view: View, items: Item[]): Item[] {
  const left = Math.max(room(view.budget, view.usage, 'toolCalls'), 0);
  if (items.length <= left) return items;
  const place = ({ call, history }: Item) => Math.max(call.askedAt, history.queuedAt);
  const queue = items.filter((item) => item.next !== 'settle' && !item.history.claim && !item.history.failure?.blocks);
  const starved = new Set(queue.sort((a, b) => place(a) - place(b)).slice(left));

  let asked =
    view.journal.openWaits.some((wait) => wait.kind === 'blocked' && wait.label === 'budget_spent') ||
    items.some((item) => item.next === 'attempt' && !starved.has(item));
  return items.map((item): Item => {
    if (item.next !== 'attempt' || !starved.has(item)) return item;
    if (view.run?.ending) return { ...item, ...withdrawn(item.history) };
    if (asked) return { ...item, next: 'hold' };
    asked = true;
    const reason = `The budget of ${view.budget.toolCalls} toolCalls leaves none for ${item.call.ref.name}.`;
    return { ...item, next: 'block', block: { cause: 'budget_spent', reason } };
  });
}

function withdrawn({ failure }: StepHistory): Next {
  const error = failure?.error ?? { code: 'withdrawn', message: 'The agent went on without this call.' };
  return { next: 'settle', outcome: { error } };
}
