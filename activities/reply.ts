import { nextDue } from '../domain/wait.ts';
import type { Reply } from '../domain/workflow.ts';
import { type Attempt, attempts } from './agenda.ts';
import type { View } from './live-mission.ts';

/** How many calls of one mission run at once. It also bounds the size of a reply. */
const MAX_PARALLEL_CALLS = 32;

/** A backoff up to this long is sat out by the step's activity. A longer one becomes the workflow's timer. */
const SHORT_BACKOFF_MS = 10_000;

export interface Schedule {
  /** Due now, or after a short backoff. */
  soon: Attempt[];
  /** When something else falls due. */
  wakeAt: number | undefined;
}

export function schedule(view: View): Schedule {
  const horizon = Date.now() + SHORT_BACKOFF_MS;
  const all = attempts(view);
  const backoffs = all.map(({ at }) => at).filter((at) => at > horizon);
  const wakeAt = [...backoffs, ...view.journal.openWaits.map(nextDue)].reduce((a, b) => Math.min(a, b), Infinity);
  return {
    soon: all.filter(({ at }) => at <= horizon).slice(0, MAX_PARALLEL_CALLS),
    wakeAt: wakeAt < Infinity ? wakeAt : undefined,
  };
}

export function toReply(view: View): Reply {
  const { head, journal } = view;
  if (journal.ended) return { head, steps: [], ended: journal.ended.status };
  if (journal.abandoned)
    return { head, steps: [], draining: (journal.children.size === 0 && !journal.paused) || undefined };
  const { soon, wakeAt } = schedule(view);
  return {
    head,
    steps: soon.map(({ call }) => ({ id: call.ref.step, activity: call.kind === 'tool' ? 'invoke' : 'turn' })),
    wakeAt,
  };
}
