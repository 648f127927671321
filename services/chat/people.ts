// Who an account belongs to, and on which account a person is reached. The directory decides both, at each use.
import type { Deed, Place } from '../../domain/chat/event.ts';
import type { Person } from '../../domain/knowledge/directory.ts';
import { Directory } from '../intsvc/index.ts';
import { Refusal } from '../notifications/route.ts';
import type { Database } from '../store/db/database.ts';
import { type Contact, findContacts, rememberContact } from '../store/queries/chat-contacts.ts';
import type { Channel } from './channel.ts';

/** As a handle, it names the directory's `phone` and not an alias. */
const PHONE = 'tel:+';

export type Reached = Contact & { place: Place };

/** The platform is asked for the sender's mail address only if the directory does not know their id. */
export async function findSender(db: Database, { settings, platform }: Channel, deed: Deed, signal: AbortSignal) {
  async function first(handles: string[]) {
    for (const handle of handles) {
      const person = await findByHandle(db, settings.tenant, handle);
      if (person) return { subject: person.id, handle };
    }
    return undefined;
  }
  return (await first(deed.handles)) ?? first((await platform.addressesOf?.(deed, signal)) ?? []);
}

function findByHandle(db: Database, tenant: string, handle: string): Promise<Person | undefined> {
  const directory = new Directory(db);
  return handle.startsWith(PHONE)
    ? directory.findByPhone(tenant, handle.slice(PHONE.length))
    : directory.findPerson(tenant, handle);
}

/** The channels that may reach a person, best first: where they last wrote, where they have an alias, then any other. */
export function channelsOf(person: Person, contacts: Contact[], channels: Channel[]): Channel[] {
  const known = contacts.flatMap(({ channel, subject }) =>
    subject === person.id ? channels.filter(({ name }) => name === channel) : [],
  );
  const aliased = channels.filter((channel) => aliasOf(person, channel));
  return [...new Set([...known, ...aliased, ...channels.filter(({ platform }) => platform.handleOf?.(person))])];
}

function aliasOf({ aliases }: Person, { settings }: Channel): string | undefined {
  return aliases.find((alias) => alias.toLowerCase().startsWith(`${settings.platform}:`));
}

/** The person's private conversation on this channel. Throws a `Refusal` if they have no account there. */
export async function reach(db: Database, channel: Channel, person: Person, signal: AbortSignal): Promise<Reached> {
  const { tenant } = channel.settings;
  for (const contact of await findContacts(db, tenant, [person.id])) {
    const isTheirs =
      contact.channel === channel.name && (await findByHandle(db, tenant, contact.handle))?.id === person.id;
    if (isTheirs) return opened(db, channel, contact, signal);
  }
  const alias = aliasOf(person, channel);
  const handle = alias ?? channel.platform.handleOf?.(person);
  const account = alias
    ? alias.replace(/^\w+:\s*\+?/, '')
    : handle && (await channel.platform.findAccount?.(handle, signal));
  if (!handle || !account)
    throw new Refusal(`The directory has no ${channel.settings.platform}: alias for ${person.id}.`);
  return opened(db, channel, { channel: channel.name, account, tenant, subject: person.id, handle }, signal);
}

export async function opened(
  db: Database,
  { platform }: Channel,
  contact: Contact,
  signal: AbortSignal,
): Promise<Reached> {
  if (contact.place) return { ...contact, place: contact.place };
  const reached = { ...contact, place: await platform.open(contact.account, signal) };
  await rememberContact(db, reached);
  return reached;
}
