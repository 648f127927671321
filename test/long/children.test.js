import { fileURLToPath } from 'node:url';
import { startModelServer } from 'godwit/testing';
import { describe, test } from 'vitest';
import * as kit from '../kit/agents.ts';
import { callsOf } from '../kit/support.js';
import { calling } from '../support/model.js';
import { EXECUTIONS, stackFor, underBoth } from '../support/stack.js';
import { gate, worldFor } from '../support/world.js';

const killable = {
  modules: [fileURLToPath(new URL('../kit/agents.ts', import.meta.url))],
  engine: { heartbeatTimeout: '2s' },
};

/** A stack whose worker is a process, and `restart`, which kills that and starts another. */
async function crashable(context, script, config = {}) {
  const model = await startModelServer(script);
  context.onTestFinished(model.close);
  const specialist = { instructions: 'Look into it.', execution: 'blackbox', tools: ['write', 'gated'] };
  const models = { default: { ...model.settings(), maxOutputTokens: 100 } };
  const stack = await stackFor(context, {
    agents: Object.values(kit).flat(),
    config: { ...killable, models, agents: { specialist }, ...config },
    worker: false,
  });
  const worker = await stack.spawn('worker');
  async function restart() {
    await worker.kill();
    await stack.startWorker();
  }
  return { stack, model, restart };
}

test.concurrent('compensation goes on after a crash, under the same key, and repeats nothing recorded', async (context) => {
  const { stack, restart } = await crashable(context, []);
  const cases = await underBoth(async (execution) => {
    const world = await worldFor(context, ({ body }, count) => (count === 5 ? new Promise(() => {}) : body));
    const mission = await stack.submit(`saga-${execution}`, { url: world.url });
    await world.called(5);
    return { world, mission };
  });
  await restart();

  for (const { world, mission } of cases) {
    context.expect((await stack.settled(mission)).compensation).toMatchObject({ undone: { length: 3 }, notUndone: [] });
    context.expect(callsOf(world).slice(3)).toEqual(['release 3', 'release 2', 'release 2', 'release 1']);
    context.expect(world.calls[5].key).toBe(world.calls[4].key);
  }
});

describe.concurrent.each(EXECUTIONS)('%s', (execution) => {
  test.concurrent("with one budget, twenty children and a restart, the provider's tally stays within the cap", async (context) => {
    const midway = gate();
    const script = ({ index }) =>
      (index === 12 && midway.open()) || { text: 'Hello.', usage: { input: 20, output: 100 } };
    const { stack, model, restart } = await crashable(context, script);
    const budget = { modelCalls: 45, outputTokens: 3000 };
    const submitted = await stack.submit(`crowd-${execution}`, { goal: 'Talk.' }, { budget });
    await midway.opened;
    await restart();

    const mission = await stack.settled(submitted);
    context.expect([mission.status, mission.usage.outputTokens]).toEqual(['blocked', 3000]);
    context.expect(mission.waits.filter(({ label }) => label !== 'budget_spent')).toEqual([]);
    context.expect(model.tally.outputTokens).toBeLessThanOrEqual(3000);
    context.expect(model.tally.calls).toBeLessThanOrEqual(mission.usage.modelCalls);
    const raised = await stack.answer(mission, {
      action: 'raiseBudget',
      budget: { modelCalls: 100, outputTokens: 10_000 },
    });
    context.expect([raised.status, raised.result.length]).toEqual(['completed', 20]);
  });
});

test('a crash inside a black box repeats no recorded call, and an approval inside it holds no worker', async (context) => {
  const world = await worldFor(context, ({ body }, count) => (count === 3 ? new Promise(() => {}) : body));
  const call = (tool, body) => calling(tool, { url: world.url, body });
  const { stack, model, restart } = await crashable(context, [
    call('write', 1),
    call('write', 2),
    call('gated', 3),
    'Found.',
  ]);
  const mission = await stack.submit('hybrid-stepwise', { url: world.url, goal: 'Look.' });
  await world.called(3);
  await restart();

  const [wait] = (await stack.settled(mission)).waits;
  const pending = async (id) => (await stack.temporal.workflow.getHandle(id).describe()).raw.pendingActivities;
  for (const id of [mission.id, wait.missionId])
    await context.expect.poll(() => pending(id), { timeout: 20_000 }).toEqual([]);
  await (await stack.as('fay', ['finance'])).waits.decide(wait.id, { decision: 'approve' });

  context.expect((await stack.settled(mission)).result).toEqual([{ answer: 'Found.' }, 'after']);
  context
    .expect(callsOf(world))
    .toEqual(['write "before"', 'write 1', 'write 2', 'write 2', 'gated 3', 'write "after"']);
  context.expect(model.requests).toHaveLength(4);
  const [{ events }] = await stack.histories({ id: wait.missionId });
  const activities = events.flatMap((event) => event.activityTaskScheduledEventAttributes?.activityType.name ?? []);
  context.expect(new Set(activities)).toEqual(new Set(['drive']));
});
