import { defineAgent, defineObservation, defineTool, ToolError, z } from 'godwit';

/** A fictional warehouse. A real tool would call a real system here. */
export const held = new Map<string, string>();

export const release = defineTool({
  name: 'release',
  description: 'Give held stock back.',
  input: z.object({ hold: z.string() }),
  effect: 'idempotent',
  run: ({ hold }) => held.delete(hold),
});

export const hold = defineTool({
  name: 'hold',
  description: 'Hold one item of stock.',
  input: z.object({ sku: z.string() }),
  effect: 'idempotent',
  run({ sku }, { idempotencyKey }) {
    if (sku === 'sold-out') throw new ToolError(`There is no ${sku} left.`, { code: 'no_stock' });
    held.set(idempotencyKey, sku);
    return { id: idempotencyKey };
  },
  compensate: { tool: release, input: (_input, result) => ({ hold: result.id }) },
});

const ordered = defineObservation('ordered', z.object({ items: z.number() }));

export const order = defineAgent({
  name: 'order',
  version: '1',
  input: z.object({ skus: z.array(z.string()) }),
  tools: [hold],
  async run(ctx, { skus }) {
    const holds = await ctx.map(skus, (sku) => ctx.invoke(hold, { sku }));
    await ctx.commit('order', skus, { gate: { from: 'role:buyer', deadline: '2 working days' } });
    await ctx.analytics.emit(ordered, { items: skus.length });
    return holds.map(({ id }) => id);
  },
});

export const critic = defineAgent({
  name: 'critic',
  version: '1',
  execution: 'blackbox',
  input: z.array(z.string()),
  init: () => ({ next: 0, unhappy: 0 }),
  async step(ctx, { next, unhappy }, reviews) {
    if (next === reviews.length) return { result: unhappy };
    const prompt = `Is this customer unhappy?\n${reviews[next]}`;
    const { output } = await ctx.turn({ prompt, conversation: `review-${next}`, output: z.boolean() });
    return { state: { next: next + 1, unhappy: unhappy + Number(output) } };
  },
});

export const survey = defineAgent({
  name: 'survey',
  version: '1',
  input: z.object({ reviews: z.array(z.string()) }),
  agents: [critic],
  budget: { modelCalls: 10_000 },
  async run(ctx, { reviews }) {
    const counts = ctx.map(reviews, critic, { partition: 50, concurrency: 4 });
    const unhappy = await ctx.reduce(counts, (sum, count) => sum + count, 0);
    await ctx.await({ kind: 'approval', label: 'publish', from: 'role:editor', data: { unhappy } });
    return { unhappy };
  },
});
