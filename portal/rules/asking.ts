import type { BlockCause } from '../../domain/waits/block.ts';
import type { Counted, DecisionRequest, Wait, WaitStatus } from '../../domain/waits/wait.ts';
import { type Change, differences } from './difference.ts';
import { approvals } from './rights.ts';
import {
  approverName,
  gist,
  isRecord,
  listed,
  type NameOf,
  ownerNames,
  plain,
  relative,
  type Tone,
  uncapital,
} from './words.ts';

const SOON_MS = 24 * 3_600_000;

export const CAUSES: Record<BlockCause, string> = {
  retries_spent: 'A step keeps failing',
  outcome_unknown: 'It is not known whether a call took effect',
  budget_spent: 'The budget is spent',
  cap_spent: 'A spending cap is spent',
  no_credit: 'The model account is out of credit',
  model_unauthorized: 'The model refuses the key',
  model_missing: 'A model is not available',
  output_limit: 'The output limit of a model is wrong',
  tool_missing: 'A tool is not deployed',
  version_missing: 'The version of its agent is not deployed',
  host_down: 'The process that runs its code is down',
  owner_unknown: 'Nobody can be asked',
  calendar_missing: 'A calendar is not configured',
  setting_missing: 'A setting is missing',
  effect_stands: 'An effect could not be undone',
  effect_repeats: 'A fork is about to repeat an effect',
  divergence: 'The code no longer matches the ledger',
  stalled: 'The agent has stalled',
  runaway: 'The agent is running without end',
  too_large: 'The agent tried to record something too large',
  crash_loop: 'A step keeps crashing its worker',
  ledger_behind: 'The ledger is shorter than it was',
};

export const OUTCOME_TONES: Record<WaitStatus, Tone> = {
  open: 'info',
  approved: 'good',
  answered: 'good',
  rejected: 'bad',
  expired: 'warn',
  withdrawn: 'plain',
};

/** The reasons that Godwit gives a wait whose agent gave none. They name agents and steps. */
const STOCK_REASON = /^.+ asks, through [\w-]+: |^[\w-]+ needs ".*" for .+\.$|^[\w-]+ was called, and has yet to send/;

export type Asked = Pick<Wait, 'kind' | 'label' | 'reason' | 'call' | 'requester' | 'originalInput'>;

/** The reason that the agent wrote, if any. */
export function reasonOf({ kind, reason, call }: Asked): string | undefined {
  if (kind === 'blocked' && call && reason.startsWith(`${call.tool} `)) {
    return `“${plain(call.tool)}”${reason.slice(call.tool.length)}`;
  }
  return STOCK_REASON.test(reason) ? undefined : reason || undefined;
}

/** What a wait asks, and for whom. A call is described as it now stands, since its reason was written before any edit. */
export function titleOf(wait: Asked, nameOf: NameOf): string {
  const { kind, label, call, requester, originalInput } = wait;
  if (kind === 'blocked') return CAUSES[label as BlockCause] ?? plain(label);
  const reason = gist(reasonOf(wait));
  const who = requester ? nameOf(requester) : 'An agent';
  const topic = uncapital(plain(call?.tool ?? label));
  if (kind === 'approval' && call) {
    const input = gist(unwrapped(call.input), 120);
    const fits = reason.includes(who) && originalInput === undefined;
    return fits ? reason : `${who} asks to ${topic}${input && ` (${input})`}`;
  }
  if (kind === 'approval' && label === 'review') return `${who} asks for a result to be reviewed`;
  if (kind === 'approval' && label === 'request') return `A mission of ${who} asks for more authority`;
  const stock = {
    approval: `${who} asks for approval: ${topic}`,
    answer: `A question about ${topic}`,
    event: `News is awaited: ${topic}`,
    callback: 'Another system has yet to answer',
    message: 'A reply is awaited',
    time: 'Waiting for time to pass',
  };
  return reason || stock[kind];
}

/** An OpenAPI tool's input is often just `body`, which says nothing to an approver. */
function unwrapped(input: unknown): unknown {
  return isRecord(input) && isRecord(input.body) && Object.keys(input).length === 1 ? input.body : input;
}

/** What the title leaves out of the reason. A gated tool's stock reason ends in the tool's description. */
export function summaryOf(wait: Asked, nameOf: NameOf): string {
  const reason = reasonOf(wait);
  if (!reason) return / asks, through [\w-]+: (.*)/s.exec(wait.reason)?.[1] ?? '';
  if (reason === titleOf(wait, nameOf)) return '';
  return wait.originalInput === undefined ? reason : `Before it was edited: ${reason}`;
}

/** Whether a decision whose reply was lost is among those of the wait. */
export function isRecorded({ decisions, pendingEdit }: Wait, subject: string, sent: DecisionRequest): boolean {
  const content = ({ decision, comment, input, value }: DecisionRequest) => ({ decision, comment, input, value });
  const typed = [...decisions, ...(pendingEdit ? [pendingEdit] : [])].map((each) => ({
    ...each,
    input: each.asked ?? each.input,
  }));
  const own = typed.filter(({ by, revision }) => by === subject && revision >= (sent.revision ?? 1));
  return own.some((each) => differences(content(each), content(sent)).length === 0);
}

/** A wait is closed once its deadline passes, even if no worker has recorded the expiry yet. */
export function isOpen({ status, deadline }: Wait, now: number): boolean {
  return status === 'open' && (deadline === null || Date.parse(deadline) > now);
}

export function urgencyOf(wait: Wait, now: number): { text: string; tone: Tone } {
  if (wait.kind === 'blocked') return { text: 'Blocked', tone: 'bad' };
  if (wait.deadline && !isOpen(wait, now)) return { text: 'Expired', tone: 'bad' };
  if (wait.history?.some(({ kind }) => kind === 'wait.reminded' || kind === 'wait.escalated'))
    return { text: 'Overdue', tone: 'warn' };
  if (!wait.deadline) return { text: 'No deadline', tone: 'plain' };
  const pressing = Date.parse(wait.deadline) - now < SOON_MS;
  return { text: `Due ${relative(wait.deadline, now)}`, tone: pressing ? 'warn' : 'plain' };
}

export function ifNobodyAnswers(wait: Wait, nameOf: NameOf, now: number): string {
  const { kind, deadline, escalate, onTimeout, call } = wait;
  if (kind === 'time') return 'No answer is needed. The mission goes on by itself.';
  if (kind === 'blocked' && wait.label === 'cap_spent')
    return 'The mission goes on by itself when the cap has room again.';
  if (kind === 'blocked' && wait.label === 'host_down') return 'The mission goes on by itself when the host is back.';
  const first = escalate && `It also goes to ${ownerNames(escalate.to, nameOf)} ${relative(escalate.at, now)}. `;
  if (!deadline) return `${first ?? ''}The mission stays as it is until someone does.`;
  const refused = call ? 'it counts as refused, and this is not done' : 'it counts as refused';
  const expiry = kind === 'approval' ? refused : 'the agent is told that no answer came';
  return `${first ?? ''}At the deadline ${onTimeout === 'fail' ? 'the mission fails' : expiry}.`;
}

/** The edits by others since the revision that the reader last saw or made, and who made them. */
export function unseenEdit(wait: Wait, reader: string, seen: number): { by: string[]; changes: Change[] } | undefined {
  const edits = wait.decisions.filter((decision) => 'input' in decision);
  const known = edits.findLastIndex(({ by, revision }) => revision <= seen || by === reader);
  const by = [...new Set(edits.slice(known + 1).map((edit) => edit.by))];
  const before = known < 0 ? wait.originalInput : edits[known]?.input;
  return by.length > 0 ? { by, changes: differences(before, wait.call?.input) } : undefined;
}

/** One sentence on how a closed wait ended. */
export function describeOutcome(wait: Wait, nameOf: NameOf): string {
  const { status, kind, decisions } = wait;
  if (status === 'withdrawn') return 'Withdrawn: the mission no longer needs an answer.';
  if (kind === 'time') return 'The time has come.';
  if (status === 'expired' || status === 'open') return 'Expired: nobody answered in time.';
  const final = (given: Counted) => wait.needs?.find(({ metBy }) => metBy?.by === given.by)?.metBy ?? given;
  const who = status === 'approved' ? approvals(wait).map(final) : decisions.slice(-1);
  return who.length > 0
    ? `${plain(status)} by ${listed(who.map((each) => approverName(each, nameOf)))}.`
    : `${plain(status)}.`;
}
