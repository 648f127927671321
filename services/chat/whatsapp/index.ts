// Meta has no maintained SDK for Node.js, so this calls the Cloud API directly.
import { z } from 'zod';
import { clock } from '../../../domain/base/clock.ts';
import { toMs } from '../../../domain/base/duration.ts';
import { RetryableError } from '../../../domain/base/failure.ts';
import { parseJson } from '../../../domain/base/json.ts';
import { Problem } from '../../../domain/base/problem.ts';
import type { WhatsAppSettings } from '../../../domain/chat/settings.ts';
import { whyUnverified } from '../../../domain/triggers/signature.ts';
import { retryAfterMs } from '../../http.ts';
import { Refusal } from '../../notifications/route.ts';
import { readText, send } from '../../tools/exchange.ts';
import { downloadFrom, jsonOf, statusError } from '../http.ts';
import { type Platform, WindowClosed } from '../platform.ts';
import { toMessages, toTemplate } from './messages.ts';
import { causeOf, describeError, GraphError, readWebhook } from './webhook.ts';

const MAX_REPLY_BYTES = 100_000;
/** Five minutes short of 24 hours, since a message that arrives just too late fails only afterwards. */
const WINDOW_MS = toMs('24h') - toMs('5m');
const MEDIA_HOSTS = /\.(?:fbsbx\.com|whatsapp\.net|facebook\.com)$/;

const Sent = z.object({ messages: z.tuple([z.object({ id: z.string() })]) });

export function whatsAppPlatform(settings: WhatsAppSettings): Platform {
  const { phoneNumberId, accessToken, appSecret, verifyToken, template, apiUrl } = settings;

  async function call<Reply>(
    path: string,
    schema: z.ZodType<Reply>,
    signal: AbortSignal,
    body?: object,
  ): Promise<Reply> {
    const headers = { authorization: `Bearer ${accessToken}`, 'content-type': 'application/json' };
    const response = await send(`${apiUrl}/${path}`, {
      method: body ? 'POST' : 'GET',
      headers,
      body: JSON.stringify(body),
      signal,
    });
    const reply = parseJson((await readText(response, MAX_REPLY_BYTES)).text);
    const { data } = schema.safeParse(reply);
    if (response.ok && data) return data;
    const { error } = z.object({ error: GraphError }).safeParse(reply).data ?? {};
    const [message, pauseMs] = [
      `WhatsApp answered ${response.status}. ${error ? describeError(error) : ''}`.trim(),
      retryAfterMs(response.headers),
    ];
    // Its rate limits come with the status 400.
    if (error && causeOf(error) === 'passing') throw new RetryableError(message, { retryAfterMs: pauseMs });
    throw error && causeOf(error) === 'window'
      ? new WindowClosed(message)
      : statusError(response.status, message, pauseMs);
  }

  async function sendTo(to: string, message: object, signal: AbortSignal): Promise<string> {
    const body = { messaging_product: 'whatsapp', recipient_type: 'individual', to, ...message };
    return (await call(`${phoneNumberId}/messages`, Sent, signal, body)).messages[0].id;
  }

  return {
    limits: { chars: 2000, buttons: 3, labelChars: 20 },
    pace: { burst: 20, intervalMs: 6000 },
    secrets: [accessToken, appSecret, verifyToken],

    async read(request) {
      const why = whyUnverified({ scheme: 'github', secret: [appSecret] }, request, clock.now());
      if (why) throw new Problem('unauthenticated', why);
      return { events: readWebhook(jsonOf(request.body), phoneNumberId, clock.now()) };
    },
    challenge({ 'hub.mode': mode, 'hub.verify_token': token, 'hub.challenge': challenge = '' }) {
      const verify = { scheme: 'bearer' as const, secret: [verifyToken], header: 'token' };
      const why = whyUnverified(verify, { headers: { token }, body: new Uint8Array() }, clock.now());
      if (why || mode !== 'subscribe')
        throw new Problem('unauthenticated', "hub.verify_token is not the channel's verifyToken.");
      return challenge;
    },

    async download({ source }, signal) {
      const { url } = await call(encodeURIComponent(source), z.object({ url: z.string() }), signal);
      return downloadFrom(url, [MEDIA_HOSTS, apiUrl], accessToken, signal);
    },

    open: async (account) => ({ conversation: account }),
    async post({ conversation }, card, signal) {
      let id = '';
      for (const message of toMessages(card)) id = await sendTo(conversation, message, signal);
      return id;
    },
    window: {
      ms: WINDOW_MS,
      async post({ conversation }, card, signal) {
        if (!template) throw new Refusal('The person has not written for 24 hours, and the channel has no template.');
        const { message, abridged } = toTemplate(card, template);
        return { messageId: await sendTo(conversation, message, signal), abridged };
      },
    },

    async check(signal) {
      const { display_phone_number: number } = await call(
        phoneNumberId,
        z.object({ display_phone_number: z.string() }),
        signal,
      );
      return `The access token may use the number ${number}.`;
    },
  };
}
