// What a channel says apart from cards: a reply, what a request waits for, its outcome, and a cap's warning.
import { clock } from '../../domain/base/clock.ts';
import { fingerprint } from '../../domain/base/json.ts';
import { clip, visible } from '../../domain/base/text.ts';
import type { Place } from '../../domain/chat/event.ts';
import { plainCard, split } from '../../domain/chat/text.ts';
import { describeFile } from '../../domain/files/file.ts';
import type { Notification } from '../../domain/notifications/notification.ts';
import { describeStanding, heading } from '../../domain/threads/auto-reply.ts';
import type { Card } from '../../domain/view/card.ts';
import { type Ending, endingOf } from '../../domain/view/ending.ts';
import { mayDecide } from '../../domain/waits/eligibility.ts';
import { isSleep } from '../../domain/waits/wait.ts';
import { readEntry } from '../store/ledger/read.ts';
import { findPublicPlace } from '../store/queries/chat-contacts.ts';
import { readCandidates } from '../store/queries/message-candidates.ts';
import { hasWaited } from '../store/queries/waits.ts';
import type { Sending } from './route.ts';

/** A longer text is cut, and the rest is in the portal. */
const MAX_PARTS = 4;
const MAX_LISTED = 5;
const MAX_LINE = 150;

/** False if there was nothing to say. */
export async function tellNews(sending: Sending, { type, missionId, seq, text, url }: Notification): Promise<boolean> {
  const { db, channel, reader, posts, say } = sending;
  const link = url ? { label: 'Open', url } : undefined;
  if (type !== 'mission.status') return sayAll(sending, text, type === 'cap.warning' ? { link } : {});

  const [entry, [mission]] = [await readEntry(db, missionId, seq), await readCandidates(db, reader, [missionId])];
  if (!mission) return false;
  if (entry?.kind === 'ended') {
    const ending = endingOf(entry);
    const about = (await hasWaited(db, missionId)) ? heading(mission) : [];
    const place = await findPublicPlace(db, channel.name, missionId);
    return sayAll(sending, [...about, ending.text].join('\n'), { terms: listOf(ending), link }, place);
  }

  // They get a card for each wait of their own.
  const waits = mission.waits.filter((wait) => !isSleep(wait) && !mayDecide(wait, reader));
  if (mission.ended || waits.length === 0) return false;
  const standing = describeStanding({ ...mission, waits }, { sender: reader, now: clock.now() });
  const card = plainCard(clip([...heading(mission), standing].join('\n'), channel.platform.limits.chars));
  return !posts.some(({ shown }) => shown === fingerprint(card)) && Boolean(await say(card, { minor: true }));
}

async function sayAll(
  { channel, say }: Sending,
  text: string,
  last: Partial<Pick<Card, 'terms' | 'link'>>,
  place?: Place,
) {
  const all = split(visible(text), channel.platform.limits.chars);
  const parts = all.slice(0, MAX_PARTS);
  const terms = [
    ...(all.length > MAX_PARTS ? ['This is only the beginning. The portal has all of it.'] : []),
    ...(last.terms ?? []),
  ];
  for (const [index, part] of parts.entries()) {
    const post = await say(plainCard(part, index === parts.length - 1 ? { ...last, terms } : {}), { place });
    // The rest follows when they next write.
    if (post?.abridged) break;
  }
  return true;
}

function listOf({ text, sources, files }: Ending): string[] {
  const titles = [...new Set(sources.map(({ title }) => title))].slice(0, MAX_LISTED);
  const unsaid = files.map(describeFile).filter((file) => !text.includes(file));
  const lines = [
    ...titles.map((title) => `Source: ${title}`),
    ...unsaid.slice(0, MAX_LISTED - 1).map((file) => `File: ${file}`),
  ];
  return lines.map((line) => clip(visible(line).replace(/\s+/g, ' '), MAX_LINE));
}
