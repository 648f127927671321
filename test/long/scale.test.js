import { test } from 'vitest';
import { box, double, parents } from '../kit/agents.ts';
import { stackFor } from '../support/stack.js';

const COUNT = 10_000;
const SUM = (COUNT * (COUNT - 1)) / 2;
const alone = { budget: { toolCalls: COUNT }, agents: [] };
const add = (a, b) => a + b;

const agents = parents({
  each: { ...alone, run: (ctx) => ctx.reduce(ctx.map(Array(COUNT).keys(), double, { concurrency: 32 }), add, 0) },
  parts(ctx) {
    const sums = ctx.map(Array(COUNT).keys(), (items) => ctx.spawn(box, { job: 'sum', items }), {
      partition: 100,
      concurrency: 60,
    });
    return ctx.reduce(sums, add, 0);
  },
  counter: {
    ...alone,
    init: () => 0,
    async step(ctx, done, { atOnce }) {
      if (done === COUNT) return { result: done };
      await Promise.all(Array.from({ length: atOnce }, (_, n) => ctx.invoke(double, done + n)));
      return { state: done + atOnce };
    },
  },
});

test('map takes 10,000 items, as calls and as partitions for children', async (context) => {
  const stack = await stackFor(context, { agents });
  context.expect((await stack.run('each-blackbox')).result).toBe(SUM * 2);
  context.expect((await stack.run('parts-stepwise')).result).toBe(SUM);
});

test.for([
  ['stepwise', 10, 2100],
  ['blackbox', 1, 30],
])(
  'a durable agent runs 10,000 steps with bounded history (%s, %i at once)',
  { timeout: 1_000_000 },
  async ([execution, atOnce, most], context) => {
    const stack = await stackFor(context, { agents });
    const { id } = await stack.submit(`counter-${execution}`, { atOnce });
    await stack.entry({ id }, ({ kind }) => kind === 'tool');
    const histories = await stack.histories({ id });
    context.expect(await stack.settled({ id })).toMatchObject({ result: COUNT, usage: { toolCalls: COUNT } });
    context.expect(Math.max(...histories.map(({ events }) => events.length))).toBeLessThan(most);
  },
);
