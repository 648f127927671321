import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { addSample } from '../../cli/sample.ts';
import { plainCard } from '../../domain/chat/text.ts';
import { toTemplate, toMessage as toWhatsApp } from '../../services/chat/whatsapp/messages.ts';
import { inPackage } from '../../services/package.ts';
import { dmOf, startSlack } from '../chat/slack.js';
import { chatOf, startTeams } from '../chat/teams.js';
import { DAY_MS, startWhatsApp, TEMPLATE } from '../chat/whatsapp.js';
import { deliveriesOf } from '../notifications/support.js';
import { officeFor } from '../processes/support.js';
import { signedIn } from '../sign-in/support.js';
import { validatorOf } from '../support/openapi.js';
import { sharedData } from '../support/shared-data.js';
import { stackFor } from '../support/stack.js';

const [MEI, TUNDE, ANIKA] = ['447700900123', '7e57e57e-0000-4000-8000-00000000000a', 'U0ANIKA001'];
const sent = [];

test('a transfer is asked for on WhatsApp, outlives every process, is approved in Teams and Slack, and is made once', async (context) => {
  const [slack, teams, whatsApp, office] = await Promise.all([
    startSlack(),
    startTeams(),
    startWhatsApp(),
    officeFor(context),
  ]);
  context.onTestFinished(() => [slack, teams, whatsApp].forEach((server) => void server.close()));
  const channels = {
    default: { agent: 'desk' },
    slack: { agent: 'desk', slack: slack.settings },
    teams: { agent: 'desk', teams: teams.settings },
    whatsapp: { agent: 'desk', whatsapp: whatsApp.settings },
  };
  const stack = await stackFor(context, {
    config: { modules: [inPackage('examples/processes/index.ts')], channels },
    worker: false,
  });
  // The test's own API only sets the scene and looks on. Without the channels, it handles no chat event.
  await stack.api.stop();
  Object.assign(stack, await stack.startApi({ config: {} }).then(({ url, client }) => ({ url, client })));
  const start = () =>
    Promise.all(['api', 'worker'].map((command) => stack.spawn(command, { KESTREL_OFFICE_URL: office.url })));
  let [[api, worker]] = await Promise.all([start(), addSample(stack.client)]);
  const urlOf = (channel) => `${api.url}/v1/channels/${channel}`;

  // The directory has Mei's number. Tunde installs the Teams app, and Slack knows Anika by her address.
  await stack.client.directory.import(`id,name,aliases\nkestrel-mei,Mei Tanabe,whatsapp:+${MEI}\n`);
  const emailOf = async (id) => (await stack.client.directory.get(id)).email;
  teams.members.set(TUNDE, { userPrincipalName: await emailOf('kestrel-tunde') });
  slack.users.set(ANIKA, { email: await emailOf('kestrel-anika') });
  await teams.send(urlOf('teams'), teams.activity(TUNDE, { type: 'installationUpdate', action: 'add' }));

  const request = whatsApp.message(MEI, 'Hi, could you transfer me to Rotterdam, please?');
  await whatsApp.send(urlOf('whatsapp'), request);
  const release = { ...(await teams.told(chatOf(TUNDE), /May Mei Tanabe leave Leeds Depot for Rotterdam/)) };
  await whatsApp.told(MEI, /Waiting for approval of release by Tunde/);
  const [mission] = (await stack.client.missions.list({ agent: 'site-transfer' })).items;
  await Promise.all([mission, { id: mission.parentId }].map((each) => deliveriesOf(stack, each)));

  await Promise.all([api.kill(), worker.kill()]);
  [api, worker] = await start();
  await whatsApp.send(urlOf('whatsapp'), request);
  const portal = await signedIn(api, { key: (await stack.as('kestrel-mei')).key });
  const news = await portal.post(api, '/v1/messages', { text: 'any news?', channel: 'portal' });
  expect(await news.json()).toMatchObject({ missionId: mission.id, reply: expect.stringContaining('Tunde Akinyemi') });

  await portal.post(api, '/v1/messages', { text: 'Any news?', threadId: mission.threadId });
  expect((await deliveriesOf(stack, mission)).filter(({ type }) => type === 'message.sent')).toEqual([]);

  // A day goes by, for WhatsApp and for Godwit.
  whatsApp.heard.get(MEI).at -= DAY_MS;
  await stack.sql("update chat_contacts set heard_at = heard_at - interval '1 day'");
  const before = whatsApp.sent.length;
  await teams.send(urlOf('teams'), teams.action(TUNDE, release, 'Approve'));
  const acceptance = { ...(await slack.told(dmOf(ANIKA), /Will Rotterdam Head Office take Mei Tanabe/)) };
  await Promise.all([0, 1].map(() => slack.send(urlOf('slack'), slack.action(ANIKA, acceptance, 'Approve'))));

  const outcome = await whatsApp.told(MEI, /Mei Tanabe transfers to Rotterdam Head Office/);
  await Promise.all([
    slack.told(dmOf(ANIKA), /Nothing was changed: acceptance was approved by Anika/),
    deliveriesOf(stack, mission),
  ]);
  expect(whatsApp.sent.slice(before)).toEqual([{ ...outcome.raw, type: 'template' }]);
  expect(await office.get('/transfers')).toMatchObject([{ employee: 'kestrel-mei', to: 'kestrel-rotterdam' }]);
  expect((await stack.client.missions.list({ agent: 'site-transfer' })).items).toHaveLength(1);
  expect(await stack.ledger(mission, 'wait.decided')).toMatchObject([
    { by: 'kestrel-tunde', via: 'teams' },
    { by: 'kestrel-anika', via: 'slack' },
  ]);
  const cardsIn = ({ messages }) => messages.filter(({ said }) => /Asked by Mei/.test(said));
  expect([teams, slack].map(cardsIn)).toMatchObject([
    [{ id: release.id, buttons: [], said: expect.stringContaining('release was approved by Tunde') }],
    [{ id: acceptance.id, buttons: [], said: expect.stringContaining('acceptance was approved by Anika') }],
  ]);
  expect([slack, teams, whatsApp].flatMap(({ faults }) => faults)).toEqual([]);
  sent.push(...whatsApp.sent);
});

const spec = sharedData('openapi-whatsapp');

test.skipIf(!spec)("what is sent to WhatsApp is valid by Meta's OpenAPI file", () => {
  const document = parse(readFileSync(join(spec, 'business-messaging-api_v23.0.yaml'), 'utf8'), {
    maxAliasCount: 1000,
  });
  const { schema } =
    document.paths['/{Version}/{Phone-Number-ID}/messages'].post.requestBody.content['application/json'];
  const errorsOf = validatorOf(document);
  const buttons = ['approve', 'reject'].map((choice) => ({ label: choice, choice, token: `${choice}:1:w` }));
  const cards = [20, 2000].map((length) => ({ ...plainCard('x'.repeat(length)), title: 'Approval needed', buttons }));
  const [{ messaging_product, recipient_type, to }] = sent;
  const rendered = cards.flatMap((card) => [toWhatsApp(card), toTemplate(card, TEMPLATE).message]);
  const messages = [...sent, ...rendered.map((message) => ({ messaging_product, recipient_type, to, ...message }))];
  expect(new Set(messages.map(({ type }) => type))).toEqual(new Set(['text', 'interactive', 'template']));
  for (const message of messages) expect(errorsOf(schema, message), JSON.stringify(message)).toEqual([]);
  expect(errorsOf(schema, { ...messages[0], text: { body: 1 } })).not.toEqual([]);
});
