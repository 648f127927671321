import { hasEnded } from '../../domain/mission/mission.ts';
import { chatRouteName, type Delivery, MAIL_ROUTE } from '../../domain/notifications/delivery.ts';
import { isAsking, type Notification, subjectOf } from '../../domain/notifications/notification.ts';
import type { Channel } from '../chat/channel.ts';
import { channelsOf } from '../chat/people.ts';
import { Directory } from '../intsvc/index.ts';
import type { Database } from '../store/db/database.ts';
import { readEntry } from '../store/ledger/read.ts';
import { findContacts } from '../store/queries/chat-contacts.ts';
import { findCardHolders } from '../store/queries/chat-posts.ts';
import { hasWaited } from '../store/queries/waits.ts';
import { addDeliveries, routesTried } from '../store/queues/deliveries.ts';
import { audienceOf } from './audience.ts';
import type { MailSettings } from './mail.ts';
import type { Addressee } from './route.ts';

/** Chooses one route for each person: their chat channel, or else mail. */
export class PersonalRoutes {
  readonly #db: Database;
  readonly #chats: Channel[];
  readonly #mail: MailSettings | undefined;

  constructor(db: Database, chats: Channel[], mail?: MailSettings) {
    this.#db = db;
    this.#chats = chats;
    this.#mail = mail;
  }

  async addressees(notification: Notification): Promise<Addressee[]> {
    const { tenant, missionId, status, wait } = notification;
    const chats = this.#chats.filter(({ settings }) => settings.tenant === tenant);
    if (chats.length === 0 && !this.#isMailed(notification)) return [];
    // A card stays where it is, and is changed there.
    const holders =
      wait && chats.length > 0 ? await findCardHolders(this.#db, missionId, wait.id, chatRouteName('')) : [];
    const held = new Set(holders.map(({ recipient }) => recipient));
    const others = (await audienceOf(this.#db, notification)).filter((recipient) => !held.has(recipient));
    const isNews = !status || hasEnded(status) || status === 'waiting' || status === 'blocked';
    const chosen = Array.from(await this.#routesOf(notification, others), ([recipient, [route]]) =>
      route && (isNews || route === MAIL_ROUTE) ? [{ route, recipient }] : [],
    );
    return [...holders, ...chosen.flat()];
  }

  /** Adds a delivery on the recipient's next route, and names that. Mail is the last. */
  async handOver(notification: Notification, delivery: Delivery): Promise<string | undefined> {
    const { route: failed, recipient } = delivery;
    if (!recipient || failed === MAIL_ROUTE || (notification.wait && !isAsking(notification.type))) return undefined;
    const tried = [failed, ...(await routesTried(this.#db, delivery))];
    const route = (await this.#routesOf(notification, [recipient]))
      .get(recipient)
      ?.find((each) => !tried.includes(each));
    if (route) await addDeliveries(this.#db, notification, [{ route, recipient }]);
    return route;
  }

  /** Each recipient's routes, best first. */
  async #routesOf(notification: Notification, recipients: string[]): Promise<Map<string, string[]>> {
    if (recipients.length === 0) return new Map();
    const { tenant, wait, recipient: requester = '' } = notification;
    const { origin, others } = await this.#chatsFor(notification);
    const subjects = others.length > 0 ? recipients.flatMap((recipient) => subjectOf(recipient) ?? []) : [];
    const people = subjects.length > 0 ? await new Directory(this.#db).peopleById(tenant, subjects) : [];
    const contacts = subjects.length > 0 ? await findContacts(this.#db, tenant, subjects) : [];
    const ranked = new Map(people.map((person) => [`user:${person.id}`, channelsOf(person, contacts, others)]));
    const mail = this.#isMailed(notification) ? [MAIL_ROUTE] : [];

    return new Map(
      recipients.map((recipient) => {
        const asked = origin && recipient === `user:${wait ? wait.requester : requester}` ? [origin] : [];
        const chats = [...new Set([...asked, ...(ranked.get(recipient) ?? [])])];
        // With no way to reach an owner, a delivery is still made, so that it visibly fails.
        const last = wait && chats.length + mail.length === 0 ? others.slice(0, 1) : [];
        return [recipient, [...[...chats, ...last].map(({ name }) => chatRouteName(name)), ...mail]];
      }),
    );
  }

  /** The channel that the request or message came from, and those that may carry this notification otherwise. */
  async #chatsFor({ type, tenant, channel, missionId, seq, warning }: Notification) {
    const chats = this.#chats.filter(({ settings }) => settings.tenant === tenant);
    const origin = warning ? undefined : chats.find(({ name }) => name === channel);
    if (type === 'message.sent') {
      // A reply goes only where its message came from. A mission's end has this type too, but chat takes that as a status.
      const entry = origin && (await readEntry(this.#db, missionId, seq));
      const isReply = entry?.kind === 'message' && entry.channel === channel;
      return { origin: isReply ? origin : undefined, others: [] };
    }
    // Someone who asked elsewhere, and got their answer without a wait, has seen it there.
    const seen = type === 'mission.status' && chats.length > 0 && !origin && !(await hasWaited(this.#db, missionId));
    return { origin, others: seen ? [] : chats.filter(({ settings }) => settings.notify) };
  }

  #isMailed({ type, tenant, status }: Notification): boolean {
    const mail = this.#mail;
    if (!mail || (mail.tenant ?? tenant) !== tenant) return false;
    return status ? mail.statuses.includes(status) : type === 'cap.warning' || isAsking(type);
  }
}
