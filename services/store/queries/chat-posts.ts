import { type Expression, sql } from 'kysely';
import type { Place } from '../../../domain/chat/event.ts';
import type { Database } from '../db/database.ts';

/** A message that a delivery has posted. */
export interface Post {
  delivery: string;
  /** Its place among that delivery's messages. */
  part: number;
  missionId: string;
  channel: string;
  subject: string;
  place: Place;
  messageId: string;
  /** A hash of its content. */
  shown: string;
  /** The wait that it shows. */
  cardOf: string | null;
  /** The revision that it asks its reader to decide, if it still asks anything. */
  askedRevision: number | null;
  /** Only its beginning could be sent. */
  abridged: boolean;
  /** Why the platform did not deliver it after all. */
  failure: string | null;
  postedAt: Date;
}
export type NewPost = Omit<Post, 'failure' | 'postedAt'>;

async function findPosts(db: Database, fitting: Expression<unknown>): Promise<Post[]> {
  const { rows } = await sql<Post>`
    select delivery, part, mission_id as "missionId", channel, subject, place::json, message_id as "messageId", shown,
      card_of as "cardOf", asked_revision as "askedRevision", abridged, failure::json, posted_at as "postedAt"
    from chat_posts where ${fitting} order by position desc limit 1000`.execute(db);
  return rows;
}

/** What one person has been sent about a mission on a channel, newest first. */
export function postsTo(db: Database, channel: string, subject: string, missionId: string): Promise<Post[]> {
  return findPosts(db, sql`mission_id = ${missionId} and channel = ${channel} and subject = ${subject}`);
}

export async function findPost(db: Database, channel: string, conversation: string, messageId: string) {
  const posts = await findPosts(db, sql`channel = ${channel} and message_id = ${messageId}`);
  return posts.find(({ place }) => place.conversation === conversation);
}

export function abridgedPosts(db: Database, channel: string, subject: string): Promise<Post[]> {
  return findPosts(db, sql`abridged and channel = ${channel} and subject = ${subject}`);
}

/** Who has a card for a wait, or is about to be sent one, with the name of its delivery's route. */
export async function findCardHolders(db: Database, missionId: string, waitId: string, prefix: string) {
  const { rows } = await sql<{ route: string; recipient: string }>`
    select ${prefix} || channel as route, 'user:' || subject as recipient from chat_posts
    where mission_id = ${missionId} and card_of = ${waitId} and failure is null
    union
    select route, recipient from deliveries join entries using (mission_id, seq)
    where mission_id = ${missionId} and wait_id = ${waitId} and status = 'pending' and starts_with(route, ${prefix})`.execute(
    db,
  );
  return rows;
}

export async function addPost(db: Database, post: NewPost): Promise<void> {
  const { delivery, part, missionId, channel, subject, place, messageId, shown, cardOf, askedRevision, abridged } =
    post;
  await sql`
    insert into chat_posts (delivery, part, mission_id, channel, subject, place, message_id, shown, card_of, asked_revision, abridged)
    select ${delivery}, ${part}, id, ${channel}, ${subject}, ${JSON.stringify(place)}, ${messageId}, ${shown}, ${cardOf},
      ${askedRevision}, ${abridged}
    from missions where id = ${missionId} for key share
    on conflict do nothing`.execute(db);
}

export async function recordShown(db: Database, { delivery, part, shown, askedRevision }: NewPost): Promise<void> {
  await sql`
    update chat_posts set shown = ${shown}, asked_revision = ${askedRevision} where delivery = ${delivery} and part = ${part}`.execute(
    db,
  );
}

export async function recordFailure(db: Database, { delivery, part }: Post, failure: string): Promise<void> {
  await sql`update chat_posts set failure = ${JSON.stringify(failure)} where delivery = ${delivery} and part = ${part}`.execute(
    db,
  );
}

export async function removePost(db: Database, { delivery, part }: Post): Promise<void> {
  await sql`delete from chat_posts where delivery = ${delivery} and part = ${part}`.execute(db);
}
