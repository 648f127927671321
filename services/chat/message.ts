import { clock } from '../../domain/base/clock.ts';
import { toMs } from '../../domain/base/duration.ts';
import { fingerprint } from '../../domain/base/json.ts';
import { Problem } from '../../domain/base/problem.ts';
import { clip } from '../../domain/base/text.ts';
import type { ChatMessage } from '../../domain/chat/event.ts';
import type { FileRef } from '../../domain/files/file.ts';
import type { Channels } from '../../domain/threads/thread.ts';
import type { Database } from '../store/db/database.ts';
import { addOrigin, findPublicPlace, noteConversation } from '../store/queries/chat-contacts.ts';
import { findPost } from '../store/queries/chat-posts.ts';
import type { ChatReply } from '../store/queues/chat-events.ts';
import { readReceipt } from '../threads/receipt.ts';
import { receiveMessage } from '../threads/receive.ts';
import type { Channel } from './channel.ts';
import type { Acting, Result } from './handle.ts';

export const MAX_REPLY = 6000;
/** A private message within this time of the last one goes on with its thread, so the agent knows what was said. */
const SAME_CONVERSATION_MS = toMs('30m');
const UNREADABLE = 'I can read only text, documents and pictures.';

/** Everyone on a shared thread has the same thread here, and sees only their own missions on it. */
export function threadIdOf({ name }: Channel, { thread }: ChatMessage): string | undefined {
  return thread && `${name}-${fingerprint(thread)}`;
}

/** The ordinary message command, on the thread that the platform's conversation stands for. */
export async function takeMessage(
  acting: Acting,
  channels: Channels,
  event: ChatMessage,
  files: FileRef[],
): Promise<Result> {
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
  const replies: ChatReply[] = reply && outcome !== 'delivered' ? [{ text: clip(reply, MAX_REPLY) }] : [];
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
