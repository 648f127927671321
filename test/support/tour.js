import { gatedTools } from '../fixtures/gated-agents.ts';
import { bothWays } from '../fixtures/world-agents.ts';
import { approve, hire } from '../waits/support.js';
import { EXECUTIONS } from './stack.js';
import { worldFor } from './world.js';

export const tourAgents = bothWays({
  name: 'tour',
  tools: gatedTools,
  agents: ['inquiry'],
  async run(ctx, { url }) {
    const { answered } = await ctx.spawn('inquiry', { question: 'When are refunds paid?' });
    return [answered, await ctx.invoke('refund', { url, body: 'paid' })];
  },
});

/** Uses most of what touches the database once, on a stack with `tourAgents`. */
export async function takeTour(context, stack) {
  const { expect } = context;
  const { client } = stack;
  const world = await worldFor(context);
  const { ana, fay } = await hire(stack);
  await client.documents.put({ id: 'refunds.md', bytes: Buffer.from('# Refunds\n\nRefunds are paid on Fridays.') });
  expect((await ana.documents.search('refund')).items).toMatchObject([{ documentId: 'refunds.md' }]);
  expect((await ana.directory.search('fay')).items).toMatchObject([{ id: 'fay' }]);

  for (const execution of EXECUTIONS) {
    const submission = { agent: `tour-${execution}`, input: { url: world.url } };
    const mission = await ana.missions.submit(submission, { idempotencyKey: execution });
    const streamed = [];
    for await (const entry of ana.missions.events(mission.id)) {
      if (entry.seq) streamed.push(entry);
      if (entry.kind === 'wait.opened') await approve(fay, { id: entry.waitId });
    }
    expect(await stack.settled(mission)).toMatchObject({ status: 'completed', result: [true, 'paid'] });
    expect(streamed).toEqual(await stack.ledger(mission));
    expect((await stack.fetch(`/v1/missions/${mission.id}`, { method: 'DELETE' })).status).toBe(202);
  }
  expect(world.calls).toHaveLength(EXECUTIONS.length);
  const metrics = async () => (await stack.fetch('/metrics')).text();
  await expect.poll(metrics, { timeout: 60_000, interval: 500 }).toMatch(/^godwit_missions_ended_total/m);
}
