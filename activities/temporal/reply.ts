import { clock } from '../../domain/base/clock.ts';
import { spanIdOf } from '../../domain/telemetry/ids.ts';
import { nextDue, type Wait } from '../../domain/waits/wait.ts';
import type { Reply } from '../../domain/workflow.ts';
import { isReadyToStop } from '../advance/children.ts';
import { type Attempt, attempts } from '../advance/pending-calls.ts';
import type { Snapshot } from '../cache/replica.ts';

/** How many calls of one mission run at once. It also bounds the size of a reply. */
const MAX_PARALLEL_CALLS = 32;

/** The step's activity waits out a backoff of up to 10 s. A longer one becomes a workflow timer. */
const SHORT_BACKOFF_MS = 10_000;

/** What comes next for a mission. The reply names no step, since a blackbox activity makes the calls itself. */
export interface NextWork {
  /** Due now, or after a short backoff. */
  soon: Attempt[];
  reply: Reply;
}

/** `heldUntil` gives a time for each call that a limit holds back: infinite, if only a wake ends that. */
export function nextWork(snapshot: Snapshot, heldUntil?: (attempt: Attempt) => number | undefined): NextWork {
  const { head, state } = snapshot;
  const { phase } = state;
  const idle = (rest: Partial<Reply>) => ({ soon: [], reply: { head, steps: [], ...rest } });
  if (phase.name === 'ended') return idle({ ended: phase.status });
  // The unknown kind arrived during this activity. The next activity hands the mission over, or blocks it.
  if (phase.name === 'unreadable') return idle(state.isBlockedBy('version_missing') ? {} : { wakeAt: clock.now() });
  if (state.stopRequest) return idle({ draining: isReadyToStop(snapshot) || undefined });
  const horizon = clock.now() + SHORT_BACKOFF_MS;
  const pending = attempts(snapshot);
  const held = heldUntil ? pending.map(heldUntil) : [];
  const all = pending.filter((_, index) => held[index] === undefined);
  const timers = [
    ...held.flatMap((at) => (at === undefined ? [] : { at, what: 'Next try of a queued call' })),
    ...all.flatMap(({ at, call }) => (at > horizon ? { at, what: `Retry of ${call.ref.step}` } : [])),
    ...state.openWaits.map((wait) => ({ at: nextDue(wait), what: describeDue(wait) })),
  ];
  const [first] = timers.filter(({ at }) => at < Infinity).sort((a, b) => a.at - b.at);
  return {
    soon: all.filter(({ at }) => at <= horizon).slice(0, MAX_PARALLEL_CALLS),
    reply: { head, steps: [], wakeAt: first?.at, wakeFor: first?.what },
  };
}

/** The reply that has the workflow start an activity for each call. */
export function withSteps(missionId: string, { soon, reply }: NextWork): Reply {
  return {
    ...reply,
    steps: soon.map(({ call }) => ({
      id: call.ref.step,
      activity: call.kind === 'tool' ? 'invoke' : 'turn',
      spanId: spanIdOf(missionId, call.ref.step),
    })),
  };
}

function describeDue(wait: Wait): string {
  const isNext = (time: string | null | undefined) => time && Date.parse(time) === nextDue(wait);
  if (!isNext(wait.deadline)) return `${isNext(wait.escalate?.at) ? 'Escalation' : 'Reminder'} of ${wait.label}`;
  return `${wait.kind === 'time' ? 'End' : 'Deadline'} of ${wait.label}`;
}
