import { toMs } from '../../domain/base/duration.ts';
import { isError, messageOf } from '../../domain/base/failure.ts';
import { clip } from '../../domain/base/text.ts';
import type { Delivery } from '../../domain/notifications/delivery.ts';
import { linked, type Notification } from '../../domain/notifications/notification.ts';
import { backoffMs } from '../../domain/tools/retry.ts';
import type { Log } from '../log.ts';
import { Loop } from '../loop.ts';
import type { Database } from '../store/db/database.ts';
import { type DeliveryAttempt, leaseDeliveries, recordAttempt, releaseDelivery } from '../store/queues/deliveries.ts';
import { readNotifications } from './context.ts';
import { type DeliveryRoute, Refusal } from './route.ts';

const POLL_MS = 500;
/** Lease time beyond the route's timeout, for reading the ledger and recording the attempt. */
const LEASE_MARGIN_MS = 3000;
/** How long a stopping worker waits for attempts in flight. An aborted one may reach its receiver twice. */
const STOP_GRACE_MS = 2000;
const MAX_RETRY_AFTER_MS = toMs('1d');
const MAX_ERROR_CHARS = 1000;

interface Sending {
  publicUrl(): string | undefined;
  /** Gives a failed delivery to its recipient's next route, and names that. */
  handOver(notification: Notification, delivery: Delivery): Promise<string | undefined>;
}

/** Sends the deliveries of one route. Each route has its own loop, so that a dead receiver delays no other. */
export function startSender(db: Database, log: Log, route: DeliveryRoute, { publicUrl, handOver }: Sending) {
  const { retry, timeout } = route.settings;
  const inFlight = new Map<Promise<void>, AbortController>();

  const loop = new Loop(`delivering to ${route.name}`, POLL_MS, log, async () => {
    const room = route.concurrency - inFlight.size;
    if (room === 0) return;
    for (const delivery of await leaseDeliveries(db, route.name, room, toMs(timeout) + LEASE_MARGIN_MS)) {
      const controller = new AbortController();
      const trying: Promise<void> = deliver(delivery, controller)
        .catch((err) => log.warn({ err, delivery: delivery.id }, 'a try was not recorded, and will be repeated'))
        .finally(() => {
          inFlight.delete(trying);
          loop.nudge();
        });
      inFlight.set(trying, controller);
    }
  });

  return {
    nudge: () => loop.nudge(),
    async stop() {
      await loop.stop();
      const timer = setTimeout(() => {
        for (const controller of inFlight.values()) controller.abort('stopping');
      }, STOP_GRACE_MS);
      await Promise.all(inFlight.keys());
      clearTimeout(timer);
    },
  };

  async function deliver(delivery: Delivery, controller: AbortController): Promise<void> {
    const { id, missionId, seq, type } = delivery;
    const notification = (await readNotifications(db, missionId, seq)).find((each) => each.type === type);
    if (!notification) return recordAttempt(db, id, { status: 'skipped' });

    const timer = setTimeout(() => controller.abort(), toMs(timeout));
    const attempt = await route.send(linked(notification, publicUrl()), delivery, controller.signal).then(
      (status): DeliveryAttempt => ({ status }),
      (error) => afterFailure(delivery, controller.signal.aborted ? new Error(`No answer came in ${timeout}.`) : error),
    );
    clearTimeout(timer);
    if (attempt.error && controller.signal.reason === 'stopping') return releaseDelivery(db, id);
    const next = attempt.status === 'failed' && (await handOver(notification, delivery));
    if (next)
      return recordAttempt(db, id, { status: 'skipped', error: `${attempt.error} It went by ${next} instead.` });
    await recordAttempt(db, id, attempt);
    if (attempt.status === 'failed') log.warn({ delivery: id, missionId, route: route.name }, 'a delivery has failed');
  }

  function afterFailure({ attempts }: Delivery, thrown: unknown): DeliveryAttempt {
    const error = clip(route.redact(messageOf(thrown)), MAX_ERROR_CHARS);
    if (thrown instanceof Refusal || attempts + 1 >= retry.attempts) return { status: 'failed', error };
    const askedMs = Math.min((isError(thrown, 'RetryableError') && thrown.retryAfterMs) || 0, MAX_RETRY_AFTER_MS);
    return { status: 'pending', error, retryInMs: Math.max(backoffMs(retry, attempts + 1), askedMs) };
  }
}
