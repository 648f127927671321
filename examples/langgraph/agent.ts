import { Command, INTERRUPT, isInterrupted } from '@langchain/langgraph';
import { defineAgent, z } from 'godwit';
import { supportGraph } from './graph.ts';

export const support = defineAgent({
  name: 'langgraph-support',
  version: '1',
  execution: 'blackbox',
  input: z.object({ request: z.string() }),
  tools: ['find_order', 'refund'],
  async run(ctx, { request }) {
    const graph = supportGraph(ctx);
    const config = { configurable: { thread_id: ctx.mission.id } };
    let state = await graph.invoke({ messages: [request] }, config);
    while (isInterrupted(state)) {
      const data = state[INTERRUPT][0]?.value;
      const schema = z.string().min(1);
      const resume = await ctx.await({ kind: 'answer', label: 'reply', from: 'role:support', data, schema });
      state = await graph.invoke(new Command({ resume }), config);
    }
    return { answer: state.reply };
  },
});
