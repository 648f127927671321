import { randomBytes, randomUUID } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { createClient } from 'godwit/client';
import { expect, test } from 'vitest';
import { addSample } from '../../cli/sample.ts';
import { startChatAdapter } from '../../examples/processes/chat/adapter.ts';
import { tempFolder } from '../local/stack.js';
import { officeFor } from '../processes/support.js';
import { spawnServer } from '../support/process.js';
import { fixture, stackFor } from '../support/stack.js';

const PROCESSES = fileURLToPath(new URL('../../examples/processes/index.ts', import.meta.url));
const HEADCOUNT_MAX_AGE_MS = 4000;
const PATIENTLY = { timeout: 120_000 };

/** The example adapter, with a list of posts for its chat system. */
async function chatFor({ onTestFinished }, stack) {
  const secret = `whsec_${randomBytes(24).toString('base64')}`;
  const { key } = await stack.as('chat-bot', ['channel']);
  const posts = [];
  const adapter = await startChatAdapter({ url: stack.url, key, secret, post: (post) => void posts.push(post) });
  onTestFinished(adapter.stop);
  const by = (name) => ({ id: randomUUID(), from: `kestrel-${name}` });
  const find = (name, words) => posts.find(({ to, text }) => to === `user:kestrel-${name}` && words.test(text));
  return {
    ...adapter,
    posts,
    webhook: { url: adapter.webhookUrl, secret },
    say: (name, text) => adapter.onMessage({ ...by(name), text }),
    approve: (name, { buttons }) => adapter.onPress({ ...by(name), ...buttons, decision: 'approve' }),
    async told(name, words) {
      await expect.poll(() => find(name, words) ?? posts, PATIENTLY).toHaveProperty('text');
      return find(name, words);
    },
  };
}

test('a transfer asked for in chat outlasts a deploy, a correction and a changed headcount, and is made once', async (context) => {
  const channels = { chat: { agent: 'desk' }, default: { agent: 'desk' } };
  const stack = await stackFor(context, { config: { channels }, worker: false });
  const [office, chat] = await Promise.all([officeFor(context), chatFor(context, stack), addSample(stack.client)]);
  const { missions, waits } = stack.client;
  async function deploy(...modules) {
    await writeFile(stack.env.GODWIT_CONFIG, JSON.stringify({ modules, webhooks: [chat.webhook] }));
    return stack.spawn('worker', { KESTREL_OFFICE_URL: office.url, HEADCOUNT_MAX_AGE: `${HEADCOUNT_MAX_AGE_MS}ms` });
  }
  const oldWorker = await deploy(PROCESSES);

  // Mei asks, and the chat system hands her message over twice.
  const request = {
    id: 'chat-1',
    from: 'mei.tanabe@example.com',
    text: 'Hi, could you transfer me to Gdansk, please?',
  };
  await Promise.all([chat.onMessage(request), chat.onMessage(request)]);
  await chat.told('mei', /started your site transfer/);
  const forGdansk = await chat.told('tunde', /May Mei Tanabe leave Leeds Depot for Gdańsk Terminal/);
  const [{ id }] = (await missions.list({ agent: 'site-transfer' })).items;

  // Version 2 is deployed beside it. While no worker runs, she asks by mail.
  await oldWorker.stop();
  const { key } = await stack.as('mail-bot', ['channel']);
  const byMail = createClient({ url: stack.url, key, onBehalfOf: 'mei.tanabe@example.com' });
  expect(await byMail.messages.send({ text: 'Any news?', channel: 'mail' })).toMatchObject({
    missionId: id,
    reply: expect.stringContaining('Tunde Akinyemi'),
  });
  const newWorker = await deploy(PROCESSES, fixture('next-site-transfer.ts'));
  expect(newWorker.agents).toEqual(expect.arrayContaining(['site-transfer@1', 'site-transfer@2']));

  await chat.say('mei', 'What is the hotel limit?');
  await chat.told('mei', /\$180 a night/);

  // She named the wrong site. An operator corrects it, and the button for Gdańsk is dead.
  await chat.say('mei', 'Sorry, I meant Rotterdam.');
  const zoe = await stack.as('kestrel-zoe', ['operator']);
  await zoe.missions.correct(id, { fact: 'site', value: 'Rotterdam', reason: 'She meant Rotterdam.' });
  const forRotterdam = await chat.told('tunde', /leave Leeds Depot for Rotterdam Head Office/);
  await chat.approve('tunde', forGdansk);
  await chat.told('tunde', /(is|already) withdrawn/);

  // Neither his words nor her press approves it. His press does.
  await chat.say('tunde', 'Yes, approve it');
  await chat.approve('mei', forRotterdam);
  expect((await waits.get(forRotterdam.buttons.waitId)).status).toBe('open');
  await chat.approve('tunde', forRotterdam);
  const acceptance = await chat.told('anika', /Will Rotterdam Head Office take Mei Tanabe/);

  // While Anika thinks, a position is cut, and the headcount grows too old to act on.
  const vacancies = async () => (await missions.facts(id)).items.find(({ name }) => name === 'vacancies').value;
  expect(await vacancies()).toBe(2);
  await office.call('/sites/kestrel-rotterdam/headcount', { positions: 7 });
  await sleep(HEADCOUNT_MAX_AGE_MS);
  await chat.approve('anika', acceptance);
  const outcome = await chat.told('mei', /Mei Tanabe transfers to Rotterdam Head Office/);
  expect(await vacancies()).toBe(1);

  expect(await office.get('/transfers')).toMatchObject([
    { caseId: 'C-1', employee: 'kestrel-mei', from: 'kestrel-leeds', to: 'kestrel-rotterdam' },
  ]);
  const cases = await office.get('/cases');
  expect(cases).toMatchObject([{ status: 'completed' }]);
  expect(cases[0].notes.filter(({ struck }) => struck).map(({ text }) => text)).toEqual([forGdansk.text]);
  expect((await missions.list({ agent: 'site-transfer' })).items).toMatchObject([
    { id, version: '1', status: 'completed', result: { answer: outcome.text } },
  ]);
  expect(chat.posts.filter(({ buttons }) => buttons)).toEqual([forGdansk, forRotterdam, acceptance]);
  expect(chat.posts.filter(({ text }) => text === outcome.text)).toHaveLength(1);
  expect(await stack.ledger({ id }, 'wait.decided')).toMatchObject([
    { by: 'kestrel-tunde', via: 'chat-bot' },
    { by: 'kestrel-anika', via: 'chat-bot' },
  ]);
  expect((await stack.ledger({ id }, 'message')).map(({ text }) => text)).toEqual([
    'Any news?',
    'Sorry, I meant Rotterdam.',
  ]);
});

test("dev's sample company runs all three processes with no model, and keeps them through a restart", async (context) => {
  const dataDir = tempFolder();
  async function dev() {
    const server = await spawnServer('dev', { GODWIT_DATA_DIR: dataDir, PORT: '0' }, dataDir);
    context.onTestFinished(server.stop);
    const admin = createClient(server);
    const as = async (subject, roles = ['member']) =>
      createClient({ url: server.url, key: (await admin.keys.create({ subject, roles })).key });
    return { ...server, as, settled: ({ id }) => admin.missions.get(id, { wait: 120 }) };
  }
  let server = await dev();
  const mei = await server.as('kestrel-mei');
  const run = async (agent, input) => server.settled(await mei.missions.submit({ agent, input }));
  const [transfer, purchase] = await Promise.all([
    run('site-transfer', { site: 'Gdansk' }),
    run('purchase', { item: 'two desks', amount: 500 }),
  ]);

  const leave = await run('leave-correction', { date: '2026-03-02', shouldBe: 'sick', reason: 'I had flu.' });
  await fetch(`${server.sampleOffice}/cases/C-2/decision`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ by: 'kestrel-tunde', approved: true }),
  });
  await expect.poll(async () => (await server.settled(leave)).result, PATIENTLY).toMatchObject({ corrected: true });

  await server.stop();
  server = await dev();
  async function approve(name, mission) {
    const [wait] = (await server.settled(mission)).waits;
    await (await server.as(`kestrel-${name}`)).waits.decide(wait.id, { decision: 'approve' });
    return server.settled(mission);
  }
  await approve('tunde', transfer);
  expect((await approve('farah', transfer)).result).toMatchObject({ transferred: true, caseId: 'C-1' });
  await approve('tunde', purchase);
  await (await server.as('acme', ['supplier'])).missions.send(purchase.id, 'quote', { price: 650 });
  expect((await approve('joost', purchase)).result.answer).toBe('Ordered two desks for $650 (P-1).');
});
