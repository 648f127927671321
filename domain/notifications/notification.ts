import { z } from 'zod';
import { clip } from '../base/text.ts';
import { describeFile, MAX_FILES } from '../files/file.ts';
import { refsIn } from '../files/references.ts';
import type { Entry, EntryOf } from '../ledger/entry.ts';
import { hasTrait, playsRole } from '../ledger/kinds.ts';
import { type CapWarning, describeUse } from '../limits/cap.ts';
import type { MissionStatus } from '../mission/mission.ts';
import { outcomeText } from '../threads/thread.ts';
import { describeSettled, describeTerms, describeTime } from '../waits/describe.ts';
import { isBarred } from '../waits/eligibility.ts';
import { tally } from '../waits/tally.ts';
import { isSleep, type Wait } from '../waits/wait.ts';
import { missionPage, overviewPage, waitPage } from './portal-links.ts';

export const NotificationType = z.enum([
  'wait.opened',
  'wait.reminded',
  'wait.escalated',
  'wait.decided',
  'wait.settled',
  'mission.status',
  'message.sent',
  'cap.warning',
]);
export type NotificationType = z.infer<typeof NotificationType>;

/** An announcement of one ledger entry. With an `id` added, it is the body of a webhook. */
export interface Notification {
  type: NotificationType;
  tenant: string;
  missionId: string;
  threadId: string;
  agent: string;
  seq: number;
  at: string;
  channel?: string;
  /** The subject of its recipient, if there is exactly one. */
  recipient?: string;
  text: string;
  /** The portal's page for the wait, or else the mission. Absent without `GODWIT_PUBLIC_URL`. */
  url?: string;
  status?: MissionStatus;
  wait?: Wait;
  warning?: CapWarning;
  reassigned?: { by: string; reason: string };
}

/** A mission as of one entry. `waits` has the wait that the entry is about, or for a status those that are open. */
export interface NotificationContext {
  missionId: string;
  started: EntryOf<'started'>;
  entry: Entry;
  waits: Wait[];
}

const MAX_TEXT = 50_000;

/** An entry's notifications. A pure function of the ledger up to it, so every delivery attempt sends the same. */
export function notificationsOf(context: NotificationContext): Notification[] {
  const { missionId, started, entry } = context;
  const { requester, threadId, agent, channel } = started;
  const about = { tenant: requester.tenant, missionId, threadId, agent, seq: entry.seq, at: entry.at, channel };
  return newsOf(context).map((news) => ({ ...about, ...news, text: clip(news.text, MAX_TEXT) }));
}

export function linked(notification: Notification, publicUrl: string | undefined): Notification {
  const { wait, warning, missionId } = notification;
  if (warning) return { ...notification, url: publicUrl && overviewPage(publicUrl) };
  return {
    ...notification,
    url: publicUrl && (wait ? waitPage(publicUrl, wait.id) : missionPage(publicUrl, missionId)),
  };
}

/** Whether it asks a wait's owners for a decision. The other two about a wait only report one. */
export function isAsking(type: NotificationType): boolean {
  return type === 'wait.opened' || type === 'wait.reminded' || type === 'wait.escalated';
}

/** Whether this person can still decide the wait: they are not barred, and have not approved in person or by a delegate. */
export function isAskedOf(wait: Wait, subject: string): boolean {
  return (
    !isBarred(wait, subject) && !tally(wait).some(({ by, onBehalfOf }) => by === subject || onBehalfOf === subject)
  );
}

type News = Pick<
  Notification,
  'type' | 'text' | 'channel' | 'recipient' | 'status' | 'wait' | 'warning' | 'reassigned'
>;

function newsOf({ started, entry, waits }: NotificationContext): News[] {
  if (!hasTrait(entry, 'announced')) return [];
  const recipient = started.requester.subject;
  if (playsRole(entry, 'wait'))
    return waits.filter((wait) => wait.id === entry.waitId && !isSleep(wait)).map((wait) => waitNews(entry, wait));
  if (entry.kind === 'warning') {
    const { warning } = entry;
    const text = `${describeUse(warning)} Once it is spent, missions are blocked until ${describeTime(warning.resetsAt)}.`;
    return [{ type: 'cap.warning', recipient: onlyPerson(warning.owners), text, warning }];
  }
  // A child that is not detached sends no status or message of its own: its parent's cover it.
  if (started.parent?.leaders.length) return [];
  if (entry.kind === 'message') {
    const { by, reply = '', channel = started.channel } = entry;
    return [{ type: 'message.sent', recipient: by, channel, text: reply }];
  }
  if (entry.kind === 'status') {
    const { status } = entry;
    const awaited = status === 'waiting' || status === 'blocked' ? waits.map(describeTerms) : [];
    const text = [`The mission is ${status}.`, ...awaited].join('\n');
    return [{ type: 'mission.status', recipient, status, text }];
  }
  const { status } = entry satisfies EntryOf<'ended'>;
  const said = outcomeText(entry);
  const unsaid = refsIn(entry.result)
    .slice(0, MAX_FILES)
    .map(describeFile)
    .filter((file) => !said.includes(file));
  const outcome = unsaid.length > 0 ? `${said}\nFiles: ${unsaid.join(', ')}` : said;
  const text = status === 'completed' ? `The mission completed.\n${outcome}` : outcome;
  const ending: News = { type: 'mission.status', recipient, status, text };
  return started.channel === undefined ? [ending] : [ending, { type: 'message.sent', recipient, text: outcome }];
}

function waitNews(entry: Entry, wait: Wait): News {
  const asked = (owners: string[]) => onlyPerson(owners.filter((owner) => isAskedOf(wait, subjectOf(owner) ?? '')));
  const news = { recipient: asked(wait.owners), text: describeTerms(wait), wait };
  switch (entry.kind) {
    case 'wait.reminded':
    case 'wait.decided':
      return { ...news, type: entry.kind };
    case 'wait.escalated':
      return { ...news, type: entry.kind, recipient: asked(entry.added) };
    case 'wait.reassigned':
      return { ...news, type: 'wait.escalated', reassigned: { by: entry.by, reason: entry.reason } };
    case 'wait.settled':
      return { type: entry.kind, recipient: onlyPerson(wait.owners), text: describeSettled(wait), wait };
    default:
      return { ...news, type: 'wait.opened' };
  }
}

function onlyPerson([owner, ...others]: string[]): string | undefined {
  return owner && others.length === 0 ? subjectOf(owner) : undefined;
}

/** Undefined for a role. */
export function subjectOf(principal: string): string | undefined {
  return principal.startsWith('user:') ? principal.slice('user:'.length) : undefined;
}
