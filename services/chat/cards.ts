// One person has one card for a wait. Every delivery shows the wait as it is now, so their order does not matter.
import { clock } from '../../domain/base/clock.ts';
import { fingerprint } from '../../domain/base/json.ts';
import { clip } from '../../domain/base/text.ts';
import { plainCard } from '../../domain/chat/text.ts';
import { isAsking, type Notification } from '../../domain/notifications/notification.ts';
import { type Card, cardOf } from '../../domain/view/card.ts';
import { nameIn } from '../../domain/waits/describe.ts';
import type { Wait } from '../../domain/waits/wait.ts';
import { type NewPost, recordShown } from '../store/queries/chat-posts.ts';
import { readWaits } from '../store/queries/waits.ts';
import { withBars } from '../waits/bars.ts';
import type { Sending } from './route.ts';

type Shown = { wait: Wait; card: Card; askedRevision: number | null };

const MAX_OCCASION = 500;

/** False if there was nothing to show. */
export async function showWait(sending: Sending, notification: Notification, waitId: string): Promise<boolean> {
  const { db, channel, reader, posts, say } = sending;
  const { type, agent, url } = notification;
  async function read(): Promise<Shown | undefined> {
    const [found] = await readWaits(db, [{ id: waitId }]);
    if (!found) return undefined;
    const wait = await withBars(db, found);
    const card = cardOf(wait, { reader, agent, url, now: clock.now() }, channel.platform.limits);
    return { wait, card, askedRevision: card.asks ? wait.revision : null };
  }
  const now = await read();
  if (!now) return false;
  const { wait, card, askedRevision } = now;
  // An agent that awaits a message is only talking.
  if (wait.kind === 'message') return isAsking(type) && card.asks && Boolean(await say(plainCard(card.reason)));

  const post = posts.find((each) => each.cardOf === waitId && !each.failure);
  const occasion = occasionOf(notification, wait);
  const sayCard = () =>
    say({ ...card, terms: [...(occasion ? [occasion] : []), ...card.terms] }, { cardOf: waitId, askedRevision });
  if (!post) {
    // An edit asks again of someone whose card could not be found, too.
    const first = card.asks && (isAsking(type) || wait.revision > 1) && (await sayCard());
    if (first) await refresh(sending, { ...first, shown: fingerprint(card) }, read);
    return Boolean(first);
  }

  const asksAgain = card.asks && (type === 'wait.reminded' || post.askedRevision !== askedRevision);
  if (channel.platform.update) {
    // Changing a message notifies nobody.
    const pointer = plainCard(`${occasion ?? 'This has changed, and needs you again.'}\n${card.title}`, {
      link: card.link,
    });
    const pointed = asksAgain && (await say(pointer));
    return (await refresh(sending, post, read)) || Boolean(pointed);
  }
  if (asksAgain) return Boolean(await sayCard());
  if (card.asks || post.askedRevision === null) return false;
  await recordShown(db, { ...post, askedRevision });
  const knows = wait.decisions.some(({ by, via }) => by === reader.subject && via === channel.name);
  return !knows && Boolean(await say(plainCard(card.note ?? card.title), { minor: true }));
}

/** Writes the card until it shows the wait as it is. Reading again covers a change that another worker showed first. */
async function refresh({ db, channel, signal }: Sending, post: NewPost, read: () => Promise<Shown | undefined>) {
  const { platform } = channel;
  let { shown } = post;
  for (let now = await read(); platform.update && now && fingerprint(now.card) !== shown; now = await read()) {
    await channel.takeTurn(post.place, signal);
    await platform.update(post.place, post.messageId, now.card, signal);
    shown = fingerprint(now.card);
    await recordShown(db, { ...post, shown, askedRevision: now.askedRevision });
  }
  return shown !== post.shown;
}

function occasionOf({ type, reassigned }: Notification, wait: Wait): string | undefined {
  if (reassigned)
    return clip(
      `${nameIn(wait, reassigned.by)} passed this to you: ${reassigned.reason}`.replace(/\s+/g, ' '),
      MAX_OCCASION,
    );
  if (type === 'wait.escalated') return 'This is still open, so it now comes to you too.';
  return type === 'wait.reminded' ? 'Reminder: this is still open.' : undefined;
}
