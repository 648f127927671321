import { sql } from 'kysely';
import type { Place } from '../../../domain/chat/event.ts';
import type { Database } from '../db/database.ts';

/** A person's account on one channel. */
export interface Contact {
  channel: string;
  account: string;
  tenant: string;
  subject: string;
  /** What the directory knew them by. The contact holds only while that still finds them. */
  handle: string;
  /** Their private conversation with the bot. */
  place?: Place;
  heardAt?: number;
  /** The thread of their latest private message. */
  lastThread?: string;
  /** The button that they pressed, whose comment they are about to send. */
  rejecting?: { token: string; until: number };
}

const COLUMNS = sql`channel, account, tenant, subject, handle, place::json, rejecting::json, last_thread as "lastThread",
  (extract(epoch from heard_at) * 1000)::float8 as "heardAt"`;

function withoutNulls(row: Contact): Contact {
  return Object.fromEntries(Object.entries(row).filter(([, value]) => value !== null)) as unknown as Contact;
}

export async function getContact(db: Database, channel: string, account: string): Promise<Contact | undefined> {
  const { rows } = await sql<Contact>`
    select ${COLUMNS} from chat_contacts where channel = ${channel} and account = ${account}`.execute(db);
  return rows.map(withoutNulls)[0];
}

/** These people's contacts, the one last heard from first. */
export async function findContacts(db: Database, tenant: string, subjects: string[]): Promise<Contact[]> {
  const { rows } = await sql<Contact>`
    select ${COLUMNS} from chat_contacts where tenant = ${tenant} and subject = any(${subjects})
    order by heard_at desc nulls last, channel, account`.execute(db);
  return rows.map(withoutNulls);
}

/** Adds to what is known of an account. `lastThread` and `rejecting` are not touched. */
export async function rememberContact(db: Database, contact: Contact): Promise<void> {
  const { channel, account, tenant, subject, handle, place, heardAt } = contact;
  await sql`
    insert into chat_contacts (channel, account, tenant, subject, handle, place, heard_at)
    values (${channel}, ${account}, ${tenant}, ${subject}, ${handle}, ${JSON.stringify(place) ?? null}, ${heardAt ? new Date(heardAt) : null})
    on conflict (channel, account) do update set tenant = excluded.tenant, subject = excluded.subject, handle = excluded.handle,
      place = coalesce(excluded.place, chat_contacts.place), heard_at = greatest(excluded.heard_at, chat_contacts.heard_at)`.execute(
    db,
  );
}

export async function noteConversation(
  db: Database,
  { channel, account, lastThread, rejecting }: Contact,
): Promise<void> {
  await sql`
    update chat_contacts set last_thread = ${lastThread ?? null}, rejecting = ${JSON.stringify(rejecting) ?? null}
    where channel = ${channel} and account = ${account}`.execute(db);
}

/** The platform says that it takes no free text for this account, unless they have written since `sentAt`. */
export async function closeWindow(db: Database, channel: string, account: string, sentAt: Date, windowMs: number) {
  await sql`
    update chat_contacts set heard_at = least(heard_at, now() - ${windowMs}::float8 * interval '1 millisecond')
    where channel = ${channel} and account = ${account} and heard_at <= ${sentAt}`.execute(db);
}

export async function addOrigin(
  db: Database,
  missionId: string,
  { channel, account }: Contact,
  threadId: string,
  place: Place,
) {
  await sql`
    insert into chat_origins (mission_id, channel, account, on_thread, place)
    values (${missionId}, ${channel}, ${account}, ${threadId}, ${JSON.stringify(place)})`.execute(db);
}

/** Whether this account has asked for something on a shared thread. */
export async function hasAskedOn(db: Database, channel: string, account: string, threadId: string): Promise<boolean> {
  const { rows } = await sql`
    select from chat_origins where on_thread = ${threadId} and channel = ${channel} and account = ${account} limit 1`.execute(
    db,
  );
  return rows.length > 0;
}

/** The shared place in which a mission or an ancestor was asked for, if every member may read the mission. */
export async function findPublicPlace(db: Database, channel: string, missionId: string): Promise<Place | undefined> {
  const { rows } = await sql<{ place: Place }>`
    select place::json from missions join chat_origins on mission_id = any(id || ancestors)
    where id = ${missionId} and channel = ${channel} and 'role:member' = any(readers)`.execute(db);
  return rows[0]?.place;
}
