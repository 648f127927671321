// Turns a chat event into one of the ordinary commands, as the person whom the directory knows its sender to be.
import { clock } from '../../domain/base/clock.ts';
import { toMs } from '../../domain/base/duration.ts';
import { Problem } from '../../domain/base/problem.ts';
import { clip } from '../../domain/base/text.ts';
import type { ChatEvent, ChatMessage, ChatPress, Deed } from '../../domain/chat/event.ts';
import type { FileRef, FileSettings } from '../../domain/files/file.ts';
import type { SignedIn } from '../../domain/identity/identity.ts';
import type { Channels } from '../../domain/threads/thread.ts';
import { identifySender } from '../identity/identify.ts';
import { attempt } from '../missions/inbound.ts';
import { type Database, transaction } from '../store/db/database.ts';
import {
  type Contact,
  getContact,
  hasAskedOn,
  noteConversation,
  rememberContact,
} from '../store/queries/chat-contacts.ts';
import { countRecent, type Handled, lockUnhandled, recordHandled } from '../store/queues/chat-events.ts';
import { storeAttachments } from './attachments.ts';
import type { Channel } from './channel.ts';
import { MAX_REPLY, takeMessage, threadIdOf } from './message.ts';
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

/** In an hour, so that another bot's automatic answers end. */
const STRANGER_NOTICES = 5;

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
    const resent = await resendAbridged(tx, channel, sender.subject);
    if (event.kind === 'contact') {
      const replies = event.asksMore && !resent ? [{ text: 'There is nothing more to show.' }] : [];
      return { outcome: 'noted', subject: sender.subject, replies };
    }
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

async function act(acting: Acting, channels: Channels, event: ChatMessage | ChatPress, files: FileRef[]) {
  const { tx, contact } = acting;
  const { rejecting } = contact;
  if (rejecting) await noteConversation(tx, { ...contact, rejecting: undefined });
  if (event.kind === 'press') return takePress(acting, event);
  const isComment = rejecting && rejecting.until > clock.now() && files.length === 0 && event.text.trim();
  return isComment
    ? takePress(acting, { token: rejecting.token, comment: event.text })
    : takeMessage(acting, channels, event, files);
}
