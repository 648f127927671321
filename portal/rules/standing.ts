import type { Mission, MissionStatus } from '../../domain/mission/mission.ts';
import type { Wait } from '../../domain/waits/wait.ts';
import { titleOf } from './asking.ts';
import { approvers } from './rights.ts';
import type { Row } from './waterfall.ts';
import {
  capital,
  count,
  gist,
  isRecord,
  type NameOf,
  neededNames,
  plain,
  queueName,
  relative,
  type Tone,
  uncapital,
} from './words.ts';

export const STATUS_TONES: Record<MissionStatus, Tone> = {
  queued: 'plain',
  running: 'info',
  waiting: 'warn',
  paused: 'plain',
  blocked: 'bad',
  completed: 'good',
  failed: 'bad',
  cancelled: 'plain',
};

export type Standing = Pick<Mission, 'status' | 'cancelling' | 'refusal'>;

/** A mission's status in a word. One that ran to its end without getting what it asked for is not a success. */
export function standingOf({ status, cancelling, refusal }: Standing): { word: string; tone: Tone } {
  if (refusal) return { word: refusal === 'rejected' ? 'Refused' : 'Unanswered', tone: 'warn' };
  if (cancelling && status === 'running') return { word: 'Cancelling', tone: 'plain' };
  return { word: capital(status), tone: STATUS_TONES[status] };
}

export function isMoving({ status }: Standing): boolean {
  return status === 'queued' || status === 'running';
}

/** A mission's input in one line, with the values that now hold. */
export function subjectOf({ input, amended }: Mission, max?: number): string {
  return gist(amended && isRecord(input) ? { ...input, ...amended } : input, max);
}

/** The status line names one wait: a block first, then one that a person must decide, then any other. */
const URGENCY: Partial<Record<Mission['waits'][number]['kind'], number>> = { blocked: 0, approval: 1, answer: 1 };

const REFUSALS = { rejected: 'the request was rejected.', expired: 'nobody answered in time.' };

/** One sentence on a mission's status. Given the `rows` of its waterfall, it also names the current step. */
export function describeStatus(mission: Mission, nameOf: NameOf, now: number, rows: Row[] = []): string {
  const { status, waits, error } = mission;
  switch (status) {
    case 'queued':
      return queueing(mission, now) ?? 'Accepted, and waiting for a worker to take it up.';
    case 'running':
      if (mission.cancelling) return `Being cancelled. ${retrying(mission, now) ?? windingDown(rows)}`;
      return retrying(mission, now) ?? queueing(mission, now) ?? working(rows);
    case 'paused':
      return 'Paused: nothing new starts until an operator resumes it.';
    case 'waiting':
    case 'blocked': {
      const first = [...waits].sort((a, b) => (URGENCY[a.kind] ?? 2) - (URGENCY[b.kind] ?? 2))[0];
      const more = waits.length > 1 ? `, with ${count(waits.length - 1, 'other wait')}` : '';
      if (first?.kind === 'blocked' && first.label === 'cap_spent')
        return `Blocked until a spending cap is raised, or its next period begins${more}.`;
      return first ? awaiting(first, nameOf, now, more) : 'Waiting for its children to finish.';
    }
    case 'completed':
      return mission.refusal
        ? `Ended ${relative(mission.updatedAt, now)}: ${REFUSALS[mission.refusal]}`
        : `Completed ${relative(mission.updatedAt, now)}.`;
    case 'cancelled':
      return `Cancelled ${relative(mission.updatedAt, now)}${undoing(mission)}.`;
    case 'failed':
      return `Failed${undoing(mission)}: ${error ? gist(error.message, 300) : 'no cause was recorded.'}`;
  }
}

function retrying({ retrying: [first, ...others] = [] }: Mission, now: number): string | undefined {
  if (!first) return undefined;
  const { name, attempt, error, retryAt } = first;
  const leftSeconds = Math.ceil((Date.parse(retryAt) - now) / 1000);
  const when = leftSeconds <= 0 ? 'now' : leftSeconds < 60 ? 'within a minute' : relative(retryAt, now);
  const more =
    others.length > 0 ? `, as ${others.length > 1 ? 'are' : 'is'} ${count(others.length, 'other call')}` : '';
  return `“${plain(name)}” has failed ${count(attempt, 'time')}, and is tried again ${when}${more}. Last error: ${gist(error.message, 200)}`;
}

function queueing({ id, queued: [first, ...others] = [] }: Mission, now: number): string | undefined {
  if (!first) return undefined;
  const what = first.step ? 'A call' : first.missionId === id ? 'It' : 'A child';
  const more = others.length > 0 ? ' Others are queued too.' : '';
  return `${what} was queued ${relative(first.since, now)} for ${queueName(first.for)}, and waits its turn.${more}`;
}

function working(rows: Row[]): string {
  const open = rows.filter((row) => row.end === undefined);
  const [only, ...others] = open;
  if (!only) return 'Working.';
  if (others.length > 0) return `Working on ${open.length} steps at once.`;
  return only.lane === 'model' ? 'Working: the model is writing.' : `Working on “${only.label}”.`;
}

function windingDown(rows: Row[]): string {
  const open = rows.find((row) => row.end === undefined);
  return `${open ? `“${open.label}” is finishing` : 'Its calls finish'}, and what can be undone is undone.`;
}

function awaiting(wait: Wait, nameOf: NameOf, now: number, more: string): string {
  const { kind, deadline, quorum = 1 } = wait;
  const who = neededNames(wait, nameOf);
  const due = (deadline ? `, due ${relative(deadline, now)}` : '') + more;
  const progress = quorum > 1 ? ` (${approvers(wait).length} of ${quorum} so far)` : '';
  const title = titleOf(wait, nameOf);
  return {
    approval: `Waiting for ${who} to decide${progress}${due}: ${title}`,
    answer: `Waiting for ${who} to answer${due}: ${title}`,
    message: `Waiting for a message from ${who}${due}.`,
    event: `Waiting${who && !wait.anySender ? ` for ${who}` : ''}${due}: ${title}`,
    // Its deadline is often only when the agent looks again.
    callback: `Waiting${more}: ${title}`,
    time: `Sleeping, and goes on ${deadline ? relative(deadline, now) : 'later'}${more}.`,
    blocked: `Blocked until ${who} steps in: ${uncapital(title)}${more}.`,
  }[kind];
}

function undoing({ compensation }: Mission): string {
  const standing = (compensation?.notUndone.length ?? 0) + (compensation?.omitted ?? 0);
  if (standing > 0) return `, with ${count(standing, 'effect')} not undone`;
  return compensation?.undone.length ? `, with ${count(compensation.undone.length, 'effect')} undone` : '';
}
