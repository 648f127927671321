import { setTimeout as sleep } from 'node:timers/promises';
import { defineAgent, defineTool, z } from 'godwit';
import { runAgent } from 'godwit/testing';
import { describe, expect, inject, test } from 'vitest';
import { Workflows } from '../../services/temporal/workflows.ts';
import { sequence, worldTool } from '../fixtures/world-agents.ts';
import { startProxy } from '../support/proxy.js';
import { EXECUTIONS, stackFor, underBoth } from '../support/stack.js';
import { gate, worldFor } from '../support/world.js';

/** An API and a worker that reach one of their stores through a line that the test can cut. */
async function behindProxy(context, store, config) {
  const stack = await stackFor(context, {
    agents: sequence,
    config,
    worker: false,
    env: { GODWIT_LOG_LEVEL: 'silent' },
  });
  const url = new URL(store === 'database' ? stack.env.DATABASE_URL : `grpc://${stack.env.TEMPORAL_ADDRESS}`);
  await stack.api.stop();
  const line = await startProxy(url.hostname, Number(url.port));
  url.port = line.port;
  const env = store === 'database' ? { DATABASE_URL: url.href } : { TEMPORAL_ADDRESS: url.host };
  const [api, worker] = await Promise.all([stack.startApi({ env }), stack.startWorker({ env })]);
  context.onTestFinished(async () => {
    await line.restore();
    await Promise.all([api.stop(), worker.stop()]);
    await line.close();
  });
  return { stack: Object.assign(stack, { url: api.url, client: api.client }), line };
}

describe.concurrent('under both executions', () => {
  test('Temporal out of reach until it gives up on an unsafe call: one call, and no operator', async (context) => {
    // Temporal's own timeout is then 10 s.
    const { stack, line } = await behindProxy(context, 'temporal', { engine: { heartbeatTimeout: '1s' } });
    const held = gate();
    const cases = await underBoth(async (execution) => {
      const world = await worldFor(context, (call, count) => (count === 1 ? held.opened : call.body));
      const mission = await stack.submit(`sequence-${execution}`, { url: world.url, tool: 'pay', count: 2 });
      await world.called();
      return { world, mission };
    });
    await line.cut();
    await sleep(15_000);
    await line.restore();
    const retried = async () => (await stack.sql('select count from restarts')).length;
    await context.expect.poll(retried, { timeout: 60_000 }).toBe(cases.length);
    held.open(1);

    for (const { world, mission } of cases) {
      expect(await stack.settled(mission)).toMatchObject({ status: 'completed', result: [1, 2] });
      expect(world.calls).toHaveLength(2);
      expect(await stack.ledger(mission, 'wait.opened')).toEqual([]);
    }
  });

  test('a mission submitted while Temporal is out of reach is accepted, and finishes', async (context) => {
    const { stack, line } = await behindProxy(context, 'temporal');
    await line.cut();
    const cases = await underBoth(async (execution) => {
      const world = await worldFor(context);
      return { world, mission: await stack.submit(`sequence-${execution}`, { url: world.url }) };
    });
    const retried = () => stack.sql('select distinct mission_id from outbox where attempts > 1');
    await context.expect.poll(retried, { timeout: 30_000 }).toHaveLength(cases.length);
    for (const { mission } of cases) {
      expect(await stack.client.missions.get(mission.id)).toMatchObject({ status: 'queued' });
    }
    await line.restore();
    for (const { world, mission } of cases) {
      expect(await stack.settled(mission)).toMatchObject({ status: 'completed' });
      expect(world.calls).toHaveLength(1);
    }
  });
});

// A stack for each case, since the line is cut at the very moment that its own tool returns.
describe.concurrent.each(EXECUTIONS)('%s', (execution) => {
  const agent = `sequence-${execution}`;

  // The outage outlasts the first tool's whole retry policy, and the second's timeout with its grace.
  test.concurrent.for(['write_once', 'pay_soon'])(
    'PostgreSQL lost just as %s returns, and for long: one call, its result kept, and no attempt used',
    async (tool, context) => {
      const { stack, line } = await behindProxy(context, 'database');
      const cut = gate();
      const world = await worldFor(context, async (call, count) => {
        if (count === 2) cut.open(await line.cut());
        return call.body;
      });
      const mission = await stack.submit(agent, { url: world.url, tool, count: 3 });
      await cut.opened;

      const submission = [{ agent, input: { url: world.url, count: 0 } }, { idempotencyKey: 'during' }];
      await expect(stack.client.missions.submit(...submission)).rejects.toMatchObject({
        status: 503,
        code: 'unavailable',
      });
      expect([(await stack.fetch('/readyz')).status, (await stack.fetch('/healthz')).status]).toEqual([503, 200]);
      await sleep(6000);
      await line.restore();

      expect(await stack.settled(mission)).toMatchObject({
        status: 'completed',
        result: [1, 2, 3],
        usage: { toolCalls: 3 },
      });
      expect(world.calls).toHaveLength(3);
      expect((await stack.ledger(mission)).filter(({ kind }) => kind === 'failure' || kind === 'wait.opened')).toEqual(
        [],
      );
      expect(await stack.settled(await stack.client.missions.submit(...submission))).toMatchObject({
        status: 'completed',
      });
      expect((await stack.client.missions.list()).items).toHaveLength(2);
    },
  );
});

test.concurrent("Temporal's client replaces a connection that was silent from the start", async (context) => {
  const { hostname, port } = new URL(`grpc://${inject('temporalAddress')}`);
  const line = await startProxy(hostname, port);
  const workflows = new Workflows({ connection: { address: `127.0.0.1:${line.port}` }, namespace: 'default' });
  context.onTestFinished(() => Promise.all([workflows.close(), line.close()]));
  line.silence();
  await context.expect(workflows.ping()).rejects.toThrow();
  line.restore();
  await context.expect.poll(() => workflows.ping().then(() => 'answered'), { timeout: 40_000 }).toBe('answered');
});

test.concurrent('a worker starts though its connection to Temporal goes silent just after it is made', async (context) => {
  const stack = await stackFor(context, { worker: false });
  const { hostname, port } = new URL(`grpc://${inject('temporalAddress')}`);
  let compressed = 0;
  // Only the poller compresses its requests. Its first makes the connection, and its second checks the namespace.
  const line = await startProxy(hostname, port, (client, upstream) => {
    client.on('data', (data) => {
      if (data.includes(Buffer.of(0x1f, 0x8b, 8)) && ++compressed === 2) upstream.unpipe(client).resume();
    });
  });
  context.onTestFinished(line.close);
  const worker = await stack.spawn('worker', { TEMPORAL_ADDRESS: `127.0.0.1:${line.port}`, GODWIT_LOG_LEVEL: 'warn' });
  context.expect(worker.stderr()).toContain('is being waited for: Namespace default');
  context
    .expect(await stack.run('inquiry', { question: 'How much leave do I get?' }))
    .toMatchObject({ status: 'completed' });
  await worker.stop();
});

test.concurrent('a mission says what it is retrying and when, also for its child, until the call succeeds', async (context) => {
  const { expect } = context;
  let down = true;
  const world = await worldFor(context, (call) => (down ? { status: 503 } : call.body));
  const sync = worldTool('sync', 'idempotent', { retry: undefined });
  const run = (ctx) => ctx.invoke(sync, { url: world.url, body: 1 });
  const child = defineAgent({ name: 'child', version: '1', input: z.any(), tools: [sync], run });
  const parent = defineAgent({
    name: 'parent',
    version: '1',
    input: z.any(),
    agents: [child],
    run: (ctx) => ctx.spawn(child, {}),
  });
  const stack = await stackFor(context, { agents: [parent, child] });
  const { id } = await stack.submit(parent);

  const retrying = async () => (await stack.client.missions.get(id)).retrying;
  const error = { code: 'tool_failed', message: 'HTTP 503' };
  await expect
    .poll(retrying, { timeout: 60_000 })
    .toMatchObject([{ name: 'sync', error, retryAt: expect.any(String) }]);
  expect((await stack.cli('missions', 'get', id)).stdout).toMatch(
    /Retrying +sync at \S+Z. Attempt \d failed: "HTTP 503"/,
  );
  down = false;
  const ended = await stack.ended({ id });
  expect([ended.status, ended.retrying, ended.usage.toolCalls]).toEqual(['completed', undefined, 1]);
});

describe('on the test clock, with default settings', () => {
  const now = '2031-03-03T09:00:00Z';
  const minutesIn = (time) => (new Date(time) - new Date(now)) / 60_000;
  const sync = (isDown) =>
    defineTool({
      ...{ name: 'sync', description: 'Syncs.', input: z.any(), effect: 'idempotent' },
      run: () => (isDown() ? Promise.reject(new Error('It is down.')) : 'done'),
    });
  const agentOf = (tool, run) => defineAgent({ name: 'patient', version: '1', input: z.any(), tools: [tool], run });

  test('a tool, and then a model, that are down for ten minutes block nobody, and spend no more budget than five attempts', async () => {
    const tool = sync(() => minutesIn(Date.now()) < 10);
    const agent = agentOf(tool, async (ctx) => {
      await ctx.invoke(tool, {});
      const back = await ctx.now();
      await ctx.turn({ prompt: 'Hello.' });
      return back;
    });
    // Even its shortest pauses add up to over ten minutes.
    let asked = 0;
    const model = () => (++asked <= 32 ? { status: 429 } : 'Hello.');
    const mission = await runAgent(agent, {}, { now, model, budget: { toolCalls: 5 } });
    expect(mission).toMatchObject({ status: 'completed', usage: { toolCalls: 5, modelCalls: 1 } });
    expect(minutesIn(mission.result)).toBeLessThan(11);
    expect(minutesIn(mission.ledger.at(-1).at)).toBeGreaterThan(20);
  });

  test('after 30 minutes the mission blocks, but a call that nobody awaits is given up at once', async () => {
    const tool = sync(() => true);
    const blocked = await runAgent(
      agentOf(tool, (ctx) => ctx.invoke(tool, {})),
      {},
      { now },
    );
    expect(blocked.waits).toMatchObject([{ label: 'retries_spent' }]);
    expect(Math.floor(minutesIn(blocked.ledger.at(-1).at))).toBe(30);
    const left = await runAgent(
      agentOf(tool, async (ctx) => void ctx.invoke(tool, {}).catch(() => {})),
      {},
      { now },
    );
    expect([left.status, left.calls.length]).toEqual(['completed', 5]);
  });
});
