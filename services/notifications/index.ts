import { toMs } from '../../domain/base/duration.ts';
import type { Channel } from '../chat/channel.ts';
import { chatRoute } from '../chat/route.ts';
import type { Log } from '../log.ts';
import { Loop } from '../loop.ts';
import { type OutboxHandler, startDiscarding, startRelay } from '../outbox-relay.ts';
import type { Database } from '../store/db/database.ts';
import { addDeliveries, failUnrouted, pruneDeliveries } from '../store/queues/deliveries.ts';
import { readNotifications } from './context.ts';
import { announceDelegation } from './delegates.ts';
import { type MailSettings, mailRoute } from './mail.ts';
import { PersonalRoutes } from './personal.ts';
import type { DeliveryRoute } from './route.ts';
import { startSender } from './sender.ts';
import { isWanted, type WebhookSettings, webhookName, webhookRoute } from './webhook.ts';

const TIDY_INTERVAL_MS = toMs('10m');
const DELEGATES_POLL_MS = 1000;
const KEEP_DONE_MS = toMs('7d');
const KEEP_FAILED_MS = toMs('30d');
/** During a rollout, only some workers know a route. */
const UNROUTED_GRACE_MS = toMs('10m');

/** Starts a worker's delivery of notifications: to webhooks, and to people by chat or mail. */
export function startNotifications(
  db: Database,
  log: Log,
  { webhooks, mail, chats }: { webhooks: WebhookSettings[]; mail?: MailSettings; chats: Channel[] },
  env: Record<string, string | undefined>,
  publicUrl: () => string | undefined,
): { stop(): Promise<void> } {
  const personal = new PersonalRoutes(db, chats, mail);
  const toPeople = [...chats.map((channel) => chatRoute(db, channel)), ...(mail ? [mailRoute(db, mail)] : [])];
  const routes = [...webhooks.map((webhook) => webhookRoute(webhook, env)), ...toPeople];
  const handOver = personal.handOver.bind(personal);
  const senders = routes.map((route) => startSender(db, log, route, { publicUrl, handOver }));
  const nudge = () => {
    for (const sender of senders) sender.nudge();
  };
  const running = [
    routes.length > 0 ? startRelay(db, log, fanOut(db, webhooks, personal, nudge)) : startDiscarding(db, log, 'notify'),
    new Loop('tidying deliveries', TIDY_INTERVAL_MS, log, () => tidy(db, routes)),
    ...(toPeople.length > 0
      ? [new Loop('telling delegates', DELEGATES_POLL_MS, log, () => announceDelegation(db, personal))]
      : []),
    ...senders,
  ];
  return { stop: async () => void (await Promise.all(running.map((each) => each.stop()))) };
}

/** Expands each outbox message into its deliveries. Touches only the database. */
function fanOut(
  db: Database,
  webhooks: WebhookSettings[],
  personal: PersonalRoutes,
  relayed: () => void,
): OutboxHandler {
  return {
    topic: 'notify',
    leaseMs: 5000,
    retryInMs: ({ attempts }) => Math.min(1000 * attempts, 60_000),
    relayed,
    async deliver({ missionId, seq }) {
      for (const notification of await readNotifications(db, missionId, seq)) {
        const wanting = webhooks.filter((webhook) => isWanted(webhook, notification));
        const hooks = wanting.map((webhook) => ({ route: webhookName(webhook), recipient: '' }));
        await addDeliveries(db, notification, [...hooks, ...(await personal.addressees(notification))]);
      }
    },
  };
}

async function tidy(db: Database, routes: DeliveryRoute[]): Promise<boolean> {
  const names = routes.map(({ name }) => name);
  await failUnrouted(db, names, UNROUTED_GRACE_MS);
  return (
    (await pruneDeliveries(db, ['delivered', 'skipped'], KEEP_DONE_MS)) ||
    pruneDeliveries(db, ['failed'], KEEP_FAILED_MS)
  );
}
