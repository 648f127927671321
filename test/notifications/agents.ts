import { defineAgent, defineTool } from 'godwit';
import { z } from 'zod';

const refund = defineTool({
  name: 'refund',
  description: 'Refund an order.',
  input: z.looseObject({}),
  approval: { from: ['role:finance'], deadline: '3d', reason: 'Refunds need a second pair of eyes.' },
  run: (input) => ({ answer: `Refunded ${input.amount}.` }),
});

const bothWays = (name: string, run) =>
  ['stepwise', 'blackbox'].map((execution) =>
    defineAgent({ name: `${name}-${execution}`, version: '1', execution, input: z.any(), tools: [refund], run }),
  );

export const agents = [
  ...bothWays('refunder', (ctx, input) => ctx.invoke(refund, input)),
  /** Its input is the wait. */
  ...bothWays('asker', (ctx, input) => ctx.await(input)),
  ...bothWays('echo', async (_ctx, input) => input),
  defineAgent({
    name: 'delegator',
    version: '1',
    input: z.any(),
    agents: ['refunder-blackbox'],
    run: (ctx, input) => ctx.spawn('refunder-blackbox', input),
  }),
  defineAgent({
    name: 'concierge',
    version: '1',
    input: z.string(),
    tools: [refund],
    run: (ctx) => ctx.invoke(refund, { amount: 5 }),
  }),
];
