import { WorkflowNotFoundError } from '@temporalio/client';
import { test } from 'vitest';
import { agents } from '../retention/agents.ts';
import { causeOf, childrenOf, marker, tablesWith } from '../retention/support.js';
import { startProxy } from '../support/proxy.js';
import { EXECUTIONS, fixture, stackFor } from '../support/stack.js';
import { gate, worldFor } from '../support/world.js';

const SOON = { timeout: 120_000, interval: 500 };

const forgotten = async (stack, { id }) => 'workflowGoneAt' in (await stack.client.missions.tombstone(id));

/** Asks for each by its id, so that nothing depends on the list that erasure itself uses. */
async function remaining(stack, runs) {
  const describe = ([id, runId]) =>
    stack.temporal.workflow
      .getHandle(id, runId)
      .describe()
      .then(
        () => [id],
        (error) => (error instanceof WorkflowNotFoundError ? [] : Promise.reject(error)),
      );
  return (await Promise.all(runs.map(describe))).flat();
}

test.concurrent('a worker whose slow tool finishes after the erasure stores nothing, calls no more and logs no error', async (context) => {
  const { expect } = context;
  const config = { modules: [fixture('../retention/agents.ts')] };
  const stack = await stackFor(context, { config, worker: false });
  const worker = await stack.spawn('worker', { GODWIT_LOG_LEVEL: 'warn' });
  async function eraseInMidCall(execution) {
    const [text, held] = [marker(), gate()];
    const world = await worldFor(context, () => held.opened);
    const mission = await stack.submit(`slow-${execution}`, { url: world.url, text });
    await world.called();

    const { stdout } = await stack.cli('missions', 'erase', mission.id, '--reason', 'She asked.');
    expect(stdout).toMatch(/was erased by admin at .*: She asked\./);
    await expect.poll(() => forgotten(stack, mission), SOON).toBe(true);
    held.open(text);
    await stack.run(`echo-${execution}`);
    return { text, world, mission };
  }

  const erased = await Promise.all(EXECUTIONS.map(eraseInMidCall));
  await worker.stop();
  for (const { text, world, mission } of erased) {
    expect(await tablesWith(stack, text)).toEqual([]);
    expect(await remaining(stack, [[mission.id]])).toEqual([]);
    expect(world.calls).toHaveLength(1);
  }
  expect(worker.stderr()).toBe('');
});

test.concurrent('what was erased while Temporal was down leaves it once it is back: every run, and the children', async (context) => {
  const { expect } = context;
  const config = { engine: { historyLimit: 30, sweepInterval: '200ms' } };
  const stack = await stackFor(context, { agents, config, worker: false, env: { GODWIT_LOG_LEVEL: 'silent' } });
  const line = await startProxy(...stack.env.TEMPORAL_ADDRESS.split(':'));
  const worker = await stack.startWorker({ env: { TEMPORAL_ADDRESS: `127.0.0.1:${line.port}` } });
  const { url } = await worldFor(context);
  const [lengthy, parent, other] = await Promise.all(
    ['lengthy-stepwise', 'family-blackbox', 'echo-stepwise'].map((agent) => stack.run(agent, { url, text: 1 })),
  );
  // The sweep's new run is not linked to those before it, and may begin at any moment after the termination.
  const handle = stack.temporal.workflow.getHandle(lengthy.id);
  const isAtRest = ({ raw }) => raw.pendingActivities.length === 0 && !raw.pendingWorkflowTask;
  await expect.poll(async () => isAtRest(await handle.describe()), SOON).toBe(true);
  const { runId } = await handle.describe();
  await handle.terminate();
  const runs = (await stack.histories(lengthy, runId)).map(({ events }) => [
    lengthy.id,
    events[0].workflowExecutionStartedEventAttributes.originalExecutionRunId,
  ]);
  await expect.poll(async () => (await handle.describe()).status.name, SOON).toBe('RUNNING');
  const missions = [lengthy, parent, ...(await childrenOf(stack, parent))];
  expect(runs.length).toBeGreaterThan(1);
  runs.push(...missions.map(({ id }) => [id]));

  line.cut();
  for (const { id } of [lengthy, parent]) await stack.client.missions.erase(id);
  const tried = () => stack.sql('select from tombstones where workflow_due_at > erased_at');
  await expect.poll(tried, SOON).toHaveLength(missions.length);
  expect([(await remaining(stack, runs)).length, await forgotten(stack, parent)]).toEqual([runs.length, false]);

  line.restore();
  for (const mission of missions) await expect.poll(() => forgotten(stack, mission), SOON).toBe(true);
  expect(await remaining(stack, [...runs, [other.id]])).toEqual([other.id]);
  await worker.stop();
  await line.close();
});

test.concurrent('erasing a family that is starting children leaves none of them', async (context) => {
  const stack = await stackFor(context, { agents });
  for (const count of [3, 10, 20]) {
    const text = marker();
    const parent = await stack.submit('crowd-blackbox', { text });
    const size = async () => (await stack.sql('select from missions')).length;
    await context.expect.poll(size, { ...SOON, interval: 10 }).toBeGreaterThan(count);
    await stack.client.missions.erase(parent.id);
    context.expect([await size(), await tablesWith(stack, text)]).toEqual([0, []]);
  }
});

test.concurrent('the command line places, lists and releases a hold', async (context) => {
  const { expect } = context;
  const stack = await stackFor(context, { agents });
  const mission = await stack.run('asking-blackbox');
  const placed = await stack.cli('holds', 'place', '--agent', mission.agent, '--reason', 'Case 12.', '--json');
  const { id } = JSON.parse(placed.stdout);
  expect((await stack.cli('holds')).stdout).toMatch(new RegExp(`${id} +asking-blackbox +admin .* Case 12.`));
  expect(await stack.cli('missions', 'erase', mission.id)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('admin put every mission of asking-blackbox under the legal hold'),
  });
  await stack.cli('holds', 'release', id);
  await stack.cli('missions', 'erase', mission.id);
  expect(await causeOf(stack, mission)).toBe('erased');
});
