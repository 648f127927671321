// WhatsApp's Cloud API on loopback: the token, its limits, its signed webhooks, and a window that fails a message late.
import { createHmac, randomUUID } from 'node:crypto';
import { demand, fits, press, startStandIn } from './stand-in.js';

export const DAY_MS = 86_400_000;
const NUMBER = '100000000000001';
const APP = {
  phoneNumberId: NUMBER,
  accessToken: 'fictional-access-token',
  appSecret: 'fictional-app-secret',
  verifyToken: 'fictional-word',
};
export const TEMPLATE = { name: 'godwit_update', language: 'en' };
/** The words of the approved template around its variable. */
const TEMPLATE_WORDS = 100;

/** Throws if WhatsApp would refuse the message. */
export function readWhatsAppMessage({ type, text, interactive, template }) {
  if (type === 'text') {
    demand(fits(text.body, 4096) && text.preview_url === false, 'text');
    return { said: text.body, buttons: [] };
  }
  if (type === 'template') {
    const [{ text: said }, ...others] = template.components[0].parameters;
    demand(
      template.name === TEMPLATE.name && template.language.code === TEMPLATE.language && others.length === 0,
      'template',
    );
    demand(fits(said, 1024 - TEMPLATE_WORDS) && !/[\n\t]| {5}/.test(said), 'variable');
    return { said, buttons: [], isTemplate: true };
  }
  const buttons = interactive.action.buttons.map(({ reply }) => ({ label: reply.title, token: reply.id }));
  demand(fits(interactive.body.text, 1024) && buttons.length <= 3, 'interactive');
  demand(
    buttons.every(({ label, token }) => fits(label, 20) && fits(token, 256)),
    'button',
  );
  return { said: interactive.body.text, buttons };
}

export async function startWhatsApp() {
  /** When each number last wrote, and the address that its webhooks went to. */
  const heard = new Map();
  const webhook = (value, number = NUMBER) => ({
    object: 'whatsapp_business_account',
    entry: [
      {
        id: '2',
        changes: [
          {
            field: 'messages',
            value: { messaging_product: 'whatsapp', metadata: { phone_number_id: number }, ...value },
          },
        ],
      },
    ],
  });

  const whatsApp = await startStandIn(({ url, headers, body }) => {
    if (headers.authorization !== `Bearer ${APP.accessToken}`)
      return { status: 401, body: { error: { code: 190, message: 'Invalid token' } } };
    if (url.pathname === `/v23.0/${NUMBER}`) return { body: { display_phone_number: '+1 555 000 1111' } };
    if (url.pathname === '/v23.0/media-1') return { body: { url: `${whatsApp.url}/download` } };
    if (url.pathname === '/download') return { body: 'The file.' };
    demand(url.pathname === `/v23.0/${NUMBER}/messages`, 'no such path');
    const raw = JSON.parse(body);
    const refusal = whatsApp.refusals.get(raw.to)?.shift();
    if (refusal) return refusal;
    const message = { id: `wamid.${randomUUID()}`, to: raw.to, raw, ...readWhatsAppMessage(raw) };
    whatsApp.sent.push(raw);
    const last = heard.get(raw.to);
    if (message.isTemplate || Date.now() - last?.at < DAY_MS) whatsApp.messages.push(message);
    else if (last) void whatsApp.send(last.url, whatsApp.failure(message, 131047));
    else throw new Error('free text to someone who has never written');
    return { body: { messages: [{ id: message.id }] } };
  });

  const from = (number, { at = Date.now(), to, ...message }) =>
    webhook(
      {
        messages: [{ from: number, id: `wamid.${randomUUID()}`, timestamp: String(Math.floor(at / 1000)), ...message }],
      },
      to,
    );
  return Object.assign(whatsApp, {
    heard,
    /** Everything that it accepted, delivered or not. */
    sent: [],
    settings: { ...APP, template: TEMPLATE, apiUrl: `${whatsApp.url}/v23.0` },

    from,
    message: (number, body, more) => from(number, { type: 'text', text: { body }, ...more }),
    action: (number, card, title, more) =>
      from(number, {
        type: 'interactive',
        interactive: { type: 'button_reply', button_reply: { id: press(card, title), title } },
        ...more,
      }),
    failure: ({ id, to }, code) =>
      webhook({
        statuses: [
          { id, status: 'failed', timestamp: '1', recipient_id: to, errors: [{ code, title: 'Not delivered' }] },
        ],
      }),

    /** Posts a webhook to Godwit, signed as Meta signs it. */
    send(url, sent, { secret = APP.appSecret } = {}) {
      for (const { from: number, timestamp } of sent.entry[0].changes[0].value.messages ?? [])
        heard.set(number, { url, at: Math.max(timestamp * 1000, heard.get(number)?.at ?? 0) });
      const body = JSON.stringify(sent);
      const signature = `sha256=${createHmac('sha256', secret).update(body).digest('hex')}`;
      return fetch(url, {
        method: 'POST',
        headers: { 'content-type': 'application/json', 'x-hub-signature-256': signature },
        body,
      });
    },
  });
}
