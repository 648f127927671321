import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { startModelServer } from 'godwit/testing';
import { expect, test } from 'vitest';
import { bothWays } from '../fixtures/world-agents.ts';
import { hire, startMailServer, until } from '../notifications/support.js';
import { declareBothWays } from '../support/model.js';
import { EXECUTIONS, stackFor } from '../support/stack.js';
import { gate, worldFor } from '../support/world.js';

/** A dollar buys 100 tokens of output. A call reserves one dollar, and a reply costs 30 cents. */
const PRICED = { price: { input: 0, output: 10_000 }, maxOutputTokens: 100 };

test.concurrent('fifty missions under one cap, through a kill, spend no more than it, and a higher cap releases them', async (context) => {
  let tally = 0;
  const killed = gate();
  const model = await startModelServer(async ({ index, maxOutputTokens }) => {
    // The provider bills the calls that the kill cuts off in full.
    const output = Math.min(index < 2 ? 100 : 30, maxOutputTokens);
    tally += output;
    await killed.opened;
    return { text: 'Done.', usage: { input: 10, output } };
  });
  const mail = await startMailServer();
  context.onTestFinished(() => Promise.all([model.close(), mail.close()]));
  const withCap = (costUsd) => ({
    models: { default: { ...model.settings(), ...PRICED } },
    agents: declareBothWays({ clerk: {} }),
    caps: [{ costUsd, per: 'month', by: 'tenant', owners: ['role:finance'] }],
    mail: { url: mail.url, from: 'godwit@example.com' },
    engine: { heartbeatTimeout: '2s' },
  });
  const stack = await stackFor(context, { config: withCap(10), worker: false });
  await hire(stack);
  const submit = (n) => stack.submit(`clerk-${EXECUTIONS[n % 2]}`, { goal: 'File it.' });
  const doomed = await stack.spawn('worker');
  const missions = await Promise.all([0, 1].map(submit));
  await until(() => model.requests.length === 2);
  await doomed.kill();
  killed.open();

  const workers = await Promise.all([stack.startWorker(), stack.startWorker()]);
  missions.push(...(await Promise.all(Array.from({ length: 48 }, (_, n) => submit(n)))));
  const stopped = await Promise.all(missions.map(stack.settled));
  expect(tally).toBeLessThanOrEqual(1000);
  expect(tally).toBeGreaterThan(980);
  const blocked = stopped.filter(({ status }) => status !== 'completed');
  expect(new Set(blocked.map(({ waits }) => waits[0].label))).toEqual(new Set(['cap_spent']));
  const { stdout } = await stack.cli('caps');
  expect(stdout).toMatch(new RegExp(`tenant-month +tenant +default +${tally / 100} +10 +${blocked.length} `));
  const warned = await mail.got(({ subject }) => subject.includes('tenant-month'), 3);
  expect(warned.map(({ rcpt }) => rcpt).sort()).toEqual(['ana@example.com', 'fay@example.com', 'fin@example.com']);

  await Promise.all(workers.map((worker) => worker.stop()));
  await stack.startWorker({ config: withCap(100) });
  for (const mission of blocked) expect(await stack.ended(mission)).toMatchObject({ status: 'completed' });
  expect(await stack.sql("select from entries where kind = 'warning'")).toHaveLength(1);
});

test.concurrent("an API's operations share its limit, and a raised or removed limit releases what is queued", async (context) => {
  const world = await worldFor(context);
  const agentsWith = (concurrency) =>
    bothWays({
      name: 'user',
      concurrency,
      tools: ['erp'],
      run: (ctx, tool) => ctx.invoke(`erp_${tool}`, { body: {} }),
    });
  const stack = await stackFor(context, { worker: false });
  const spec = join(stack.folder, 'erp.json');
  const operation = (name) => [
    `/${name}`,
    { post: { operationId: name, requestBody: { content: { 'application/json': { schema: {} } } } } },
  ];
  await writeFile(spec, JSON.stringify({ openapi: '3.1.0', paths: Object.fromEntries(['a', 'b'].map(operation)) }));
  let worker;
  async function deploy(limit, concurrency) {
    await worker?.stop();
    const config = { openapi: { erp: { spec, baseUrl: world.url, limit } } };
    worker = await stack.startWorker({ config, agents: agentsWith(concurrency) });
  }
  const queuedFor = async ({ id }) => (await stack.client.missions.get(id)).queued?.[0].for;

  await deploy({ rate: '1/d' }, 1);
  await stack.ended(await stack.submit('user-stepwise', 'a'));
  const missions = [];
  for (const queue of ['tool:erp_b', 'agent:user-stepwise', 'agent:user-stepwise']) {
    missions.push(await stack.submit('user-stepwise', 'b'));
    await until(async () => (await queuedFor(missions.at(-1))) === queue);
  }
  await deploy({ rate: '2/d' }, 2);
  await stack.ended(missions[0]);
  await until(async () => (await queuedFor(missions[2])) === 'tool:erp_b');
  expect(world.calls).toHaveLength(2);

  await deploy();
  for (const mission of missions) expect(await stack.ended(mission)).toMatchObject({ status: 'completed' });
});
