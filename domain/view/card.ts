import { isRecord } from '../base/json.ts';
import { clip, visible } from '../base/text.ts';
import { showFiles } from '../files/references.ts';
import { nameOf } from '../identity/identity.ts';
import { choicesOf, describeWanted } from '../threads/parse-answer.ts';
import type { Decider } from '../waits/delegation.ts';
import { describeNeed, describeSettled, describeTime, NEEDED, nameIn } from '../waits/describe.ts';
import { mayDecide, standsInFor, whyNotApprove } from '../waits/eligibility.ts';
import { approvers, isPastDeadline, type Wait } from '../waits/wait.ts';
import { type Press, toToken } from './press.ts';

export interface Button {
  label: string;
  token: string;
  choice: Press['choice'];
}

/** A wait as one person sees it now. Every text is plain, and may come from users or models. */
export interface Card {
  title: string;
  reason: string;
  /** Exactly what is to be decided, a line for each field. */
  details: string[];
  /** Who asks, by when, and how far it has come. */
  terms: string[];
  /** Why it has no buttons, or how to answer it. */
  note?: string;
  /** Whether it still needs this person. */
  asks: boolean;
  buttons: Button[];
  link?: { label: string; url: string };
}

export interface CardContext {
  reader: Decider;
  agent: string;
  now: number;
  /** The wait's page in the portal. */
  url?: string;
}

/** How much a client can show. `chars` covers the reason and the details. */
export interface CardLimits {
  chars: number;
  buttons: number;
  labelChars: number;
}

const MAX_LINE = 200;
const MAX_NEEDS = 5;
const TOO_LONG = 'This is too long to show here in full, so it can be approved only in the portal.';

export function cardOf(wait: Wait, context: CardContext, limits: CardLimits): Card {
  const { reader, now, url } = context;
  const { kind, label, status } = wait;
  const closed = status !== 'open' || isPastDeadline(wait, now);
  const title = oneLine(`${closed ? 'Closed' : NEEDED[kind]}: ${label}`);
  // Someone who is no longer an owner is not told what became of it.
  if (!mayDecide(wait, reader)) {
    const note = 'This is no longer yours to decide.';
    return { title: oneLine(`Closed: ${label}`), reason: '', details: [], terms: [], note, asks: false, buttons: [] };
  }

  const { whole, ...shown } = fit(visible(wait.reason), detailsOf(wait), limits.chars);
  const ended = status === 'open' ? `${label} expired.` : describeSettled(wait);
  const obstacle = closed ? ended : kind === 'approval' ? whyNotApprove(wait, reader) : undefined;
  const offered = obstacle ? [] : buttonsOf(wait, limits);
  const buttons = offered.filter(({ choice }) => whole || choice !== 'approve');
  const advice = buttons.length < offered.length ? TOO_LONG : adviceOn(wait, buttons);
  return {
    title,
    ...shown,
    terms: termsOf(wait, context, closed).map(oneLine),
    note: obstacle ? clip(visible(obstacle), 2 * MAX_LINE) : advice,
    asks: !obstacle,
    buttons,
    link: url ? { label: !obstacle && wait.call && kind === 'approval' ? 'Open or edit' : 'Open', url } : undefined,
  };
}

function buttonsOf({ id: waitId, revision, kind, schema }: Wait, limits: CardLimits): Button[] {
  const button = (label: string, choice: Press['choice']) => ({
    label,
    choice,
    token: toToken({ waitId, revision, choice }),
  });
  if (kind === 'approval') return [button('Approve', 'approve'), button('Reject', 'reject')];
  const labels = kind === 'answer' ? choicesOf(schema).map(({ label }) => visible(label)) : [];
  const distinct = new Set(labels).size === labels.length;
  const fits =
    labels.length <= limits.buttons && labels.every((text) => text.trim() && text.length <= limits.labelChars);
  return fits && distinct ? labels.map(button) : [];
}

function adviceOn({ kind, schema }: Wait, buttons: Button[]): string | undefined {
  if (kind === 'answer' && buttons.length === 0)
    return clip(visible(`Reply with ${describeWanted(schema)}.`), 2 * MAX_LINE);
  return kind === 'blocked' || kind === 'event' || kind === 'callback' ? 'This is decided in the portal.' : undefined;
}

function detailsOf({ call, data, error }: Wait): string[] {
  return [
    ...(call ? linesOf(call.input, 'input') : []),
    ...linesOf(data, 'details'),
    ...linesOf(error?.message, 'error'),
  ];
}

function linesOf(value: unknown, name: string): string[] {
  if (value === undefined) return [];
  const fields = isRecord(value) && !('$file' in value) ? Object.entries(value) : [[name, value] as const];
  return fields.map(([key, part]) => `${literal(key)}: ${literal(part)}`);
}

/** Text stands bare unless it has a line break or odd spacing, with which it could pass for another field. */
function literal(value: unknown): string {
  const isPlain = typeof value === 'string' && /^\S+(?: \S+)*$/.test(value) && !/[\p{Cc}\p{Cs}]/u.test(value);
  return visible(isPlain ? value : showFiles(value)).replace(
    /[\u0085\u2028\u2029]/g,
    (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

function termsOf(wait: Wait, { reader, agent }: CardContext, closed: boolean): string[] {
  const { kind, requester, deadline, needs = [], quorum = 1, revision, decisions } = wait;
  const isOwnQuestion = kind !== 'approval' && requester === reader.subject;
  const owners = standsInFor(wait, reader).map(nameOf);
  const editor = revision > 1 && decisions.findLast((decision) => 'input' in decision)?.by;
  const progress = needs.length > 0 ? needs.slice(0, MAX_NEEDS).map((need) => describeNeed(wait, need)) : [];
  return [
    !isOwnQuestion &&
      (requester ? `Asked by ${nameIn(wait, requester)}, through ${agent}` : `In a mission of ${agent}`),
    editor && `Edited by ${nameIn(wait, editor)} (revision ${revision})`,
    ...(closed
      ? []
      : [
          owners.length > 0 && `You are the delegate of ${owners.join(' and ')}`,
          ...progress,
          quorum > 1 && needs.length === 0 && `${approvers(wait).length} of ${quorum} have approved`,
          deadline && `Due by ${describeTime(deadline)}`,
        ]),
  ].filter((line) => typeof line === 'string');
}

function fit(reason: string, details: string[], chars: number) {
  const text = details.join('\n');
  if (reason.length + text.length <= chars) return { reason, details, whole: true };
  const short = clip(reason, Math.max(chars - text.length, Math.floor(chars / 3)));
  return { reason: short, details: text ? clip(text, chars - short.length).split('\n') : [], whole: false };
}

function oneLine(text: string): string {
  return clip(visible(text).replace(/[\s\u0085]+/g, ' '), MAX_LINE);
}
