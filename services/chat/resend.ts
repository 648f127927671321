// A delivery that the platform accepted is opened again if it fails later, or if more of it can now be sent.
import type { LateFailure } from '../../domain/chat/event.ts';
import type { Database } from '../store/db/database.ts';
import { closeWindow } from '../store/queries/chat-contacts.ts';
import { abridgedPosts, findPost, recordFailure, removePost } from '../store/queries/chat-posts.ts';
import type { Handled } from '../store/queues/chat-events.ts';
import { reopenDelivery } from '../store/queues/deliveries.ts';
import type { Channel } from './channel.ts';

/** A failure can arrive before its worker has recorded the message, so it is looked for this many times more. */
const LOOKS = 2;
const PASSING_MS = 30_000;

export async function takeLateFailure(
  tx: Database,
  channel: Channel,
  failure: LateFailure,
  looked: number,
): Promise<Handled> {
  const { account, messageId, error, cause } = failure;
  const post = await findPost(tx, channel.name, account, messageId);
  const attempts =
    post && (await reopenDelivery(tx, post.delivery, { error, inMs: cause === 'passing' ? PASSING_MS : 0 }));
  if (!post || attempts === undefined) {
    if (looked < LOOKS) throw new Error('The message that failed is not recorded yet.');
    return { outcome: 'failed', error: `A reply was not delivered. ${error}` };
  }
  if (cause === 'window') await closeWindow(tx, channel.name, account, post.postedAt, channel.platform.window?.ms ?? 0);
  // The worker finds a recorded failure, and hands the delivery over. Without the post, it sends it again.
  if (cause === 'lasting' || attempts >= channel.settings.retry.attempts) await recordFailure(tx, post, error);
  else await removePost(tx, post);
  return { outcome: 'noted', subject: post.subject, missionId: post.missionId, error };
}

/** The person has written, so what went out cut short as a template can now be sent whole. False if there is none. */
export async function resendAbridged(tx: Database, { name, platform }: Channel, subject: string): Promise<boolean> {
  let found = false;
  for (const post of platform.window ? await abridgedPosts(tx, name, subject) : []) {
    if ((await reopenDelivery(tx, post.delivery)) === undefined) continue;
    await removePost(tx, post);
    found = true;
  }
  return found;
}
