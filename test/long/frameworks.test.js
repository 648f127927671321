import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { startModelServer } from 'godwit/testing';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { researcher } from '../../examples/python/agent.ts';
import { calling } from '../support/model.js';
import { EXECUTIONS, fixture, stackFor } from '../support/stack.js';
import { gate, worldFor } from '../support/world.js';

const example = (path) => fileURLToPath(new URL(`../../examples/${path}`, import.meta.url));
const toolsOf = (name) => parse(readFileSync(example(`${name}/godwit.yaml`), 'utf8')).tools;

test('each example, killed in mid-loop, at its approval and at its interrupt, repeats nothing recorded', async (context) => {
  const agents = ['vercel', 'langgraph'].flatMap((name) =>
    EXECUTIONS.map((execution) => `${name}-support-${execution}`),
  );
  const cutOff = new Set();
  const midLoop = gate();
  const model = await startModelServer(({ messages, tools }) => {
    const order = messages[0].text;
    if (tools.length === 0) return `Noted: ${order}`;
    if (messages.length === 1) return calling('find_order', { order });
    if (messages.length > 3) return `Refunded: ${messages.at(-1).text}`;
    if (cutOff.has(order)) return calling('refund', { order, amount: 40 });
    if (cutOff.add(order).size === agents.length) midLoop.open();
    return new Promise(() => {});
  });
  context.onTestFinished(model.close);
  const shop = await worldFor(context, ({ body }) => ({ amount: body.amount ?? 40 }));
  expect(toolsOf('langgraph')).toEqual(toolsOf('vercel-ai'));
  const stack = await stackFor(context, {
    config: {
      modules: [fixture('framework-agents.ts')],
      tools: toolsOf('langgraph'),
      engine: { heartbeatTimeout: '3s' },
    },
    env: { SHOP_URL: shop.url, OPENAI_BASE_URL: `${model.url}/v1`, OPENAI_API_KEY: 'first-key' },
    worker: false,
  });
  const sam = await stack.as('sam', ['finance', 'support']);
  let worker = await stack.spawn('worker');
  let missions = await Promise.all(agents.map((agent) => stack.submit(agent, { request: agent })));
  async function restart(meanwhile) {
    await worker.kill();
    await meanwhile?.();
    worker = await stack.spawn('worker', { OPENAI_API_KEY: `key-${worker.pid}` });
    missions = await Promise.all(missions.map(stack.settled));
  }
  const decide = (decision) => () =>
    Promise.all(missions.flatMap(({ waits }) => waits.map(({ id }) => sam.waits.decide(id, decision))));
  const calls = (name) => shop.calls.filter((call) => call.name === name).map(({ body }) => body.order);

  await midLoop.opened;
  await restart();
  expect(missions).toMatchObject(agents.map((order) => ({ waits: [{ call: { tool: 'refund', input: { order } } }] })));
  expect(calls('refunds')).toEqual([]);

  await restart(decide({ decision: 'approve' }));
  const draft = 'Refunded: {"amount":40}';
  const done = { status: 'completed', result: { answer: draft } };
  const interrupted = { status: 'waiting', waits: [{ label: 'reply', data: { draft } }] };
  expect(missions).toMatchObject([done, done, interrupted, interrupted]);

  await restart(decide({ decision: 'answer', value: 'Sorry, and refunded.' }));
  expect(missions.slice(2).map(({ result }) => result.answer)).toEqual(Array(2).fill('Sorry, and refunded.'));
  expect([calls('orders/find').sort(), calls('refunds').sort()]).toEqual([agents.toSorted(), agents.toSorted()]);

  for (const mission of missions) {
    const requests = model.requests.filter(({ messages }) => messages[0].text === mission.agent);
    const briefings = mission.agent.startsWith('langgraph') ? [1, 1] : [];
    // By the length of each conversation: only the call that was cut off, and so never recorded, came again.
    expect(requests.map(({ messages }) => messages.length)).toEqual([...briefings, 1, 3, 3, 5]);
    expect(await stack.ledger(mission, 'fetch')).toHaveLength(requests.length - 1);
    if (briefings.length === 0) continue;
    const now = (await stack.ledger(mission, 'value')).at(-1).result;
    expect(requests.at(-1).instructions).toMatch(
      new RegExp(`Today is ${now.slice(0, 10)}.*Noted.*Noted.*Damaged`, 's'),
    );
  }
});

const hasPython = spawnSync('python3', ['--version']).status === 0;

test.skipIf(!hasPython)(
  'an agent in another language answers, or fails, by callback (needs python3)',
  async (context) => {
    const python = spawn('python3', [example('python/researcher.py')], { env: { PATH: process.env.PATH } });
    context.onTestFinished(() => python.kill());
    const [url] = await once(createInterface(python.stdout), 'line');
    const config = { tools: toolsOf('python') };
    const stack = await stackFor(context, { agents: [researcher], config, env: { RESEARCHER_URL: url } });
    const ask = async (question) => stack.ended(await stack.submit(researcher, { question }));

    expect(await Promise.all([ask('Where do godwits winter?'), ask(' ')])).toMatchObject([
      { result: { answer: 'Nothing is known about: Where do godwits winter?' } },
      { status: 'failed', error: { message: 'The question is empty.' } },
    ]);
  },
);
