import { isRecord, parseJson } from '../base/json.ts';
import { clip } from '../base/text.ts';
import type { Caller } from '../identity/identity.ts';
import type { Decider } from '../waits/delegation.ts';
import { describeTerms } from '../waits/describe.ts';
import { mayDecide, whyNotApprove } from '../waits/eligibility.ts';
import { approvers, isPastDeadline, type Wait } from '../waits/wait.ts';
import { readFeatures } from './message-features.ts';
import { describeWanted } from './parse-answer.ts';
import type { MissionCandidate } from './routing.ts';
import { textOf } from './thread.ts';

/** The recipient of a reply, and the current time. */
export interface Audience {
  sender: Caller & Decider;
  now: number;
}

const MAX_WAITS = 5;
const QUOTE_LENGTH = 120;
const REASON_LENGTH = 500;
const ADDED = 'Your message has been added to it.';
const UNCHANGED = 'That does not change what it waits for. To stop the request, cancel it in the portal.';
const WAY_OUT = 'If it is a new request, send it again beginning with "New request:".';

/** Describes a mission's status: who it waits for, why and until when. */
export function describeStanding({ status, waits, ended }: MissionCandidate, audience: Audience): string {
  if (ended) return status === 'completed' ? `It is finished. ${ended.outcome}` : ended.outcome;
  const lines = waits.slice(0, MAX_WAITS).map((wait) => describeWait(wait, audience));
  if (waits.length > MAX_WAITS) lines.push(`It has ${waits.length - MAX_WAITS} more waits.`);
  if (status === 'paused') lines.unshift('It is paused.');
  return lines.join('\n') || (status === 'queued' ? 'It is accepted, and about to start.' : 'It is being worked on.');
}

/** `delivered` says that the agent will be given the text. */
export function replyToFollowUp(
  text: string,
  mission: MissionCandidate,
  audience: Audience,
  delivered: boolean,
): string {
  const { status, consent } = readFeatures(text);
  const waits = mission.waits.filter((wait) => !(delivered && wait.kind === 'message'));
  const advice = waits.slice(0, MAX_WAITS).flatMap((wait) => adviseOn(wait, audience) ?? []);
  if (consent && advice.length === 0 && waits.some((wait) => wait.kind === 'approval')) {
    advice.push('A message does not approve or reject anything.');
  }
  if (status === 'no' && !mission.ended) {
    const added = waits.length > 0 && !consent ? `${ADDED} ${UNCHANGED}` : ADDED;
    advice.push(delivered ? added : 'Your message was not passed on, as this is not your request.');
    if (!consent && waits.some((wait) => wait.kind === 'answer' && adviseOn(wait, audience))) advice.push(WAY_OUT);
  }
  return [...heading(mission), describeStanding({ ...mission, waits }, audience), ...advice].join('\n');
}

export function replyToAnswer(wait: Wait, value: unknown, mission: MissionCandidate, audience: Audience): string {
  const waits = mission.waits.filter(({ id }) => id !== wait.id);
  const taken = `${quote(textOf(value))} is recorded as your answer to ${quote(wait.reason)}.`;
  const standing =
    waits.length > 0 || mission.relation !== 'owner' ? [describeStanding({ ...mission, waits }, audience)] : [];
  return [...heading(mission), taken, ...standing].join('\n');
}

/** Asks which mission a message is for. `labels` come from `labelOf`, and `held` counts the held messages. */
export function askWhich(labels: string[], held: number): string {
  if (labels.length === 1 && held === 1) return `Is this for ${labels[0]}?\nReply 1 if it is, or "new" if it is not.`;
  const lines = labels.map((label, index) => `${index + 1}. ${label}`);
  const also = held > 1 ? ` ${held} messages of yours are held, and all will go there.` : '';
  return [
    `Which of these do you mean?${also}`,
    ...lines,
    'Reply with its number, or "new" if it is none of them.',
  ].join('\n');
}

export function labelOf({ agent, request }: Pick<MissionCandidate, 'agent' | 'request'>): string {
  return `${quote(inWords(request))} (${agent})`;
}

export function heading({ request, relation }: MissionCandidate): string[] {
  return relation === 'owner' ? [] : [`About ${quote(inWords(request))}:`];
}

function describeWait(wait: Wait, { sender, now }: Audience): string {
  const names = { ...wait.names, [sender.subject]: 'you' };
  const terms = describeTerms({ ...wait, names, reason: clip(wait.reason, REASON_LENGTH) });
  const count = (wait.quorum ?? 1) > 1 ? ` ${approvers(wait).length} of ${wait.quorum} have approved.` : '';
  return `${terms}${count}${isPastDeadline(wait, now) ? ' That time has passed.' : ''}`;
}

function adviseOn(wait: Wait, { sender, now }: Audience): string | undefined {
  if (!mayDecide(wait, sender) || isPastDeadline(wait, now)) return undefined;
  if (wait.kind === 'answer') return `Please answer ${quote(wait.label)} with ${describeWanted(wait.schema)}.`;
  const decide = (verb: string) =>
    `A message cannot decide this. Use its card, the portal's inbox, or "godwit waits ${verb} ${wait.id}".`;
  if (wait.kind === 'blocked') return decide('answer');
  return wait.kind === 'approval' && !whyNotApprove(wait, sender) ? decide('approve') : undefined;
}

/** Renders a JSON request, which is how an input of several fields arrives, as "name: value" pairs. */
function inWords(request: string): string {
  const input = parseJson(request);
  if (!isRecord(input)) return request;
  const fields = Object.entries(input).map(([name, value]) => `${name}: ${textOf(value)}`);
  return fields.join(', ') || request;
}

function quote(text: string): string {
  return `"${clip(text.trim().replace(/\s+/g, ' '), QUOTE_LENGTH)}"`;
}
