import { defineAgent, defineTool, ToolError, z } from 'godwit';
import { bothWays } from '../fixtures/world-agents.ts';

/** Calls the outside system at `url`, whose 4xx is a definite no. */
function outside(name: string, more = {}) {
  return defineTool({
    name,
    description: `Does ${name}.`,
    input: z.object({ url: z.string(), body: z.any().optional() }),
    effect: 'idempotent',
    retry: { attempts: 2, backoff: '10ms' },
    ...more,
    async run({ url, body }, { idempotencyKey, callbackUrl, signal }) {
      const headers = { 'idempotency-key': idempotencyKey };
      const sent = JSON.stringify(callbackUrl ? { callbackUrl } : (body ?? null));
      const response = await fetch(`${url}/${name}`, { method: 'POST', headers, body: sent, signal });
      if (response.status >= 500) throw new Error(`HTTP ${response.status}`);
      if (!response.ok) throw new ToolError('No.');
      return response.json();
    },
  });
}

export const release = outside('release');
export const reserve = outside('reserve', {
  compensate: { tool: release, input: ({ url }, result) => ({ url, body: result }) },
});
export const write = outside('write');
export const gated = outside('gated', { approval: { from: 'role:finance' } });
export const secret = outside('secret');
export const double = defineTool({
  name: 'double',
  description: 'Doubles.',
  effect: 'read',
  input: z.number(),
  run: (n) => (n < 0 ? Promise.reject(new ToolError('It is negative.', { code: 'negative' })) : n * 2),
});

export const caught = (handle) => handle.catch(({ code }) => code);

/** What a child can be told to do. */
const JOBS = {
  double: (ctx, { n }) => ctx.invoke(double, n),
  sum: (ctx, { items }) => ctx.reduce(items, (total, n) => total + n, 0),
  write: (ctx, { url, n }) => ctx.invoke(write, { url, body: n }),
  async gated(ctx, { url, n }) {
    await ctx.invoke(reserve, { url, body: n });
    return ctx.invoke(gated, { url, body: n });
  },
  async talk(ctx, { goal, n = 1 }) {
    for (let turn = 0; turn < n; turn++) await ctx.turn(goal);
    return ctx.mission;
  },
  nest: (ctx, { depth }) => (depth > 0 ? ctx.spawn(ctx.agent.name, { job: 'nest', depth: depth - 1 }) : 'bottom'),
};

export const [steps, box] = ['stepwise', 'blackbox'].map((execution) =>
  defineAgent({
    name: `helper-${execution}`,
    version: '1',
    execution,
    input: z.looseObject({ job: z.string() }),
    tools: [double, write, reserve, gated],
    agents: [`helper-${execution}`],
    run: (ctx, input) => JOBS[input.job](ctx, input),
  }),
);

export const elite = defineAgent({
  name: 'elite',
  version: '1',
  input: z.any(),
  access: { start: ['role:board'] },
  run: () => 'in',
});

/** Each script under both executions, with every tool but `secret`, and the children above. */
export const parents = (scripts) =>
  Object.entries(scripts).flatMap(([name, program]) =>
    bothWays({
      name,
      tools: [double, write, reserve, gated],
      agents: [steps, box, elite],
      ...(typeof program === 'function' ? { run: program } : program),
    }),
  );

/** For workers that run as processes. */
export const killable = parents({
  async saga(ctx, { url }) {
    for (const n of [1, 2, 3]) await ctx.invoke(reserve, { url, body: n });
    throw new Error('It went wrong.');
  },
  crowd: (ctx, { goal }) =>
    ctx.map(Array(20).keys(), (n) => ctx.spawn(n % 2 ? steps : box, { job: 'talk', goal, n: 3 }), { concurrency: 20 }),
  async hybrid(ctx, { url, goal }) {
    await ctx.invoke(write, { url, body: 'before' });
    const found = await ctx.spawn('specialist', { goal });
    return [found, await ctx.invoke(write, { url, body: 'after' })];
  },
}).map((agent) => (agent.name.startsWith('hybrid') ? { ...agent, agents: ['specialist'] } : agent));
