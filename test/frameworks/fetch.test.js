import { startModelServer } from 'godwit/testing';
import { afterAll, beforeAll, describe, test } from 'vitest';
import { APIS, heldAfter, MODES } from '../models/support.js';
import { EXECUTIONS, historyText, startStack } from '../support/stack.js';
import { gate } from '../support/world.js';
import { deployed, talkers } from './sdk-agents.js';

const price = { input: 2, output: 10 };
let stack;

beforeAll(async () => {
  // Only its price, limit and retries are used: each SDK has an address of its own.
  const model = { api: 'openai', model: 'scripted', baseUrl: 'http://127.0.0.1/v1', price, maxOutputTokens: 200 };
  const models = { default: { ...model, retry: { backoff: '1ms' } } };
  stack = await startStack({ agents: talkers, config: { models, engine: { patience: '2s' } } });
});
afterAll(() => stack?.stop());

describe.concurrent.each(EXECUTIONS)('ctx.fetch under an official SDK (%s)', (execution) => {
  async function talk({ onTestFinished }, script, { budget, key, ...input } = {}) {
    const model = await startModelServer(script);
    onTestFinished(model.close);
    const goal = `Talk, number ${deployed.size}.`;
    const deployment = { url: model.url, key };
    deployed.set(goal, deployment);
    const mission = await stack.submit(`talker-${execution}`, { goal, ...input }, { budget });
    return { model, mission, deployment };
  }

  test.for(MODES)("usage and cost are the provider's own: %j", async (mode, context) => {
    const { model, mission } = await talk(context, ['Hello.', 'Héllo again 🐦.'], { ...mode, rounds: 2 });
    const { result, usage } = await stack.settled(mission);
    const { calls, inputTokens, outputTokens } = model.tally;
    const costUsd = context.expect.closeTo((inputTokens * price.input + outputTokens * price.output) / 1e6, 9);
    context.expect([result, calls]).toEqual(['Héllo again 🐦.', 2]);
    context.expect(usage).toEqual({ modelCalls: 2, toolCalls: 0, inputTokens, outputTokens, costUsd });
  });

  test.for(APIS)('text reaches the event stream while %s is still answering', async (api, context) => {
    const seen = gate();
    async function* halves() {
      yield 'One half';
      await seen.opened;
      yield ', and the other.';
    }
    const { mission } = await talk(context, [{ text: halves() }], { api, stream: true });
    const texts = [];
    const onText = ({ text }) => texts.push(text) && seen.open();
    for await (const _ of stack.client.missions.events(mission.id, { onText }));
    context.expect(texts).toEqual(['One half', ', and the other.']);
  });

  test.for(APIS)('a 429, a 500 and a cut stream are retried, unseen by the SDK of %s', async (api, context) => {
    const busy = { status: 429, headers: { 'retry-after-ms': '150' } };
    const script = [busy, { status: 500 }, { text: 'Half an', cut: true }, 'Whole.'];
    const { mission } = await talk(context, script, { api, stream: true });
    context.expect(await stack.settled(mission)).toMatchObject({ result: 'Whole.', estimated: { modelCalls: 1 } });
    const failures = await stack.ledger(mission, 'failure');
    context.expect([failures.length, (await stack.ledger(mission, 'fetch')).length]).toEqual([3, 1]);
    context.expect(Date.parse(failures[1].startedAt) - Date.parse(failures[0].startedAt)).toBeGreaterThanOrEqual(150);
  });

  test.for(APIS)('a 400 reaches the SDK of %s, and no key is stored though errors echo it', async (api, context) => {
    const key = `MARKER-${execution}-${api}`;
    const echo = ({ index, headers }) => ({
      status: [500, 400][index],
      message: `Not with ${headers['x-api-key'] ?? headers.authorization} or ${key}-in-query`,
    });
    const { model, mission } = await talk(context, echo, { api, key });
    const { error } = await stack.settled(mission);
    context.expect(error.message).toMatch(/^400 .*Not with (Bearer )?\[redacted\] or \[redacted\]( |$)/);
    context.expect(model.requests.map(({ headers }) => JSON.stringify(headers).includes(key))).toEqual([true, true]);

    const tables = await stack.sql("select tablename from pg_tables where schemaname = 'public'");
    const [{ rows }] = await stack.sql(
      `select concat(${tables.map(({ tablename }) => `(select string_agg(t::text, '') from ${tablename} t)`)}) as rows`,
    );
    context.expect(rows).toContain('answered 500: Not with');
    context.expect(rows + historyText(await stack.histories(mission))).not.toContain('MARKER');
  });

  test.for(APIS)('the budget lowers the output limit of %s, and blocks until it is raised', async (api, context) => {
    const script = [{ text: 'Cut o', finish: 'length', usage: { input: 5, output: 50 } }, 'In full.'];
    const { model, mission } = await talk(context, script, { api, budget: { outputTokens: 50 } });
    const blocked = await stack.settled(mission);
    context.expect(blocked).toMatchObject({ waits: [{ label: 'budget_spent' }], usage: { outputTokens: 50 } });
    const raised = await stack.answer(blocked, { action: 'raiseBudget', budget: { outputTokens: 1000 } });
    context.expect(raised.result).toBe('In full.');
    context.expect(model.requests.map(({ maxOutputTokens }) => maxOutputTokens)).toEqual([50, 200]);
  });

  test('a call beyond the budget is not sent, nor one whose cost cannot be known', async (context) => {
    const [spent, unpriced] = await Promise.all([
      talk(context, () => 'Yes.', { rounds: 2, budget: { modelCalls: 1 } }),
      talk(context, () => 'Yes.', { model: 'unlisted', budget: { costUsd: 1 } }),
    ]);
    context.expect((await stack.settled(spent.mission)).waits).toMatchObject([{ label: 'budget_spent' }]);
    context.expect((await stack.settled(unpriced.mission)).error.message).toContain('needs a price for unlisted');
    context.expect([spent.model.requests.length, unpriced.model.requests.length]).toEqual([1, 0]);
    context.expect(await stack.ledger(unpriced.mission, 'fetch')).toHaveLength(1);
  });

  test('a new key and a new host serve an open mission', async (context) => {
    const { model, mission, deployment } = await talk(context, ['First.'], { rounds: 2, pause: true });
    const paused = await stack.settled(mission);
    const moved = await startModelServer(['Second.']);
    context.onTestFinished(moved.close);
    Object.assign(deployment, { key: 'rotated', url: moved.url });
    context.expect((await stack.answer(paused, 'yes')).result).toBe('Second.');
    const keys = [...model.requests, ...moved.requests].map(({ headers }) => headers.authorization);
    context.expect(keys).toEqual(['Bearer some-key', 'Bearer rotated']);
  });

  test('a changed prompt blocks the mission, names the step, and is not sent', async (context) => {
    const { model, mission, deployment } = await talk(context, () => 'Yes.', { rounds: 2, pause: true });
    const paused = await stack.settled(mission);
    const [{ step }] = await stack.ledger(mission, 'fetch');
    deployment.prompt = ' Briefly.';
    const blocked = await stack.answer(paused, 'yes');
    context
      .expect(blocked.waits)
      .toMatchObject([{ label: 'divergence', reason: context.expect.stringContaining(step) }]);
    context.expect(model.requests).toHaveLength(1);
    deployment.prompt = '';
    context.expect((await stack.answer(blocked, { action: 'retry' })).result).toBe('Yes.');
  });

  test('each round stores as much as the one before, while its request grows', async (context) => {
    const { model, mission } = await talk(context, () => 'word '.repeat(100), { rounds: 6 });
    await stack.settled(mission);
    const growth = (values) => JSON.stringify(values[5]).length / JSON.stringify(values[1]).length;
    context.expect(growth(model.requests.map(({ body }) => body))).toBeGreaterThan(4);
    for (const kind of ['claim', 'fetch']) context.expect(growth(await stack.ledger(mission, kind))).toBeLessThan(1.1);
  });

  test('abort closes the connection', async (context) => {
    const asked = gate();
    const script = (request) => asked.open(request) ?? { text: heldAfter('Once upon') };
    const { model, mission } = await talk(context, script, { stream: true });
    const { closed } = await asked.opened;
    await stack.fetch(`/v1/missions/${mission.id}/cancel`, { body: { reason: 'Enough.', abort: true } });
    await closed;
    context.expect([(await stack.ended(mission)).status, model.requests.length]).toEqual(['cancelled', 1]);
  });
});
