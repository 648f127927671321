// Teams on loopback: Entra's token endpoint, the Bot Connector's keys and conversations, and its signed activities.
import { randomUUID } from 'node:crypto';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { demand, nodesOf, press, startStandIn } from './stand-in.js';

export const TENANT = '7e57e57e-0000-4000-8000-000000000001';
const APP = {
  appId: '7e57e57e-0000-4000-8000-000000000002',
  clientSecret: 'fictional-client-secret',
  tenantId: TENANT,
};
const ISSUER = 'https://api.botframework.com';
const BOT = { id: `28:${APP.appId}`, name: 'Godwit' };

/** Throws if Teams would refuse the activity, or parse anything in it. */
export function readTeamsActivity(activity) {
  demand(JSON.stringify(activity).length * 2 <= 40_000, 'MessageSizeTooBig');
  const [{ contentType, content }] = activity.attachments;
  demand(activity.type === 'message' && !activity.text && !activity.entities?.length, 'it has text or mentions');
  demand(
    contentType === 'application/vnd.microsoft.card.adaptive' && content.version === '1.5',
    'not a card of version 1.5',
  );
  const of = (wanted) => nodesOf(content).filter(({ type }) => type === wanted);
  demand(of('TextBlock').length + of('FactSet').length === 0, 'an element takes Markdown');
  const said = of('TextRun')
    .map(({ text }) => text)
    .join('\n');
  demand(!/\{\{(DATE|TIME)\(/.test(said), 'a text is expanded');
  const actions = of('ActionSet').flatMap((set) => set.actions);
  demand(
    actions.length <= 6 && of('Action.Execute').every(({ fallback }) => fallback.type === 'Action.Submit'),
    'actions',
  );
  return { said, buttons: of('Action.Execute').map(({ title, data }) => ({ label: title, token: data.token })) };
}

/** A user is their Entra object id. */
export const chatOf = (user) => `a:${user}`;

export async function startTeams() {
  const pairs = { good: await generateKeyPair('RS256'), skype: await generateKeyPair('RS256') };
  const keys = await Promise.all(
    Object.entries(pairs).map(async ([kid, { publicKey }]) => ({
      ...{ kid, ...(await exportJWK(publicKey)) },
      endorsements: kid === 'good' ? ['msteams'] : ['skype'],
    })),
  );
  /** By object id: `{ email, tenantId }`. Only these have installed the app. */
  const members = new Map();
  const token = randomUUID();

  const teams = await startStandIn(({ method, url, headers, body }) => {
    if (url.pathname === '/keys') return { body: { keys } };
    if (url.pathname === `/login/${TENANT}/oauth2/v2.0/token`) {
      const form = Object.fromEntries(new URLSearchParams(body));
      demand(form.grant_type === 'client_credentials' && form.scope === `${ISSUER}/.default`, 'wrong grant');
      const isRight = form.client_id === APP.appId && form.client_secret === APP.clientSecret;
      return isRight
        ? { body: { access_token: token, expires_in: 3600 } }
        : { status: 401, body: { error: 'invalid_client' } };
    }
    demand(headers.authorization === `Bearer ${token}`, 'wrong token');
    const [to, part, id] = url.pathname
      .replace('/emea/v3/conversations', '')
      .split('/')
      .slice(1)
      .map(decodeURIComponent);
    if (part === 'members') return { body: { id, tenantId: TENANT, ...members.get(id.replace('29:', '')) } };
    const sent = JSON.parse(body);
    if (!to) {
      demand(sent.tenantId === TENANT, 'no tenant');
      const user = sent.members[0].id.replace('29:', '');
      return members.has(user)
        ? { status: 201, body: { id: chatOf(user) } }
        : { status: 403, body: { error: { code: 'ForbiddenOperationException' } } };
    }
    const read = { raw: sent, ...readTeamsActivity(sent) };
    if (method === 'PUT') {
      const message = teams.to(to).find((each) => each.id === id);
      Object.assign(message, read, { edits: message.edits + 1 });
      return { body: { id } };
    }
    const refusal = teams.refusals.get(to)?.shift();
    if (refusal) return refusal;
    const message = { id: randomUUID(), to, at: Date.now(), edits: 0, ...read };
    teams.messages.push(message);
    return { status: 201, body: { id: message.id } };
  });

  const serviceUrl = `${teams.url}/emea/`;
  const activity = (user, more) => ({
    ...{ id: randomUUID(), channelId: 'msteams', serviceUrl, recipient: BOT },
    from: { id: `29:${user}`, aadObjectId: user },
    conversation: { id: chatOf(user), conversationType: 'personal', tenantId: TENANT },
    ...more,
  });
  return Object.assign(teams, {
    members,
    bot: BOT,
    settings: { ...APP, serviceUrl, loginUrl: `${teams.url}/login`, keysUrl: `${teams.url}/keys` },

    activity,
    message: (user, text, more) => activity(user, { type: 'message', text, ...more }),
    action(user, card, label, { comment, ...more } = {}) {
      const action = { type: 'Action.Execute', verb: 'press', data: { token: press(card, label), comment } };
      return activity(user, {
        type: 'invoke',
        name: 'adaptiveCard/action',
        value: { action, trigger: 'manual' },
        ...more,
      });
    },

    /** Posts an activity to Godwit, with a token of the Bot Connector. */
    async send(url, sent, { kid = 'good', key = kid, at = Date.now(), ...claims } = {}) {
      const now = Math.floor(at / 1000);
      const jwt = new SignJWT({
        iss: ISSUER,
        aud: APP.appId,
        serviceurl: serviceUrl,
        nbf: now,
        exp: now + 3600,
        ...claims,
      });
      const signed = await jwt.setProtectedHeader({ alg: 'RS256', kid }).sign(pairs[key].privateKey);
      const headers = { 'content-type': 'application/json', authorization: `Bearer ${signed}` };
      return fetch(url, { method: 'POST', headers, body: JSON.stringify(sent) });
    },
  });
}
