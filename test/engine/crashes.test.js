import { expect, test } from 'vitest';
import { sequence } from '../fixtures/world-agents.ts';
import { EXECUTIONS, fixture, stackFor } from '../support/stack.js';
import { worldFor } from '../support/world.js';

const config = { modules: [fixture('world-agents.ts')], engine: { heartbeatTimeout: '2s' } };
const never = new Promise(() => {});

test('a worker killed in step 9 of 10 is replaced, and only that step is repeated, under one key', async (context) => {
  const stack = await stackFor(context, { config, agents: sequence, worker: false });
  const doomed = await stack.spawn('worker');
  const cases = await Promise.all(
    EXECUTIONS.map(async (execution) => {
      const world = await worldFor(context, (call, count) => (count === 9 ? never : call.body));
      const mission = await stack.submit(`sequence-${execution}`, { url: world.url, count: 10 });
      await world.called(9);
      return { world, mission };
    }),
  );
  await doomed.kill();
  await stack.startWorker();

  for (const { world, mission } of cases) {
    expect(await stack.settled(mission)).toMatchObject({
      status: 'completed',
      result: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10],
    });
    expect(world.calls.map((call) => call.body)).toEqual([1, 2, 3, 4, 5, 6, 7, 8, 9, 9, 10]);
    expect(world.calls[9].key).toBe(world.calls[8].key);
    expect(new Set(world.calls.map((call) => call.key)).size).toBe(10);
    expect(await stack.ledger(mission, 'failure')).toEqual([]);
  }
});
