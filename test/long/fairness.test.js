import { setTimeout as sleep } from 'node:timers/promises';
import { test } from 'vitest';
import { bothWays, sequence, tools } from '../fixtures/world-agents.ts';
import { stackFor } from '../support/stack.js';
import { gate, worldFor } from '../support/world.js';

const env = { GODWIT_CONCURRENCY: '2' };

/** A member of another tenant. */
async function outsider(stack, tenant) {
  const client = await stack.as('ana', ['member'], tenant);
  return Object.assign(client, { submit: (agent, input) => client.missions.submit({ agent, input }) });
}

test.concurrent("a mission goes ahead of another tenant's backlog", async (context) => {
  const backlog = 40;
  const stack = await stackFor(context, { agents: sequence, env });
  const queued = gate();
  const world = await worldFor(context, () => queued.opened);
  const submit = () => stack.submit('sequence-blackbox', { url: world.url, tool: 'write' });
  const busy = await Promise.all(Array.from({ length: backlog }, submit));
  const scheduled =
    ({ id }) =>
    async () =>
      (await stack.temporal.workflow.getHandle(id).describe()).raw.pendingActivities.length;
  for (const mission of busy) await context.expect.poll(scheduled(mission), { timeout: 60_000 }).toBe(1);

  const other = await outsider(stack, 'quiet');
  const mission = await other.submit('sequence-blackbox', { url: world.url, tool: 'pay' });
  await context.expect.poll(scheduled(mission), { timeout: 60_000 }).toBe(1);
  queued.open();
  await world.called(backlog + 1);
  context.expect(world.calls.findIndex(({ name }) => name === 'pay')).toBeLessThan(backlog / 4);
});

test.concurrent('blackbox missions that hold every slot give way to another tenant, and then go on', async (context) => {
  const endless = bothWays({
    name: 'endless',
    tools,
    budget: { toolCalls: 100_000 },
    async run(ctx, { url }) {
      let body = 0;
      while (await ctx.invoke('write', { url, body })) body++;
      return body + 1;
    },
  });
  const stack = await stackFor(context, { agents: [...sequence, ...endless], env });
  let served = false;
  const [slow, quick] = await Promise.all([worldFor(context, () => sleep(200, !served)), worldFor(context)]);
  const busy = await Promise.all([1, 2].map(() => stack.submit('endless-blackbox', { url: slow.url })));
  for (const mission of busy) await stack.entry(mission, ({ kind }) => kind === 'tool');

  const other = await outsider(stack, 'quiet');
  const { id } = await other.submit('sequence-stepwise', { url: quick.url });
  context.expect(await other.missions.get(id, { wait: 300 })).toMatchObject({ status: 'completed' });
  served = true;
  const [first, second] = await Promise.all(busy.map(stack.settled));
  context.expect(first.result + second.result).toBe(slow.calls.length);
});

test.concurrent("a tenant's key is on its activities, its children and its later runs, however long its name", async (context) => {
  const agents = bothWays({
    name: 'parent',
    agents: sequence,
    run: (ctx, input) => ctx.spawn('sequence-stepwise', input),
  });
  const stack = await stackFor(context, { agents, config: { engine: { historyLimit: 30 } } });
  const held = gate();
  const world = await worldFor(context, (_, count) => (count === 6 ? held.opened : null));
  const other = await outsider(stack, 'Grünkohl & Söhne '.repeat(5).trim());
  const parent = await other.submit('parent-stepwise', { url: world.url, count: 6 });
  await world.called(6);

  const [child] = (await other.missions.list({ parentId: parent.id })).items;
  const [top, below] = await Promise.all(
    [parent, child].map(async ({ id }) => (await stack.temporal.workflow.getHandle(id).describe()).raw),
  );
  held.open();
  const { fairnessKey } = top.workflowExecutionInfo.priority;
  context.expect(fairnessKey).toMatch(/^\w{32}$/);
  context.expect(below.workflowExecutionInfo.execution.runId).not.toBe(below.workflowExecutionInfo.firstRunId);
  context.expect(below.workflowExecutionInfo.priority).toMatchObject({ fairnessKey });
});
