// What the agents are made of: a script that follows a plan, and tools that call the outside world. The last release loads it too.
import { AgentError, defineAgent, defineTool, z } from 'godwit';
import { EXECUTIONS, RETRY, startOf, TOOLS } from './plans.js';

export const Input = z.object({ id: z.string(), amount: z.number() });

export async function callWorld(name, input, { idempotencyKey, signal }) {
  // By the true time, since this worker's `Date` may be skewed.
  const beganAt = Date.now() - Number(process.env.CLOCK_SKEW_MS ?? 0);
  const body = JSON.stringify({ beganAt, worker: process.pid, input });
  const headers = { 'idempotency-key': idempotencyKey };
  const response = await fetch(`${process.env.WORLD_URL}/${name}`, { method: 'POST', headers, body, signal });
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  return response.json();
}

export function toolNamed(name, options) {
  const { effect, gated, undo, fragile } = TOOLS[name];
  return defineTool({
    ...{ name, effect, input: Input, timeout: '3s', description: `Asks the outside world to ${name}.` },
    retry: fragile ? undefined : RETRY,
    approval: gated && { from: 'role:finance', deadline: '4m' },
    compensate: undo && { tool: toolNamed(undo) },
    run: (input, context) => callWorld(name, input, context),
    ...options,
  });
}

export const tools = Object.keys(TOOLS)
  .filter((name) => !TOOLS[name].undoes && !TOOLS[name].featured)
  .map((name) => toolNamed(name));

function take(ctx, { tool, input, turn, event, child }) {
  if (tool) return ctx.invoke(tool, input);
  if (turn) return ctx.turn({ prompt: JSON.stringify({ id: turn }), conversation: turn });
  if (event) return ctx.await({ kind: 'event', label: event, deadline: '1d' });
  const { agent, input: childInput, labels } = startOf(child);
  return ctx.spawn(agent, childInput, { labels });
}

/** It goes on after a rejection or a child's failure. One that is to be cancelled waits for that. */
export const script = {
  input: z.object({ rounds: z.array(z.array(z.any())), ends: z.string() }),
  async run(ctx, { rounds, ends }) {
    for (const round of rounds) await Promise.allSettled(round.map((step) => take(ctx, step)));
    if (ends === 'failed') throw new AgentError('It fails, as planned.', { code: 'planned' });
    if (ends === 'cancelled') await ctx.sleep('1d');
  },
};

export const bothWays = (kind, agent) =>
  EXECUTIONS.map((execution) =>
    defineAgent({ name: `${kind}-${execution}`, version: '1', execution, tools, ...agent }),
  );
