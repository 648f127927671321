// Turns a chat event into one of the ordinary commands, as the person whom the directory knows its sender to be.
import { clock } from '../../domain/base/clock.ts';
import { toMs } from '../../domain/base/duration.ts';
import { fingerprint } from '../../domain/base/json.ts';
import { Problem } from '../../domain/base/problem.ts';
import { clip } from '../../domain/base/text.ts';
import type { ChatEvent, ChatMessage, Deed } from '../../domain/chat/event.ts';
import type { FileRef, FileSettings } from '../../domain/files/file.ts';
import type { SignedIn } from '../../domain/identity/identity.ts';
import type { Channels } from '../../domain/threads/thread.ts';
import { identifySender } from '../identity/identify.ts';
import { attempt } from '../missions/inbound.ts';
import { type Database, transaction } from '../store/db/database.ts';
import {
  addOrigin,
  type Contact,
  findPublicPlace,
  getContact,
  hasAskedOn,
  noteConversation,
  rememberContact,
} from '../store/queries/chat-contacts.ts';
import { findPost } from '../store/queries/chat-posts.ts';
import { countRecent, type Handled, lockUnhandled, recordHandled } from '../store/queues/chat-events.ts';
import { readReceipt } from '../threads/receipt.ts';
import { receiveMessage } from '../threads/receive.ts';
import { storeAttachments } from './attachments.ts';
import type { Channel } from './channel.ts';
import { findSender } from './people.ts';
import { takePress } from './press.ts';
import { resendAbridged, takeLateFailure } from './resend.ts';

export interface Intake {
  db: Database;
  channels: Channels;
  files: FileSettings;
  /** Wakes the outbox relay. */
  committed(): void;
}

/** `said` is what came of a press, for a platform that shows that at once. */
export type Result = Handled & { said?: string };

/** An event's context, inside the transaction that records its outcome. */
export interface Acting {
  tx: Database;
  channel: Channel;
  sender: SignedIn;
  /** As it was before this event. */
  contact: Contact;
}

/** A private message within this time of the last one goes on with its thread, so the agent knows what was said. */
const SAME_CONVERSATION_MS = toMs('30m');
/** In an hour, so that another bot's automatic answers end. */
const STRANGER_NOTICES = 5;
const MAX_REPLY = 6000;
const UNREADABLE = 'I can read only text, documents and pictures.';

/** Undefined if another process has handled the event. `signal` gives one that fires after a time. */
export async function handleEvent(
  intake: Intake,
  channel: Channel,
  { id, event, attempts }: { id: string; event: ChatEvent; attempts: number },
  signal: (ms: number) => AbortSignal,
): Promise<Result | undefined> {
  const { db } = intake;
  const { tenant, timeout } = channel.settings;
  const record = (work: (tx: Database) => Promise<Result>) =>
    transaction(db, async (tx) => {
      if (!(await lockUnhandled(tx, id))) return undefined;
      const result = await work(tx);
      await recordHandled(tx, id, result);
      return result;
    });
  if (event.kind === 'failure') return record((tx) => takeLateFailure(tx, channel, event, attempts));

  const isTalk = event.kind === 'message' && event.overheard;
  if (isTalk && !(await hasAskedOn(db, channel.name, event.account, threadIdOf(channel, event) ?? '')))
    return record(async () => ({ outcome: 'ignored' }));
  const found = await findSender(db, channel, event, signal(toMs(timeout)));
  if (!found) return record((tx) => turnAway(tx, channel, event));
  const { caller: sender } = await identifySender(db, { tenant, subject: channel.name, roles: [] }, found.subject);
  const files =
    event.kind === 'message' ? await storeAttachments(intake, channel, sender, event.attachments, signal) : [];

  return record(async (tx) => {
    const known = await getContact(tx, channel.name, event.account);
    const contact = {
      ...(known?.subject === found.subject && known),
      channel: channel.name,
      account: event.account,
      tenant,
      ...found,
    };
    const heardAt = Math.min(event.at ?? Infinity, clock.now());
    await rememberContact(tx, { ...contact, heardAt, place: event.shared ? undefined : event.place });
    await resendAbridged(tx, channel, sender.subject);
    const taken = await attempt(tx, async (): Promise<Result> => {
      if (files instanceof Problem) throw files;
      return act({ tx, channel, sender, contact }, intake.channels, event, files);
    });
    if ('reply' in taken) return { subject: sender.subject, ...taken.reply };
    const { code, message } = taken.refusal;
    const said = clip(message, MAX_REPLY);
    return { outcome: 'refused', subject: sender.subject, error: code, said, replies: [{ text: said }] };
  });
}

/** Everyone on a shared thread has the same thread here, and sees only their own missions on it. */
export function threadIdOf({ name }: Channel, { thread }: ChatMessage): string | undefined {
  return thread && `${name}-${fingerprint(thread)}`;
}

async function turnAway(tx: Database, { name, settings }: Channel, event: Deed & { kind: string }): Promise<Result> {
  const alias = event.handles[0] ?? `${settings.platform}:${event.account}`;
  const said = `I cannot find you in the directory, so I can do nothing for you. An administrator can give you the alias ${alias}.`;
  const { strangers } = await countRecent(tx, name, event.account, STRANGER_NOTICES + 1);
  const tells = event.kind !== 'contact' && strangers < STRANGER_NOTICES;
  return {
    outcome: 'stranger',
    error: `Nobody has the alias ${alias}.`,
    said,
    replies: tells ? [{ text: said, place: event.place }] : [],
  };
}

async function act(
  acting: Acting,
  channels: Channels,
  event: Exclude<ChatEvent, { kind: 'failure' }>,
  files: FileRef[],
) {
  const { tx, contact } = acting;
  if (event.kind === 'contact') return { outcome: 'noted' } satisfies Result;
  const { rejecting } = contact;
  if (rejecting) await noteConversation(tx, { ...contact, rejecting: undefined });
  if (event.kind === 'press') return takePress(acting, event);
  const isComment = rejecting && rejecting.until > clock.now() && files.length === 0 && event.text.trim();
  return isComment
    ? takePress(acting, { token: rejecting.token, comment: event.text })
    : takeMessage(acting, channels, event, files);
}

async function takeMessage(acting: Acting, channels: Channels, event: ChatMessage, files: FileRef[]): Promise<Result> {
  const { tx, channel, sender, contact } = acting;
  const { shared, place } = event;
  const text = event.text.trim() || files.map(({ name }) => name).join(', ');
  if (!text) throw new Problem('invalid', shared ? 'Write your request after my name.' : UNREADABLE);

  const threadId = threadIdOf(channel, event) ?? (await threadRepliedTo(tx, channel, event));
  const isRecent = !shared && clock.now() - (contact.heardAt ?? 0) < SAME_CONVERSATION_MS;
  const message = { text, files: files.length > 0 ? files : undefined, threadId, channel: channel.name };
  const receipt = await receiveMessage(tx, sender, message, {
    channels,
    recentThread: isRecent ? contact.lastThread : undefined,
  });
  const { outcome, missionId, reply, threadId: placedOn } = await readReceipt(tx, sender, receipt);
  if (!shared)
    await noteConversation(tx, { ...contact, lastThread: placedOn ?? contact.lastThread, rejecting: undefined });

  // The reply to a delivered message is in the ledger, and so goes out as a delivery.
  const replies: Handled['replies'] = reply && outcome !== 'delivered' ? [{ text: clip(reply, MAX_REPLY) }] : [];
  if (shared && outcome === 'started' && missionId && placedOn)
    await addOrigin(tx, missionId, contact, placedOn, place);
  const isPublic = outcome === 'started' && missionId && shared && (await findPublicPlace(tx, channel.name, missionId));
  if (shared && !isPublic && !event.overheard)
    replies.unshift({ text: 'I will answer you in a direct message.', place });
  return { outcome, missionId: missionId ?? undefined, replies };
}

async function threadRepliedTo(tx: Database, { name }: Channel, { replyTo, place }: ChatMessage) {
  const post = replyTo && (await findPost(tx, name, place.conversation, replyTo));
  if (!post) return undefined;
  const mission = tx.selectFrom('missions').select('thread_id').where('id', '=', post.missionId);
  return (await mission.executeTakeFirst())?.thread_id;
}
