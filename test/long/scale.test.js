import { test } from 'vitest';
import { box, double, parents } from '../kit/agents.ts';
import { stackFor } from '../support/stack.js';

const COUNT = 10_000;
const SUM = (COUNT * (COUNT - 1)) / 2;
const ROUND = 10;
const add = (a, b) => a + b;

const agents = parents({
  each: (ctx) =>
    ctx.reduce(
      ctx.map(Array(COUNT).keys(), (n) => ctx.step('copy', () => n), { concurrency: 200 }),
      add,
      0,
    ),
  parts(ctx) {
    const sums = ctx.map(Array(COUNT).keys(), (items) => ctx.spawn(box, { job: 'sum', items }), {
      partition: 150,
      concurrency: 60,
    });
    return ctx.reduce(sums, add, 0);
  },
  /** Each round is ten steps, of which `calls` are tool calls. */
  counter: {
    budget: { toolCalls: COUNT },
    agents: [],
    init: () => 0,
    async step(ctx, done, { calls }) {
      if (done === COUNT) return { result: done };
      await Promise.all(Array.from({ length: ROUND - calls }, () => ctx.random()));
      for (let call = 0; call < calls; call++) await ctx.invoke(double, done);
      return { state: done + ROUND };
    },
  },
});

test('map takes 10,000 items, one by one and as partitions for children', async (context) => {
  const stack = await stackFor(context, { agents });
  for (const agent of ['each-blackbox', 'parts-stepwise']) context.expect((await stack.run(agent)).result).toBe(SUM);
});

test.for([
  ['stepwise', 1, 2050],
  ['blackbox', ROUND, 30],
])(
  'a durable agent runs 10,000 steps with bounded history (%s, %i in ten of them calls)',
  async ([execution, calls, most], context) => {
    const stack = await stackFor(context, { agents });
    const { id } = await stack.submit(`counter-${execution}`, { calls });
    await stack.entry({ id }, ({ kind }) => kind === 'tool');
    const histories = await stack.histories({ id });
    context
      .expect(await stack.settled({ id }))
      .toMatchObject({ result: COUNT, usage: { toolCalls: (COUNT / ROUND) * calls } });
    context.expect(Math.max(...histories.map(({ events }) => events.length))).toBeLessThan(most);
  },
);
