import { defineAgent, defineTool, StepError, z } from 'godwit';

const Refund = z.object({ order: z.string(), amount: z.number() });

export const refund = defineTool({
  name: 'refund',
  description: 'Refund an order.',
  input: Refund,
  effect: 'idempotent',
  approval: { from: 'manager', deadline: '3 working days', when: ({ amount }) => amount > 100 },
  run: ({ amount }, { idempotencyKey }) => ({ paid: amount, reference: idempotencyKey }), // your payment API here
});

export const refunder = defineAgent({
  name: 'refunder',
  version: '1',
  input: Refund,
  tools: [refund],
  run: (ctx, input) =>
    ctx.invoke(refund, input).catch((error) => {
      if (error instanceof StepError && ['rejected', 'expired'].includes(error.code)) return { refused: error.message };
      throw error;
    }),
});
