import type { Entry, Message, Mission, Wait } from '../../client/index.ts';
import type { OpenRequest } from '../../domain/threads/summary.ts';
import { isFile, sizeOf } from './files.ts';
import { gist, isRecord, moment, type NameOf, neededNames, plain } from './words.ts';

/** A line of a conversation. A wait keeps its `key` when it is settled, so that its controls keep their state. */
export type Item = { key: string } & ({ message: Message } | { wait: Wait } | { request: Mission });

const CHANNELS = new Map([['whatsapp', 'WhatsApp']]);

/** Without an id, a new conversation. An id may hold any character, so it is not part of the path. */
export function askPath(threadId?: string): string {
  return threadId ? `/ask?${new URLSearchParams({ thread: threadId })}` : '/ask';
}

/** Such as "via WhatsApp". Undefined for the portal itself, and for a message that named no channel. */
export function viaOf(channel = 'default'): string | undefined {
  return channel === 'portal' || channel === 'default' ? undefined : `via ${CHANNELS.get(channel) ?? plain(channel)}`;
}

/**
 * What has been said and settled, oldest first, and then each open request with its open waits. An open question is
 * shown as its wait, in place of its message.
 */
export function itemsOf(messages: Message[], waits: Wait[], requests: Mission[]): Item[] {
  const latest = new Map(waits.map((wait) => [wait.id, wait]));
  const pending = requests.map((request) => ({
    request,
    open: request.waits.map((wait) => latest.get(wait.id) ?? wait).filter(({ status }) => status === 'open'),
  }));
  const open = pending.flatMap((each) => each.open);
  const isPending = ({ kind, missionId, at }: Message) =>
    kind === 'question' && open.some((wait) => wait.missionId === missionId && wait.createdAt === at);

  // Waits come first, so that a decision precedes a result that was recorded in the same millisecond.
  const past = [
    ...waits.flatMap((wait) => (wait.settledAt ? { at: wait.settledAt, key: wait.id, wait } : [])),
    ...messages.flatMap((message) => (isPending(message) ? [] : { at: message.at, key: message.id, message })),
  ].sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
  return [
    ...past,
    ...pending.flatMap(({ request, open }) => [
      { key: request.id, request },
      ...open.map((wait) => ({ key: wait.id, wait })),
    ]),
  ];
}

/** A thread holds a value that is not text as JSON. Given the value, this puts it in words. Typed JSON stays as it is. */
export function inWords(text: string, value: unknown): string {
  if (value === undefined || typeof value === 'string') return text;
  const json = JSON.stringify(value, (_key, part) => (isFile(part) ? `${part.name} (${sizeOf(part.size)})` : part));
  return text === json ? gist(value, 2000) : text;
}

/** The value that a message of the kind `answer` stands for. */
export function answerIn({ kind, missionId, at }: Message, waits: Wait[]): unknown {
  if (kind !== 'answer') return undefined;
  const decisions = waits.flatMap((wait) => (wait.missionId === missionId ? wait.decisions : []));
  return decisions.find((decision) => decision.at === at)?.value;
}

/** Who has a wait, and until when. */
export function describeAwaited(wait: OpenRequest['waits'][number], nameOf: NameOf): { who: string; until?: string } {
  const { kind, yours, deadline } = wait;
  const names = neededNames(wait, nameOf);
  const who = {
    approval: yours ? 'Needs your decision' : `Waiting for ${names} to approve`,
    answer: yours ? 'Needs your answer' : `Waiting for ${names} to answer`,
    message: yours ? 'Needs your reply' : `Waiting for a message from ${names}`,
    event: yours ? 'Needs news from you' : `Waiting for news${names && ` from ${names}`}`,
    callback: 'Waiting for another system',
    time: 'Waiting',
    blocked: `Held up until ${yours ? 'you step' : `${names} steps`} in`,
  }[kind];
  // A callback's deadline is often only when the agent looks again.
  return { who, until: deadline && kind !== 'callback' ? `${yours ? 'by' : 'until'} ${moment(deadline)}` : undefined };
}

/**
 * What the model is writing, or else what it wrote last, which stays until the result takes its place. Structured
 * output is left out: it is for the agent, which may yet check it.
 */
export function draftIn(entries: Entry[], writing: [step: string, text: string][]): string {
  const last = entries.findLast(({ kind }) => kind === 'turn' || kind === 'fetch');
  const written = last?.kind === 'turn' ? last.result?.text : last?.kind === 'fetch' ? last.text : '';
  const texts = writing.length > 0 ? writing.map(([, text]) => text) : [written ?? ''];
  return texts.filter((text) => !/^\s*(```(json)?\s*)?(\{|\[\s*[{"]|$)/.test(text)).join('\n\n');
}

/** What people typed into a mission's waits, which an answer may quote. */
export function typedInWaits(waits: Wait[]): string[] {
  const typed = waits.flatMap(({ decisions }) => decisions.flatMap(({ comment, value }) => [comment, value]));
  return typed
    .flatMap((part) => (isRecord(part) ? Object.values(part) : part))
    .filter((text) => typeof text === 'string');
}
