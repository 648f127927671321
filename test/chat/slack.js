// Slack on loopback: its Web API with the token and Block Kit's limits checked, its signed requests, and Socket Mode.
import { createHmac, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { WebSocketServer } from 'ws';
import { demand, fits, nodesOf, press, startStandIn } from './stand-in.js';

export const [TEAM, BOT] = ['T0KESTREL', 'U0GODWIT1'];
const SECRETS = { botToken: 'xoxb-fictional-token', signingSecret: 'fictional-signing-secret' };
const APP_TOKEN = 'xapp-fictional-token';

/** Throws if Slack would refuse the message, or parse anything in it. */
export function readSlackMessage({ text, blocks, parse, link_names: linkNames }) {
  demand(fits(text, 4000) && !/[<>]/.test(text) && parse === 'none' && String(linkNames) === 'false', 'text is parsed');
  demand(blocks.length <= 50, 'too many blocks');
  const nodes = nodesOf(blocks);
  const of = (wanted) => nodes.filter(({ type }) => type === wanted);
  demand(['mrkdwn', 'markdown', 'link', 'user', 'broadcast'].flatMap(of).length === 0, 'a block is parsed');
  for (const { text: header } of of('header')) demand(fits(header.text, 150), 'header');
  for (const { elements } of of('context')) demand(elements.length <= 10, 'context');
  for (const { elements } of of('actions')) {
    demand(
      elements.length <= 25 && new Set(elements.map((each) => each.action_id)).size === elements.length,
      'actions',
    );
  }
  for (const { text: label, value = '-' } of of('button')) demand(fits(label.text, 75) && fits(value, 2000), 'button');
  const texts = nodes.filter(({ type }) => type === 'text' || type === 'plain_text').map((node) => node.text);
  demand(
    texts.every((each) => fits(each, 3000)),
    'a text is empty or too long',
  );
  const buttons = of('button').filter(({ value }) => value);
  return {
    said: texts.join('\n'),
    buttons: buttons.map(({ text: label, value }) => ({ label: label.text, token: value })),
  };
}

export const dmOf = (user) => `D${user}`;

export async function startSlack() {
  /** By id: `{ email, team }`. */
  const users = new Map();
  let clock = 0;
  const nextTs = () => `1767000000.${String(++clock).padStart(6, '0')}`;
  const ok = (body) => ({ body: { ok: true, ...body } });
  const refuse = (error) => ({ body: { ok: false, error } });
  const read = (form) => ({ raw: form, ...readSlackMessage({ ...form, blocks: JSON.parse(form.blocks) }) });

  const methods = {
    'auth.test': () => ok({ team_id: TEAM, team: 'Kestrel', user_id: BOT }),
    'users.info': ({ user }) =>
      ok({ user: { id: user, team_id: users.get(user)?.team ?? TEAM, profile: users.get(user) ?? {} } }),
    'users.lookupByEmail'({ email }) {
      const [id] = [...users].find(([, user]) => user.email === email && !user.team) ?? [];
      return id ? ok({ user: { id } }) : refuse('users_not_found');
    },
    'conversations.open': ({ users: user }) => ok({ channel: { id: dmOf(user) } }),
    'chat.postMessage'(form) {
      const refusal = slack.refusals.get(form.channel)?.shift();
      if (refusal) return refusal;
      demand(form.unfurl_links === 'false', 'links unfurl');
      const message = {
        id: nextTs(),
        to: form.channel,
        thread: form.thread_ts,
        at: Date.now(),
        edits: 0,
        ...read(form),
      };
      slack.messages.push(message);
      return ok({ channel: message.to, ts: message.id });
    },
    'chat.update'(form) {
      const message = slack.to(form.channel).find(({ id }) => id === form.ts);
      return message
        ? Object.assign(message, read(form), { edits: message.edits + 1 }) && ok()
        : refuse('message_not_found');
    },
  };

  const slack = await startStandIn(({ url, headers, body }) => {
    const method = url.pathname.replace('/api/', '');
    const token = method === 'apps.connections.open' ? APP_TOKEN : SECRETS.botToken;
    if (headers.authorization !== `Bearer ${token}`) return refuse('invalid_auth');
    if (method === 'apps.connections.open') return ok({ url: slack.url.replace('http', 'ws') });
    if (url.pathname.startsWith('/files/')) return { headers: { 'content-type': 'text/plain' }, body: 'The file.' };
    return methods[method](Object.fromEntries(new URLSearchParams(body)));
  });
  const sockets = new WebSocketServer({ server: slack.server });
  sockets.on('connection', (socket) => socket.send(JSON.stringify({ type: 'hello' })));

  return Object.assign(slack, {
    users,
    sockets,
    settings: { ...SECRETS, apiUrl: `${slack.url}/api` },
    socketSettings: { botToken: SECRETS.botToken, appToken: APP_TOKEN, apiUrl: `${slack.url}/api` },

    message: (user, text, more = {}, team = TEAM) => ({
      ...{ type: 'event_callback', team_id: team, event_id: randomUUID() },
      event: { type: 'message', user, text, ts: nextTs(), channel: dmOf(user), ...more },
    }),
    action: (user, card, label, { comment, team = TEAM } = {}) => ({
      ...{ type: 'block_actions', team: { id: team }, user: { id: user }, channel: { id: dmOf(user) } },
      actions: [{ type: 'button', value: press(card, label), action_ts: nextTs() }],
      state: { values: { comment: { comment: { type: 'plain_text_input', value: comment ?? null } } } },
    }),

    /** Posts a payload to Godwit, signed as Slack signs it. */
    send(url, payload, { secret = SECRETS.signingSecret, at = Date.now() } = {}) {
      const isForm = payload.type === 'block_actions';
      const body = isForm
        ? new URLSearchParams({ payload: JSON.stringify(payload) }).toString()
        : JSON.stringify(payload);
      const timestamp = Math.floor(at / 1000);
      const headers = {
        'content-type': isForm ? 'application/x-www-form-urlencoded' : 'application/json',
        'x-slack-request-timestamp': timestamp,
        'x-slack-signature': `v0=${createHmac('sha256', secret).update(`v0:${timestamp}:${body}`).digest('hex')}`,
      };
      return fetch(url, { method: 'POST', headers, body });
    },

    /** Sends a payload over a socket, and resolves with its acknowledgement. */
    async push(payload) {
      const [socket] = sockets.clients.size > 0 ? sockets.clients : await once(sockets, 'connection');
      const envelope = { envelope_id: randomUUID(), type: payload.event ? 'events_api' : 'interactive', payload };
      socket.send(JSON.stringify(envelope));
      const [ack] = await once(socket, 'message');
      demand(JSON.parse(ack).envelope_id === envelope.envelope_id, 'another envelope was acknowledged');
    },
  });
}
