import { clip, visible } from '../base/text.ts';
import { describeFile } from '../files/file.ts';
import { refsIn, showFiles } from '../files/references.ts';
import { describeBar, describeNeed, describeOwners, describeTime, NEEDED, nameIn } from '../waits/describe.ts';
import { approvers, type Wait } from '../waits/wait.ts';
import type { Notification } from './notification.ts';

export interface Email {
  subject: string;
  text: string;
}

const MAX_LINE = 200;
const MAX_FILES = 20;
const MAX_BARS = 10;
const MAX_QUOTE = 10_000;
const LINE_BREAK = /\r\n|[\n\r\u0085\u2028\u2029]/;

/**
 * Renders a notification as plain-text mail. `requester` is the requester's display name, and `standsInFor` has those
 * of the owners whose delegate the reader is.
 */
export function composeEmail(notification: Notification, requester: string, standsInFor: string[] = []): Email {
  const { agent, missionId, threadId, status, text, url, wait, warning } = notification;
  const footer = `Mission: ${missionId}\nThread: ${line(threadId)}\nThis mail was sent by Godwit. A reply to it is not read.`;
  if (warning) {
    const raise = `An admin can raise it: godwit caps raise ${warning.cap} USD${warning.by === 'tenant' ? '' : ' --value VALUE'}`;
    const paragraphs = [quote(text), raise, url && `Open it: ${url}`, footer];
    return { subject: `The spending cap ${warning.cap} is nearly spent`, text: join(paragraphs) };
  }
  if (!wait) {
    const paragraphs = [
      `Your request to ${agent} has a new status: ${status}.`,
      quote(text),
      url && `Open it: ${url}`,
      footer,
    ];
    return { subject: `Your request to ${agent}: ${status}`, text: join(paragraphs) };
  }
  const [prefix, preface] = occasionOf(notification, wait);
  return {
    subject: line(`${prefix}${NEEDED[wait.kind]}: ${wait.label}, for ${requester}`),
    text: join([
      preface,
      standsInFor[0] && `You are asked as the delegate of ${line(standsInFor.join(' and '))}.`,
      `The agent ${agent}, working for ${line(requester)}, ${line(askOf(wait))}.`,
      `Why:\n${quote(wait.reason)}`,
      ...detailsOf(wait),
      termsOf(wait),
      url && `Open it: ${url}`,
      howToDecide(wait, threadId),
      footer,
    ]),
  };
}

function occasionOf({ type, reassigned }: Notification, wait: Wait): [prefix: string, preface?: string] {
  if (reassigned) {
    const { by, reason } = reassigned;
    return ['Reassigned: ', `${line(nameIn(wait, by))} reassigned this to you:\n${quote(reason)}`];
  }
  if (type === 'wait.escalated') return ['Escalated: ', 'This is still open, so more people have been asked.'];
  return type === 'wait.reminded' ? ['Reminder: ', 'This is still open.'] : [''];
}

function askOf({ kind, label }: Wait): string {
  if (kind === 'approval') return `asks you to approve ${label}`;
  if (kind === 'answer') return `asks you for an answer to ${label}`;
  if (kind === 'blocked') return `is blocked (${label}), and needs an operator`;
  return kind === 'event' ? `waits for the event ${label}` : 'waits for a message from you';
}

function detailsOf({ kind, call, data, error, schema }: Wait): (string | undefined)[] {
  const shown = (title: string, value: unknown) =>
    value === undefined ? undefined : `${title}:\n${quote(typeof value === 'string' ? value : showFiles(value, 2))}`;
  return [
    call && shown(`The call to ${call.tool}`, call.input),
    shown('Details', data),
    filesOf([call?.input, data]),
    shown('The error', error?.message),
    shown('The answer must fit this JSON Schema', kind === 'approval' ? undefined : JSON.stringify(schema)),
  ];
}

/** A file is never attached, since mail cannot be erased. */
function filesOf(value: unknown): string | undefined {
  const lines = refsIn(value)
    .slice(0, MAX_FILES)
    .map((file) => `${quote(describeFile(file))}\n  godwit files get ${file.$file}`);
  return lines.length > 0 ? ['To download its files:', ...lines].join('\n') : undefined;
}

function termsOf(wait: Wait): string {
  const { owners, needs, barred = [], quorum = 1, deadline, escalate, onTimeout } = wait;
  const expiry = onTimeout === 'fail' ? 'the mission fails' : `the agent is told that it got no ${wait.kind}`;
  return [
    needs ? 'It needs a different person for each of these:' : `Asked of: ${line(describeOwners(wait, owners))}`,
    ...(needs ?? []).map((need) => `  - ${line(describeNeed(wait, need))}`),
    ...barred
      .slice(0, MAX_BARS)
      .map((bar) => line(`${nameIn(wait, bar.subject)} ${describeBar(bar)}, and so may not approve.`)),
    quorum > 1 && `It needs ${quorum} approvals, and has ${approvers(wait).length}.`,
    escalate &&
      `If it is still open at ${describeTime(escalate.at)}, it also goes to ${line(describeOwners(wait, escalate.to))}.`,
    deadline
      ? `Deadline: ${describeTime(deadline)}. If nobody answers by then, ${expiry}.`
      : 'There is no deadline. The mission stays as it is until someone answers.',
  ]
    .filter(Boolean)
    .join('\n');
}

function howToDecide({ id, kind, revision }: Wait, threadId: string): string {
  if (kind === 'message') return `To reply, send a message on the thread ${line(threadId)}.`;
  const wait = revision > 1 ? `${id} --revision ${revision}` : id;
  const commands = [
    kind === 'approval' ? `approve ${wait}` : `answer ${wait} 'JSON'`,
    ...(kind === 'blocked' ? [] : [`reject ${wait} --comment 'WHY'`]),
  ];
  return [
    `To read all of it: godwit waits get ${id} --json`,
    'To decide:',
    ...commands.map((command) => `  godwit waits ${command}`),
  ].join('\n');
}

function join(paragraphs: (string | undefined)[]): string {
  return `${paragraphs.filter(Boolean).join('\n\n')}\n`;
}

/** Prefixes every line of untrusted text with ">", so that it cannot pass for Godwit's own. */
function quote(text: string): string {
  const lines = clip(text, MAX_QUOTE).split(LINE_BREAK);
  const rest = text.length > MAX_QUOTE ? ['This is only the beginning of it.'] : [];
  return [...lines.map((each) => `> ${printable(each)}`), ...rest].join('\n');
}

export function line(text: string): string {
  return printable(clip(text, MAX_LINE).split(LINE_BREAK).join(' '));
}

function printable(text: string): string {
  return visible(text).replace(/[^\P{Cc}\t]|\p{Cs}/gu, '\uFFFD');
}
