import { defineAgent, defineTool, z } from 'godwit';
import { paginate } from 'godwit/client';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startStack } from '../support/stack.js';

const asker = defineAgent({
  name: 'asker',
  version: '1',
  execution: 'blackbox',
  input: z.any(),
  access: { read: ['role:auditor'] },
  run: (ctx, terms) => ctx.await({ kind: 'approval', from: 'role:finance', ...terms }),
});
const look = defineTool({ name: 'look', description: 'Looks.', input: z.object({}), effect: 'read', run: () => 1 });
const stuck = defineAgent({
  name: 'stuck',
  version: '1',
  execution: 'blackbox',
  input: z.any(),
  tools: [look],
  run: (ctx) => ctx.invoke(look, {}).then(() => ctx.await({ kind: 'approval', label: 'boss', from: 'manager' })),
});

let stack, ana, missions;
beforeAll(async () => {
  stack = await startStack({ agents: [asker, stuck] });
  ana = await stack.as('ana');
  const asked = [
    { label: 'later', deadline: '3d' },
    { label: 'chased', deadline: '2d', escalate: { after: '1ms', to: 'role:legal' } },
    { label: 'soon', deadline: '1h' },
  ];
  const submitted = await Promise.all(asked.map((input) => ana.missions.submit({ agent: 'asker', input })));
  await stack.entry(submitted[1], ({ kind }) => kind === 'wait.escalated');
  missions = await Promise.all([...submitted, await stack.submit(stuck)].map(stack.settled));
});
afterAll(() => stack.stop());

test('urgent waits come first, page after page: a blocked mission, then by deadline', async () => {
  const labels = [];
  for await (const wait of paginate((cursor) => stack.client.waits.list({ order: 'urgent', limit: 1, cursor }))) {
    labels.push(wait.label);
  }
  expect(labels).toEqual(['owner_unknown', 'soon', 'chased', 'later']);
  await expect(stack.client.waits.list({ order: 'urgent', cursor: '3' })).rejects.toMatchObject({ code: 'invalid' });
});

test('the overview counts what the caller may see, and no more', async () => {
  const all = await stack.client.overview({ days: 3 });
  expect(all.owners).toMatchObject([
    { owner: 'role:finance', waiting: 3, overdue: 1 },
    { owner: 'role:legal', waiting: 1, overdue: 1 },
    { owner: 'role:operator', waiting: 1, overdue: 0 },
  ]);
  expect(all.open).toEqual({ waiting: 3, blocked: 1 });
  const begun = ({ spend }) => spend.reduce((sum, { missions }) => sum + missions, 0);
  const calls = all.spend.reduce((sum, { usage }) => sum + usage.toolCalls, 0);
  expect([all.spend.length, begun(all), calls]).toEqual([3, 4, 1]);

  const own = await ana.overview();
  expect([own.open, own.owners.length, begun(own)]).toEqual([{ waiting: 3 }, 2, 3]);
  const owner = await (await stack.as('lea', ['legal'])).overview();
  expect([owner.open, owner.owners.map(({ waiting }) => waiting), begun(owner)]).toEqual([{}, [1, 1], 0]);
  const stranger = await (await stack.as('zed', ['admin', 'finance'], 'other')).overview();
  expect([stranger.open, stranger.owners, begun(stranger)]).toEqual([{}, [], 0]);
});

test('a queue that no worker polls is told apart from one that is polled', async () => {
  const idle = await stack.startApi({ env: { TEMPORAL_TASK_QUEUE: 'nobody-polls-this' } });
  expect([await ana.workers(), await idle.client.workers()]).toEqual([{ status: 'polling' }, { status: 'none' }]);
  await idle.stop();
});

test("names come from the caller's own directory", async () => {
  await stack.client.directory.import('id,name\nana,Ana Example\n');
  expect((await ana.names(['ana', 'admin'])).items).toEqual([{ subject: 'ana', name: 'Ana Example' }]);
  expect((await (await stack.as('zed', ['member'], 'other')).names(['ana'])).items).toEqual([]);
});

test('an agent that may only be read is marked as not startable', async () => {
  const startable = async (client) => (await client.agents.list()).items.find(({ name }) => name === 'asker').mayStart;
  expect([await startable(ana), await startable(await stack.as('abe', ['auditor']))]).toEqual([true, false]);
});

test("a mission's link opens the portal, whose files are cached for good and whose page never is", async () => {
  const page = await fetch(missions[0].links.portal);
  expect([page.url, page.headers.get('cache-control')]).toEqual([
    `${stack.url}/portal/missions/${missions[0].id}`,
    'no-cache',
  ]);
  const [, script] = /src="([^"]+\.js)"/.exec(await page.text());
  const [zipped, plain] = await Promise.all(
    ['gzip', 'identity'].map((encoding) => fetch(stack.url + script, { headers: { 'accept-encoding': encoding } })),
  );
  expect([zipped, plain].map(({ headers }) => headers.get('content-encoding'))).toEqual(['gzip', null]);
  expect(zipped.headers.get('cache-control')).toContain('immutable');
  expect((await zipped.text()) === (await plain.text())).toBe(true);

  for (const name of ['gone.js', '..%2F..%2Fcli%2Fmain.js']) {
    expect((await fetch(`${stack.url}/portal/assets/${name}`)).status).toBe(404);
  }
});
