import { randomBytes } from 'node:crypto';
import { defineTool, ToolError, z } from 'godwit';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { bothWays, sequence, tools } from '../fixtures/world-agents.ts';
import { EXECUTIONS, startStack } from '../support/stack.js';
import { worldFor } from '../support/world.js';

const AWKWARD = ['nul \0 here', 'lone \ud83d surrogate', 'C:\\new\\table\\u0041', '\\u0000', `it's "$1" 🦤`];

const complain = defineTool({
  name: 'complain',
  description: 'Fails with the given text.',
  effect: 'read',
  input: z.string(),
  run: (text) => Promise.reject(new ToolError(text)),
});

const agents = [
  ...sequence,
  ...bothWays({
    name: 'awkward',
    tools: [...tools, complain],
    init: ({ text }) => ({ [text]: text }),
    async step(ctx, state, { url, text }) {
      if (!state.done) return { state: { done: await ctx.commit(text, await ctx.step(text, () => state)) } };
      const complaint = await ctx.invoke(complain, text).catch((error) => error.message);
      return { result: [state.done, complaint, await ctx.invoke('pay', { url, body: state.done })] };
    },
  }),
  ...bothWays({ name: 'complainer', tools: [complain], run: (ctx, { text }) => ctx.invoke(complain, text) }),
  ...bothWays({
    name: 'measure',
    tools,
    async run(ctx, { url }) {
      const { length } = await ctx.invoke('pay', { url, body: 'fetch' });
      return ctx.invoke('write', { url, body: length });
    },
  }),
  ...bothWays({
    name: 'rounds',
    tools,
    init: () => 0,
    step: async (ctx, n, { url, count }) =>
      n === count ? { result: n } : (await ctx.invoke('write', { url, body: n })) && { state: n + 1 },
  }),
];

let stack;
beforeAll(async () => {
  stack = await startStack({ agents });
});
afterAll(() => stack.stop());

describe.each(EXECUTIONS)('%s', (execution) => {
  test.for(AWKWARD)('%j comes back unchanged from every place that holds text', async (text, context) => {
    const { url } = await worldFor(context, () => ({ status: 502 }));
    const record = { [text]: text };
    const blocked = await stack.run(`awkward-${execution}`, { url, text }, { labels: { [execution]: text } });
    expect(blocked).toMatchObject({
      input: { text },
      labels: { [execution]: text },
      waits: [{ call: { input: { body: record } } }],
    });

    const value = { action: 'outcome', result: record };
    const wait = await stack.client.waits.decide(blocked.waits[0].id, { decision: 'answer', value, comment: text });
    expect(wait.decisions).toMatchObject([{ value, comment: text }]);
    expect((await stack.settled(blocked)).result).toEqual([record, text, record]);
    expect(await stack.entry(blocked, ({ kind }) => kind === 'fact')).toMatchObject({ name: text, result: record });

    // A URL cannot carry a lone surrogate.
    const filter = text.isWellFormed() ? { label: `${execution}:${text}` } : { threadId: blocked.threadId };
    expect((await stack.client.missions.list(filter)).items.map(({ id }) => id)).toEqual([blocked.id]);
    expect((await stack.client.waits.list()).items[0]).toEqual(wait);
  });

  test.each([0, 1])('a long error is cut between emoji, not through one (%i)', async (offset) => {
    const { error } = await stack.run(`complainer-${execution}`, { text: 'x'.repeat(offset) + '🦤'.repeat(9000) });
    expect([error.message.isWellFormed(), error.message.endsWith('🦤…')]).toEqual([true, true]);
  });

  test.for([1_900_000, 2_100_000, 10_000_000])(
    'a result of %i bytes is one effect, and usable',
    async (size, context) => {
      const { url, calls } = await worldFor(context, ({ body }) => (body === 'fetch' ? 'x'.repeat(size) : body));
      const mission = await stack.run(`measure-${execution}`, { url });
      expect([mission.result, calls.length]).toEqual([size, 2]);
      expect((await stack.ledger(mission, 'tool'))[0].result).toHaveLength(size);
    },
  );

  test('four times the steps take four times the storage', async (context) => {
    const { url } = await worldFor(context, () => randomBytes(1000).toString('hex'));
    async function stored(count) {
      const mission = await stack.run(`rounds-${execution}`, { url, count });
      const [{ bytes }] = await stack.sql('select sum(length(body))::int as bytes from entries where mission_id = $1', [
        mission.id,
      ]);
      return { ledger: bytes, history: JSON.stringify(await stack.histories(mission)).length };
    }
    const [few, many] = await Promise.all([stored(15), stored(60)]);
    expect(many.ledger / few.ledger).toBeGreaterThan(3.5);
    expect(many.ledger / few.ledger).toBeLessThan(4.1);
    expect(many.history / few.history).toBeLessThan(4.1);
  });
});
