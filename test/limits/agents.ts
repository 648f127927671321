import { defineTool, z } from 'godwit';
import { bothWays, worldTool } from '../fixtures/world-agents.ts';

const EXECUTIONS = ['stepwise', 'blackbox'];

/** Each test has tools of its own under each execution, since a limit belongs to a name. */
const limited = (name: string, limit: object) =>
  EXECUTIONS.map((execution) => worldTool(`${name}_${execution}`, 'unsafe', { limit }));

const tools = [
  ...limited('single', { concurrency: 1 }),
  ...limited('daily', { rate: '1/d' }),
  worldTool('free', 'idempotent'),
  defineTool({ name: 'noop', description: 'Does nothing.', input: z.any(), effect: 'read', run: () => 'done' }),
];

export const agents = [
  ...bothWays({
    name: 'caller',
    tools,
    run: (ctx, { tool, url, bodies }) => Promise.all(bodies.map((body) => ctx.invoke(tool, { url, body }))),
  }),
  ...bothWays({
    name: 'solo',
    concurrency: 1,
    tools,
    async run(ctx, { url, body, asks }) {
      if (asks) await ctx.await({ kind: 'answer', label: 'go on' });
      return ctx.invoke('free', { url, body });
    },
  }),
  ...EXECUTIONS.map((execution, index) => {
    const name = `nested-${execution}`;
    const run = async (ctx, depth) => (depth > 0 ? ctx.spawn(name, depth - 1) : ctx.invoke('noop', {}));
    return bothWays({ name: 'nested', concurrency: 1, tools, agents: [name], run })[index];
  }),
  ...bothWays({
    name: 'thinker',
    run: (ctx, { model, prompts }) =>
      Promise.all(prompts.map(async (prompt) => (await ctx.turn({ model, prompt, conversation: prompt })).text)),
  }),
  ...bothWays({
    name: 'employer',
    agents: ['thinker-stepwise'],
    run: (ctx, input) => ctx.spawn('thinker-stepwise', input, { labels: { team: 'elsewhere' } }),
  }),
  ...bothWays({
    name: 'fetcher',
    async run(ctx, { url }) {
      const body = JSON.stringify({ model: 'rationed', messages: [{ role: 'user', content: 'Hi' }] });
      return (await ctx.fetch(`${url}/chat/completions`, { method: 'POST', body })).status;
    },
  }),
  ...bothWays({ name: 'sleeper', run: (ctx) => ctx.sleep('700ms') }),
  ...bothWays({
    name: 'guardian',
    agents: ['sleeper-stepwise'],
    async run(ctx) {
      await ctx.spawn('sleeper-stepwise', {});
      await ctx.sleep('300ms');
      return ctx.await({ kind: 'answer', label: 'awake' });
    },
  }),
];
