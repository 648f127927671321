import { Webhook } from 'standardwebhooks';
import { clock } from '../../domain/base/clock.ts';
import { RetryableError } from '../../domain/base/failure.ts';
import { fingerprint } from '../../domain/base/json.ts';
import type { Notification, NotificationType } from '../../domain/notifications/notification.ts';
import { retryAfterMs } from '../http.ts';
import { redactor } from '../secrets.ts';
import { redactorFor, withoutUserInfo } from '../tools/credentials.ts';
import { errorOf, send } from '../tools/exchange.ts';
import { type DeliveryRoute, Refusal, type RouteSettings } from './route.ts';

export interface WebhookSettings extends RouteSettings {
  name?: string;
  url: string;
  secret: string;
  types?: NotificationType[];
}

const SECRET_PREFIX = 'whsec_';
const GONE = 410;

/** Many servers refuse a body above 1 MB, and would then never hear of the wait. */
const MAX_BODY_BYTES = 500_000;

export function webhookRoute(settings: WebhookSettings, env: Record<string, string | undefined>): DeliveryRoute {
  const { url, headers } = withoutUserInfo({ url: settings.url, headers: {} });
  const signers = signersOf(settings.secret);
  const { pathname, search } = new URL(url);
  const [own, credentials] = [redactor([settings.secret, pathname, search]), redactorFor(settings, env)];
  const redact = (text: string) => credentials(own(text));
  return {
    name: webhookName(settings),
    settings,
    concurrency: 16,
    redact,
    async send(notification, { id }, signal) {
      const [body, now] = [bodyOf(id, notification), new Date(clock.now())];
      const response = await send(url, {
        method: 'POST',
        headers: {
          ...headers,
          'content-type': 'application/json',
          'webhook-id': id,
          'webhook-timestamp': String(Math.floor(now.getTime() / 1000)),
          'webhook-signature': signers.map((signer) => signer.sign(id, now, body)).join(' '),
        },
        body,
        signal,
      });
      if (!response.ok) {
        const { message } = await errorOf(response, redact);
        if (response.status === GONE) throw new Refusal(message);
        throw new RetryableError(message, { retryAfterMs: retryAfterMs(response.headers) });
      }
      await response.body?.cancel().catch(() => {});
      return 'delivered';
    },
  };
}

/** `wait.decided` goes only to a webhook that names it, since an older receiver may take it for a new request. */
export function isWanted({ types, tenant }: WebhookSettings, { type, tenant: its }: Notification): boolean {
  return (tenant ?? its) === its && (types ? types.includes(type) : type !== 'wait.decided');
}

/** A path or a query may be a credential, so the default name shows only the host. */
export function webhookName({ name, url, tenant }: Pick<WebhookSettings, 'name' | 'url' | 'tenant'>): string {
  const { host, pathname, search } = new URL(url);
  return name ?? `${host}#${fingerprint([pathname, search, tenant ?? null]).slice(0, 8)}`;
}

/**
 * Standard Webhooks libraries read a secret as base64, with or without `whsec_`. A secret without the prefix may be
 * meant as plain text, so it signs both ways. An empty list means that the secret is unusable.
 */
export function signersOf(secret: string): Webhook[] {
  const asText = secret.startsWith(SECRET_PREFIX) ? [] : [new Webhook(Buffer.from(secret), { format: 'raw' })];
  try {
    return [new Webhook(secret), ...asText];
  } catch {
    return asText;
  }
}

function bodyOf(id: string, { type, ...notification }: Notification): string {
  const whole = JSON.stringify({ type, id, ...notification });
  if (!notification.wait || Buffer.byteLength(whole) <= MAX_BODY_BYTES) return whole;
  const { data: _data, schema: _schema, reason: _reason, originalInput: _original, ...shorter } = notification.wait;
  const { call, decisions, pendingEdit: _pendingEdit, ...rest } = shorter;
  const wait = {
    ...rest,
    call: call && { tool: call.tool },
    decisions: decisions.map(({ input: _input, asked: _asked, value: _value, ...decision }) => decision),
  };
  return JSON.stringify({ type, id, ...notification, wait, abridged: true });
}
