import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createClient } from 'godwit/client';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { deliveriesOf, SECRET, startMailServer, startReceiver, until } from '../notifications/support.js';
import { runCli } from '../support/process.js';
import { startStack } from '../support/stack.js';
import { clerk, crier } from './agents.ts';
import { BOT, dmOf, startSlack } from './slack.js';
import { chatOf, startTeams } from './teams.js';
import { DAY_MS, startWhatsApp } from './whatsapp.js';

let slack;
let teams;
let whatsApp;
let mail;
let hooks;
let stack;
beforeAll(async () => {
  [slack, teams, whatsApp, mail, hooks] = await Promise.all([
    startSlack(),
    startTeams(),
    startWhatsApp(),
    startMailServer(),
    startReceiver(),
  ]);
  const common = { agent: 'clerk', retry: { backoff: '200ms' } };
  const channels = {
    slack: { ...common, slack: slack.settings },
    teams: { ...common, teams: teams.settings },
    phone: { ...common, whatsapp: whatsApp.settings },
    square: { agent: 'crier', notify: false, slack: slack.socketSettings },
  };
  const webhooks = [{ url: hooks.url, secret: SECRET }];
  stack = await startStack({
    agents: [clerk, crier],
    config: { channels, webhooks, mail: { url: mail.url, from: 'godwit@example.com' } },
  });
});
afterAll(async () => {
  await stack.stop();
  for (const server of [slack, teams, whatsApp, mail, hooks]) server.close();
  expect([slack, teams, whatsApp].flatMap(({ faults }) => faults)).toEqual([]);
});

const urlOf = (channel) => `${stack.url}/v1/channels/${channel}`;
const receiptsOf = async (channel, account) =>
  (await stack.client.channels.receipts(channel, { limit: 1000 })).items
    .filter((each) => each.account === account)
    .reverse();
let hired = 0;

/** A fictional person, who is on one platform or none. Each platform finds them in another way. */
async function hire(platform, manager, role = '') {
  const number = String(++hired).padStart(3, '0');
  const [id, email] = [`p${number}`, `p${number}@example.com`];
  const user = { slack: `U0PERSON${number}`, teams: randomUUID(), whatsapp: `15550100${number}` }[platform];
  const alias = { teams: `teams:${user}`, whatsapp: `whatsapp:+${user}` }[platform] ?? '';
  if (platform === 'slack') slack.users.set(user, { email });
  if (platform === 'teams') teams.members.set(user, {});
  await stack.client.directory.import(
    `id,name,email,aliases,manager id,roles\n${id},Person ${number},${email},${alias},${manager?.id ?? ''},${role}\n`,
  );
  const [server, channel, to] =
    { slack: [slack, 'slack', dmOf(user)], teams: [teams, 'teams', chatOf(user)], whatsapp: [whatsApp, 'phone', user] }[
      platform
    ] ?? [];
  const client = createClient({ url: stack.url, key: stack.key, onBehalfOf: id });
  return {
    ...{ id, email, user, to, client, channel, server },
    say: (text, more) => server.send(urlOf(channel), server.message(user, text, more)),
    press: (card, label, more) => server.send(urlOf(channel), server.action(user, card, label, more)),
    told: (words) => server.told(to, words),
    messages: () => server.to(to),
    missions: async () => (await client.missions.list({ agent: 'clerk' })).items,
    run: async (goal) => stack.settled(await client.missions.submit({ agent: 'clerk', input: { goal } })),
  };
}

describe.concurrent.each(['slack', 'teams', 'whatsapp'])('on %s', (platform) => {
  test('a message is answered once however often it comes, and the next one knows the conversation', async () => {
    const ann = await hire(platform);
    const sent = ann.server.message(ann.user, 'Hello there');
    const replies = await Promise.all([0, 1, 2].map(() => ann.server.send(urlOf(ann.channel), sent)));
    expect(replies.map(({ status }) => status)).toEqual([200, 200, 200]);
    await ann.told('You said: Hello there (0 before)');
    await ann.say('Where is Oslo?');
    await ann.told('You said: Where is Oslo? (2 before)');
    expect([(await ann.missions()).length, ann.messages().length]).toEqual([2, 2]);
  });

  test('a question has buttons, and a press answers it', async () => {
    const ann = await hire(platform);
    await ann.say('size please');
    await ann.press(await ann.told('Which size?'), 'large');
    await ann.told('You chose large.');
  });

  test('a card is decided only by a press of its owner, on the revision that it showed', async () => {
    const max = await hire(platform);
    const [ann, eve] = [await hire(platform, max), await hire(platform)];
    await max.say('Hello');
    await max.told('You said: Hello');
    await ann.say(`pay ${platform === 'slack' ? '&lt;!channel&gt;' : '<!channel>'} *Acme*`);
    const card = { ...(await max.told('Approval needed: pay')) };
    for (const part of ['<!channel> *Acme*', 'amount: 500', `Asked by Person ${ann.id.slice(1)}`, 'Due by'])
      expect(card.said).toContain(part);
    await ann.told(`Waiting for approval of pay by Person ${max.id.slice(1)}`);
    const [mission] = await ann.missions();

    await Promise.all([eve.press(card, 'Approve'), ann.press(card, 'Approve'), max.say('Approved, go ahead')]);
    await Promise.all([
      eve.told('not yours to decide'),
      ann.told('Only an owner may decide'),
      max.told('A message cannot decide this'),
    ]);
    expect(await stack.ledger(mission, 'wait.decided')).toEqual([]);

    await max.press(card, 'Approve');
    await ann.told('Paid 500 to <!channel> *Acme*.');
    await max.press(card, 'Reject');
    await max.told(/Nothing was changed: pay was approved by Person/);
    expect(await stack.ledger(mission, 'wait.decided')).toMatchObject([
      { by: max.id, via: max.channel, decision: 'approve' },
    ]);
    if (platform !== 'whatsapp') expect(await max.told('Closed: pay')).toMatchObject({ id: card.id, buttons: [] });
    expect(mail.all.filter(({ rcpt }) => [ann.email, max.email].includes(rcpt))).toEqual([]);
  });

  test('a rejection carries its reason', async () => {
    const max = await hire(platform);
    await max.say('Hello');
    await max.told('You said: Hello');
    const mission = await (await hire(undefined, max)).run('pay Acme');
    const card = await max.told('Approval needed: pay');
    if (platform === 'whatsapp') {
      await max.press(card, 'Reject, and say why');
      await max.told('Send the reason');
      await max.say('Too dear');
    } else await max.press(card, 'Reject', { comment: 'Too dear' });
    expect((await stack.ended(mission)).result).toContain('Too dear');
  });

  test('a stranger is told so, and starts nothing', async () => {
    const { server, channel } = await hire(platform);
    const user = { slack: 'U0STRANGER', teams: randomUUID(), whatsapp: '15559990000' }[platform];
    await server.send(urlOf(channel), server.message(user, 'pay Eve'));
    await server.told({ slack: dmOf(user), teams: chatOf(user) }[platform] ?? user, 'cannot find you in the directory');
    const [receipt] = await receiptsOf(channel, platform === 'teams' ? `29:${user}` : user);
    expect([receipt.outcome, receipt.missionId]).toEqual(['stranger', undefined]);
    expect(receipt.error).toContain(user);
  });

  test('a rate limit is waited out, and a long answer comes in parts, each once', async () => {
    const ann = await hire(platform);
    const limited = platform === 'whatsapp' ? { status: 400, body: { error: { code: 131056 } } } : { status: 429 };
    ann.server.refusals.set(ann.to, [undefined, { ...limited, headers: { 'retry-after': '1' } }]);
    await ann.say('long 3000');
    await ann.told('This is only the beginning');
    const [first, second, ...rest] = ann.messages();
    expect(rest).toHaveLength(2);
    if (platform !== 'whatsapp') expect(second.at - first.at).toBeGreaterThanOrEqual(1000);
  });
});

describe.concurrent('a request that cannot be trusted changes nothing', () => {
  async function attempts(platform, sends) {
    const max = await hire(platform);
    await max.say('Hello');
    await max.told('You said: Hello');
    const mission = await (await hire(undefined, max)).run('pay Acme');
    const card = await max.told('Approval needed: pay');
    const send = (made, signed) =>
      max.server.send(urlOf(max.channel), max.server.action(max.user, card, 'Approve', made), signed);
    const statuses = [];
    for (const [made, signed] of sends) statuses.push((await send(made, signed)).status);
    expect(await stack.ledger(mission, 'wait.decided')).toEqual([]);
    expect(await receiptsOf(max.channel, platform === 'teams' ? `29:${max.user}` : max.user)).toHaveLength(1);
    await send();
    expect((await stack.ended(mission)).result).toBe('Paid 500 to Acme.');
    return statuses;
  }

  test('on Slack: a wrong signature, an old timestamp, another workspace', async () => {
    const sends = [[{}, { secret: 'wrong' }], [{}, { at: Date.now() - 400_000 }], [{ team: 'T0OTHER' }]];
    expect(await attempts('slack', sends)).toEqual([401, 401, 403]);
  });

  test('on Teams: a wrong or unendorsed key, an old token, another app, issuer, service or tenant', async () => {
    const signed = [
      { key: 'skype' },
      { kid: 'skype' },
      { at: Date.now() - 4_000_000 },
      { aud: 'other' },
      { iss: 'https://other.example' },
    ];
    const made = [
      { serviceUrl: `${teams.url}/other/` },
      { conversation: { id: 'a:1', tenantId: randomUUID() } },
      { channelId: 'webchat' },
    ];
    expect(await attempts('teams', [...signed.map((each) => [{}, each]), ...made.map((each) => [each])])).toEqual(
      Array(8).fill(403),
    );
  });

  test('on WhatsApp: a wrong signature, a message older than any retry, another number', async () => {
    const sends = [[{}, { secret: 'wrong' }], [{ at: Date.now() - 9 * DAY_MS }], [{ to: '999' }]];
    expect(await attempts('whatsapp', sends)).toEqual([401, 200, 200]);
  });

  test("another company's person cannot claim a colleague's address, and a bot's message is not read", async () => {
    const ann = await hire();
    const guest = randomUUID();
    slack.users.set('U0OUTSIDER', { email: ann.email, team: 'T0OTHER' });
    teams.members.set(guest, { email: ann.email, tenantId: randomUUID() });
    await slack.send(urlOf('slack'), slack.message('U0OUTSIDER', 'Hello'));
    await teams.send(urlOf('teams'), teams.message(guest, 'Hello'));
    await Promise.all([
      slack.told(dmOf('U0OUTSIDER'), 'cannot find you'),
      teams.told(chatOf(guest), 'cannot find you'),
    ]);
    for (const sent of [slack.message(BOT, 'Hello'), slack.message('U0OTHERBOT', 'Hello', { bot_id: 'B1' })])
      await slack.send(urlOf('slack'), sent);
    expect([await ann.missions(), await receiptsOf('slack', BOT), await receiptsOf('slack', 'U0OTHERBOT')]).toEqual([
      [],
      [],
      [],
    ]);
  });
});

describe.concurrent('cards', () => {
  test('an edit anywhere changes every card, and a press on the old one says what happened', async () => {
    const [sam, tia, wen] = await Promise.all(
      ['slack', 'teams', 'whatsapp'].map((each) => hire(each, undefined, 'treasury')),
    );
    await wen.say('Hello');
    await wen.told('You said: Hello');
    const mission = await (await hire()).run('wire');
    const [first, old] = structuredClone(
      await Promise.all([sam, tia, wen].map((each) => each.told('0 of 2 have approved'))),
    );
    await sam.press(first, 'Approve');
    await Promise.all([sam.told('You have approved this already'), tia.told('1 of 2 have approved')]);

    await wen.client.waits.decide(mission.waits[0].id, { decision: 'approve', input: { amount: 50 } });
    const [edited] = await Promise.all([tia.told(/amount: 50\n.*revision 2/s), sam.told('needs you again')]);
    const stale = await tia.press(old, 'Approve');
    expect(await stale.json()).toMatchObject({ statusCode: 200, type: 'application/vnd.microsoft.activity.message' });
    await tia.told(`wire was edited by Person ${wen.id.slice(1)} after that card`);
    expect((await stack.settled(mission)).status).toBe('waiting');

    await tia.press(edited, 'Approve');
    expect((await stack.ended(mission)).result).toBe('Wired 50.');
    await Promise.all([
      sam.told('Closed: wire'),
      tia.told('Closed: wire'),
      wen.told(/approved this already|wire was approved/),
    ]);
    const cardsOf = (person) => person.messages().filter(({ said }) => said.includes('Asked by'));
    expect([sam, tia].map(cardsOf)).toMatchObject([[{ id: first.id }], [{ id: old.id }]]);
    expect(hooks.all.filter(({ event }) => event.type === 'wait.decided')).toEqual([]);
  });

  test('a reminder points at the one card, and a reassignment moves it', async () => {
    const [max, zoe] = [await hire('teams'), await hire('slack')];
    const { waits } = await (await hire(undefined, max)).run('nag');
    await max.told(/^Reminder: this is still open/);
    await stack.client.waits.reassign(waits[0].id, { owners: [`user:${zoe.id}`], reason: 'Max is away.' });
    await Promise.all([max.told('no longer yours'), zoe.told('Approval needed: nag')]);
    expect(max.messages().filter(({ buttons }) => buttons.length > 0)).toEqual([]);
    await zoe.press(
      zoe.messages().find(({ buttons }) => buttons.length > 0),
      'Reject',
    );
    await zoe.told('Closed: nag');
  });

  test('someone on no channel gets mail, and a quick answer to a request made elsewhere stays out of chat', async () => {
    const max = await hire();
    const ann = await hire('slack', max);
    await ann.run('Hello');
    const mission = await ann.run('pay Acme');
    await mail.got(({ rcpt, subject }) => rcpt === max.email && subject.startsWith('Approval needed: pay'));
    await max.client.waits.decide(mission.waits[0].id, { decision: 'approve' });
    await ann.told('Paid 500 to Acme.');
    expect(
      (await deliveriesOf(stack, mission)).find(
        ({ route, recipient }) => route === 'chat:slack' && recipient === `user:${max.id}`,
      ),
    ).toMatchObject({
      status: 'skipped',
      lastError: 'Slack answered users_not_found. It went by mail instead.',
    });
    expect(
      ann
        .messages()
        .map(({ said }) => said)
        .join(),
    ).not.toContain('Hello');
  });
});

describe.concurrent('in a shared place', () => {
  test('on Slack the answer goes to the asker in private, and only their own thread is read on', async () => {
    const [ann, bob] = [await hire('slack'), await hire('slack')];
    const sent = slack.message(ann.user, `<@${BOT}> my salary`, { channel: 'C0SALES' });
    for (const type of ['message', 'app_mention'])
      await slack.send(urlOf('slack'), { ...sent, event: { ...sent.event, type } });
    await ann.told('You said: my salary');
    const inThread = { channel: 'C0SALES', thread_ts: sent.event.ts };
    await Promise.all([bob.say('Me too', inThread), ann.say('Lunch?', { channel: 'C0SALES' })]);
    await ann.say('And last year?', inThread);
    await ann.told('You said: And last year? (2 before)');
    await slack.told('C0SALES', 'direct message');
    expect(slack.to('C0SALES')).toMatchObject([
      { said: 'I will answer you in a direct message.', thread: sent.event.ts },
    ]);
    expect([(await ann.missions()).length, await receiptsOf('slack', bob.user)]).toEqual([2, []]);
  });

  test('on Teams too, where the sender is found by their sign-in name', async () => {
    const [ann, user] = [await hire(), randomUUID()];
    teams.members.set(user, { userPrincipalName: ann.email });
    const { conversation } = teams.activity(user);
    const shared = { ...conversation, id: '19:sales@thread.tacv2;messageid=1', conversationType: 'channel' };
    const entities = [{ type: 'mention', text: '<at>Godwit</at>', mentioned: teams.bot }];
    await teams.send(
      urlOf('teams'),
      teams.message(user, '<at>Godwit</at> my salary', { conversation: shared, entities }),
    );
    await Promise.all([teams.told(chatOf(user), 'You said: my salary'), teams.told(shared.id, 'direct message')]);
    expect(teams.to(shared.id)).toHaveLength(1);
  });

  test('over Socket Mode, through a lost connection, an agent that every member may read answers in the thread', async () => {
    const ann = await hire('slack');
    const mention = (text) => slack.message(ann.user, `<@${BOT}> ${text}`, { channel: 'C0SQUARE' });
    const first = mention('one');
    await slack.push(first);
    expect(await receiptsOf('square', ann.user)).toHaveLength(1);
    expect((await slack.told('C0SQUARE', 'For all: one')).thread).toBe(first.event.ts);
    for (const socket of slack.sockets.clients) socket.terminate();
    await once(slack.sockets, 'connection');
    await slack.push(first);
    await slack.push(mention('two'));
    await slack.told('C0SQUARE', 'For all: two');
    expect([slack.to('C0SQUARE').length, ann.messages()]).toEqual([2, []]);
    expect((await slack.send(urlOf('square'), mention('three'))).status).toBe(401);
  });
});

describe.concurrent("WhatsApp's window", () => {
  test('someone who has not written gets a template, and the card once they reply', async () => {
    const max = await hire('whatsapp');
    const mission = await (await hire(undefined, max)).run('pay Acme');
    expect(await max.told('Reply to see all of it')).toMatchObject({ isTemplate: true });
    await deliveriesOf(stack, mission);
    const show = () =>
      whatsApp.send(
        urlOf('phone'),
        whatsApp.from(max.user, { type: 'button', button: { text: 'Show', payload: 'Show' } }),
      );
    await show();
    await max.press(await max.told(/^Approval needed: pay\n/), 'Approve');
    await max.told('pay was approved by');
    await show();
    await max.told('nothing more to show');
    expect((await stack.ended(mission)).result).toBe('Paid 500 to Acme.');
  });

  test('a message that fails late for the window comes again as a template, and one that fails for good by mail', async () => {
    const max = await hire();
    const ann = await hire('whatsapp', max);
    await ann.say('pay Acme');
    await ann.told('Waiting for approval');
    whatsApp.heard.get(ann.user).at -= DAY_MS;
    const [mission] = await ann.missions();
    await max.client.waits.decide(mission.waits[0].id, { decision: 'approve' });
    const outcome = await ann.told('Paid 500 to Acme.');
    expect(outcome.isTemplate).toBe(true);
    await whatsApp.send(urlOf('phone'), whatsApp.failure(outcome, 131026));
    await mail.got(({ rcpt, text }) => rcpt === ann.email && text.includes('Paid 500 to Acme.'));
  });

  test("a sender is found by the directory's phone number, unless it is shared", async () => {
    const people =
      'id,name,phone\numa,Uma Example,+44 (0)20 7946-0001\nvic,Vic Example,+44 20 7946 0002\nwes,Wes Example,+442079460002\n';
    await stack.client.directory.import(people);
    for (const number of ['442079460001', '442079460002'])
      await whatsApp.send(urlOf('phone'), whatsApp.message(number, 'Hello'));
    await Promise.all([
      whatsApp.told('442079460001', 'You said: Hello'),
      whatsApp.told('442079460002', 'cannot find you'),
    ]);
  });
});

test.concurrent('attachments reach the agent, and what cannot be read or fetched is said', async () => {
  const [sam, wen] = [await hire('slack'), await hire('whatsapp')];
  const file = (url) => ({
    subtype: 'file_share',
    files: [{ name: 'a.txt', mimetype: 'text/plain', url_private_download: url }],
  });
  await sam.say('Look', file(`${slack.url}/files/a.txt`));
  await whatsApp.send(
    urlOf('phone'),
    whatsApp.from(wen.user, {
      type: 'document',
      document: { id: 'media-1', mime_type: 'text/plain', filename: 'b.txt' },
    }),
  );
  await Promise.all([sam.told('Look (0 before, a.txt of 9)'), wen.told('of 9)')]);

  await sam.say('And this', file(`${hooks.url}/a.txt`));
  await whatsApp.send(urlOf('phone'), whatsApp.from(wen.user, { type: 'location', location: {} }));
  await Promise.all([sam.told("not kept on the platform's own servers"), wen.told('I can read only text')]);
  expect(hooks.all.filter(({ path }) => path === '/a.txt')).toEqual([]);
});

test('each platform can confirm its webhook, and an operator sees the channels', async () => {
  const challenge = await slack.send(urlOf('slack'), { type: 'url_verification', challenge: 'abc' });
  expect(await challenge.json()).toEqual({ challenge: 'abc' });
  const confirm = (token) => fetch(`${urlOf('phone')}?hub.mode=subscribe&hub.challenge=123&hub.verify_token=${token}`);
  expect([await (await confirm(whatsApp.settings.verifyToken)).text(), (await confirm('wrong')).status]).toEqual([
    '123',
    401,
  ]);

  const [listed, receipts, doctor] = await Promise.all([
    stack.cli('channels'),
    stack.cli('channels', 'receipts', 'slack', '--limit', '1000'),
    runCli(['doctor'], stack.env, stack.folder),
  ]);
  expect(listed.stdout).toMatch(/slack +http.*\/v1\/channels\/slack\n.*square +Socket Mode, connected/s);
  expect(receipts.stdout).toMatch(/request +.*unverified/);
  for (const words of ['workspace Kestrel', 'Entra accepts', '+1 555 000 1111']) expect(doctor.stdout).toContain(words);
  await until(async () =>
    /godwit_chat_events_total\{channel="teams",outcome="decided"\} [1-9]/.test(
      await (await stack.fetch('/metrics')).text(),
    ),
  );
  await until(
    async () => (await stack.sql('select from chat_events where body is not null or replies is not null')).length === 0,
  );
});
