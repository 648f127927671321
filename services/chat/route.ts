import { fingerprint } from '../../domain/base/json.ts';
import type { Place } from '../../domain/chat/event.ts';
import type { Caller } from '../../domain/identity/identity.ts';
import { chatRouteName, type Delivery } from '../../domain/notifications/delivery.ts';
import { type Notification, subjectOf } from '../../domain/notifications/notification.ts';
import type { Card } from '../../domain/view/card.ts';
import type { Decider } from '../../domain/waits/delegation.ts';
import { identifySender } from '../identity/identify.ts';
import { Directory } from '../intsvc/index.ts';
import { type DeliveryRoute, Refusal } from '../notifications/route.ts';
import type { Database } from '../store/db/database.ts';
import { addPost, type NewPost, type Post, postsTo, removePost } from '../store/queries/chat-posts.ts';
import { withDelegators } from '../store/queries/delegators.ts';
import { showWait } from './cards.ts';
import type { Channel } from './channel.ts';
import { tellNews } from './news.ts';
import { reach } from './people.ts';
import { WindowClosed } from './platform.ts';

/** One attempt at a delivery to one person. */
export interface Sending {
  db: Database;
  channel: Channel;
  reader: Caller & Decider;
  signal: AbortSignal;
  /** What they have been sent about this mission before, newest first. */
  posts: Post[];
  /** Posts the delivery's next message, unless an earlier attempt has. Undefined if it was left out. */
  say(card: Card, options?: SayOptions): Promise<NewPost | undefined>;
}

interface SayOptions extends Partial<Pick<Post, 'cardOf' | 'askedRevision'>> {
  /** Default: their private conversation. */
  place?: Place;
  /** It is not worth a template. */
  minor?: boolean;
}

export function chatRoute(db: Database, channel: Channel): DeliveryRoute {
  return {
    name: chatRouteName(channel.name),
    settings: channel.settings,
    concurrency: 8,
    redact: channel.redact,
    async send(notification, delivery, signal) {
      const sending = await begin(db, channel, notification, delivery, signal);
      const sent = await (notification.wait
        ? showWait(sending, notification, notification.wait.id)
        : tellNews(sending, notification));
      return sent ? 'delivered' : 'skipped';
    },
  };
}

async function begin(
  db: Database,
  channel: Channel,
  about: Notification,
  delivery: Delivery,
  signal: AbortSignal,
): Promise<Sending> {
  const { tenant, missionId } = about;
  const { id, recipient = '' } = delivery;
  const person = await new Directory(db).findPerson(tenant, subjectOf(recipient) ?? '');
  if (!person) throw new Refusal(`The directory has nobody with ${recipient}.`);
  const { caller } = await identifySender(db, { tenant, subject: channel.name, roles: [] }, person.id);
  const posts = await postsTo(db, channel.name, person.id, missionId);
  const own = posts.filter((post) => post.delivery === id);
  const failed = own.find(({ failure }) => failure);
  if (failed) {
    await removePost(db, failed);
    throw new Refusal(failed.failure ?? '');
  }

  let next = 0;
  const say: Sending['say'] = async (card, { minor, cardOf = null, askedRevision = null, place: shared } = {}) => {
    const part = next++;
    const earlier = own.find((post) => post.part === part);
    if (earlier) return earlier;
    const { place, heardAt } = shared
      ? { place: shared, heardAt: undefined }
      : await reach(db, channel, person, signal);
    const sent = await transmit(channel, place, card, { isOpen: channel.isOpenSince(heardAt), minor }, signal);
    if (!sent) return undefined;
    const post = {
      delivery: id,
      part,
      missionId,
      channel: channel.name,
      subject: caller.subject,
      place,
      cardOf,
      askedRevision,
    };
    const recorded = { ...post, ...sent, shown: fingerprint(card) };
    await addPost(db, recorded);
    return recorded;
  };
  return { db, channel, reader: await withDelegators(db, caller), signal, posts, say };
}

async function transmit(
  channel: Channel,
  place: Place,
  card: Card,
  how: { isOpen: boolean; minor?: boolean },
  signal: AbortSignal,
) {
  const { window } = channel.platform;
  try {
    if (how.isOpen) return { messageId: await channel.post(place, card, signal), abridged: false };
  } catch (error) {
    if (!(error instanceof WindowClosed)) throw error;
  }
  if (how.minor || !window) return undefined;
  await channel.takeTurn(place, signal);
  return window.post(place, card, signal);
}
