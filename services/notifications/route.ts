import type { Delivery } from '../../domain/notifications/delivery.ts';
import type { Notification } from '../../domain/notifications/notification.ts';
import type { Retry } from '../../domain/tools/retry.ts';

export interface RouteSettings {
  /** Only this tenant's notifications take the route. */
  tenant?: string;
  retry: Retry;
  timeout: string;
}

/** A way to deliver: one webhook, one chat channel, or the mail server. */
export interface DeliveryRoute {
  name: string;
  settings: RouteSettings;
  /** The most attempts in flight in one worker. */
  concurrency: number;
  /** A failure is retried, unless it is a `Refusal`. */
  send(notification: Notification, delivery: Delivery, signal: AbortSignal): Promise<'delivered' | 'skipped'>;
  /** Takes the route's secrets out of an error. */
  redact(text: string): string;
}

/** A delivery that is to be made. */
export interface Addressee {
  route: string;
  /** Empty for a webhook. */
  recipient: string;
}

/** A permanent failure: a retry cannot succeed until someone intervenes. */
export class Refusal extends Error {}
