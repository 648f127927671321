import { spanIdOf } from '../domain/trace.ts';
import { nextDue, type Wait } from '../domain/wait.ts';
import type { Reply } from '../domain/workflow.ts';
import { type Attempt, attempts } from './agenda.ts';
import { outstandingChildren } from './children.ts';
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
  wakeFor: string | undefined;
}

export function schedule(view: View): Schedule {
  const horizon = Date.now() + SHORT_BACKOFF_MS;
  const all = attempts(view);
  const timers = [
    ...all.flatMap(({ at, call }) => (at > horizon ? { at, what: `Retry of ${call.ref.step}` } : [])),
    ...view.journal.openWaits.map((wait) => ({ at: nextDue(wait), what: describeDue(wait) })),
  ];
  const [first] = timers.filter(({ at }) => at < Infinity).sort((a, b) => a.at - b.at);
  return {
    soon: all.filter(({ at }) => at <= horizon).slice(0, MAX_PARALLEL_CALLS),
    wakeAt: first?.at,
    wakeFor: first?.what,
  };
}

function describeDue(wait: Wait): string {
  const isNext = (time: string | null | undefined) => time && Date.parse(time) === nextDue(wait);
  if (!isNext(wait.deadline)) return `${isNext(wait.escalate?.at) ? 'Escalation' : 'Reminder'} of ${wait.label}`;
  return `${wait.kind === 'time' ? 'End' : 'Deadline'} of ${wait.label}`;
}

export function toReply(view: View, { soon, ...timer } = schedule(view)): Reply {
  const { head, journal } = view;
  if (journal.ended) return { head, steps: [], ended: journal.ended.status };
  if (journal.abandoned)
    return { head, steps: [], draining: (outstandingChildren(view).length === 0 && !journal.paused) || undefined };
  return {
    head,
    steps: soon.map(({ call }) => ({
      id: call.ref.step,
      activity: call.kind === 'tool' ? 'invoke' : 'turn',
      spanId: spanIdOf(view.id, call.ref.step),
    })),
    ...timer,
  };
}
