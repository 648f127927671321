import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { startModelServer } from 'godwit/testing';
import { expect } from 'vitest';
import { parse } from 'yaml';
import { resultsIn } from '../support/model.js';
import { stackFor } from '../support/stack.js';
import { worldFor } from '../support/world.js';
import { EXAMPLES, hostOf, KIT } from './support.js';

const lookUp = (order) => ({ name: 'look_up', input: { order } });
const ANSWER = 'Both orders are settled.';
const ROUNDS = [
  { calls: [lookUp('A-1'), lookUp('A-2')] },
  { calls: [{ name: 'refund', input: { order: 'A-1', amount: 40.5 } }, lookUp('A-3')] },
  { text: ANSWER },
];
export const REQUEST = 'Order A-1 arrived broken. What about A-2?';
export const EFFECTS = ['look_up A-1', 'look_up A-2', 'look_up A-3', 'refund A-1'];
export const EXAMPLE_HOST = parse(readFileSync(join(EXAMPLES, 'godwit.yaml'), 'utf8')).hosts.support;

/** A shop, and a model that asks for two rounds of parallel calls. `before` is awaited ahead of each reply. */
export async function shopAndModel(context, before = () => {}) {
  const shop = await worldFor(context, ({ name, body }) => ({ [name]: body.order, note: 'Größe ✓' }));
  const model = await startModelServer(async ({ index }) => {
    await before(index);
    return ROUNDS[index];
  });
  context.onTestFinished(model.close);
  const effects = () => shop.calls.map(({ name, body }) => `${name} ${body.order}`).sort();
  return { shop, model, effects, answer: ANSWER };
}

/** Runs an example with its host killed during the second model call, and its worker killed during the approval. */
export async function expectToSurviveKills(context, framework, python) {
  let worker;
  const kill = (round) => round === 1 && process.kill(hostOf(worker), 'SIGKILL');
  const { shop, model, effects, answer } = await shopAndModel(context, kill);
  const host = { ...EXAMPLE_HOST, cwd: EXAMPLES, env: { ...EXAMPLE_HOST.env, PYTHONPATH: KIT } };
  const price = { input: 1, output: 2 };
  const stack = await stackFor(context, {
    config: { hosts: { support: host }, models: { default: { ...model.settings(), apiKey: 'the-real-key', price } } },
    env: { FRAMEWORK: framework, PYTHON: python, SHOP_URL: shop.url },
    worker: false,
  });
  worker = await stack.spawn('worker');
  const firstHost = hostOf(worker);

  const waiting = await stack.run('support', { request: REQUEST });
  expect(waiting.waits, JSON.stringify(waiting.error)).toMatchObject([{ label: 'refund', owners: ['role:finance'] }]);
  expect(hostOf(worker)).not.toBe(firstHost);
  expect(effects()).toEqual(EFFECTS.slice(0, 3));

  await worker.kill();
  const finance = await stack.as('sam', ['finance']);
  await finance.waits.decide(waiting.waits[0].id, { decision: 'approve' });
  await stack.spawn('worker');
  const done = await stack.settled(waiting);
  expect(done, JSON.stringify([done.error, done.waits])).toMatchObject({ status: 'completed', result: answer });

  expect(effects()).toEqual(EFFECTS);
  expect(shop.calls.at(-1).body).toEqual({ order: 'A-1', amount: 40.5 });
  expect([model.requests.length, model.refusals]).toEqual([3, []]);
  expect(model.requests.map(({ headers }) => headers.authorization)).toEqual(Array(3).fill('Bearer the-real-key'));
  expect(model.requests[0].tools.map(({ name, input }) => [name, input.required.toSorted()]).sort()).toEqual([
    ['look_up', ['order']],
    ['refund', ['amount', 'order']],
  ]);
  const results = resultsIn(model.requests[2]).filter(({ role }) => role === 'tool');
  expect(results.map(({ text }) => text)).toEqual([
    expect.stringMatching(/refund.*A-1.*Größe ✓/),
    expect.stringContaining('A-3'),
  ]);
  expect(done.usage).toMatchObject({ modelCalls: 3, toolCalls: 4, outputTokens: model.tally.outputTokens });
  expect(done.usage.costUsd).toBeGreaterThan(0);
  expect(await stack.ledger(done, 'failure')).toEqual([]);
}
