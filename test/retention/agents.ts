import { worldTool } from '../fixtures/world-agents.ts';
import { box, double, gated, parents, steps, write } from '../kit/agents.ts';

const approval = (ctx, data) => ctx.await({ kind: 'approval', label: 'go', from: 'role:finance', data });

export const agents = parents({
  echo: (_ctx, input) => input,
  asking: (ctx, input) => approval(ctx, input),
  slow: {
    /** `pay` does not heed the signal that cuts a call off. */
    tools: [write, gated, worldTool('pay', 'unsafe')],
    async run(ctx, { url, text, tool = 'pay' }) {
      await ctx.analytics.emit('seen', { text });
      await ctx.commit('said', text);
      await ctx.invoke(tool, { url, body: text });
      return ctx.invoke(write, { url, body: 'after' });
    },
  },
  async family(ctx, { url, text }) {
    await ctx.spawn(box, { job: 'sum', items: [], text });
    await ctx.spawn(steps, { job: 'gated', url, n: text }, { detached: true });
    return ctx.spawn(steps, { job: 'gated', url, n: text });
  },
  brief: {
    retention: '1s',
    async run(ctx, { url, detach }) {
      await ctx.spawn(box, { job: 'double', n: 1 });
      return detach ? ctx.spawn(box, { job: 'gated', url, n: 1 }, { detached: true }) : null;
    },
  },
  fleeting: { retention: '0s', run: (ctx) => approval(ctx) },
  crowd: (ctx, { text }) =>
    ctx.map(Array(200).keys(), (n) => ctx.spawn(n % 2 ? steps : box, { job: 'nest', depth: 1, text })),
  async lengthy(ctx) {
    for (let n = 0; n < 12; n++) await ctx.invoke(double, n);
    return approval(ctx);
  },
});
