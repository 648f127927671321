import { describe, expect, test } from 'vitest';
import { EXECUTIONS, fixture, stackFor } from '../support/stack.js';
import { worldFor } from '../support/world.js';

const config = { modules: [fixture('world-agents.ts')], engine: { heartbeatTimeout: '2s' } };
const never = new Promise(() => {});

describe.each(EXECUTIONS)('%s', (execution) => {
  const agent = `sequence-${execution}`;

  test.concurrent('a worker killed in step 9 of 10 is replaced, and only that step is repeated, under one key', async (context) => {
    const stack = await stackFor(context, { config, worker: false });
    const world = await worldFor(context, (call, count) => (count === 9 ? never : call.body));
    const doomed = await stack.spawn('worker');
    const mission = await stack.submit(agent, { url: world.url, count: 10 });
    await world.called(9);
    await doomed.kill();
    await stack.spawn('worker');

    expect(await stack.settled(mission)).toMatchObject({
      status: 'completed',
      result: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10],
    });
    expect(world.calls.map((call) => call.body)).toEqual([1, 2, 3, 4, 5, 6, 7, 8, 9, 9, 10]);
    expect(world.calls[9].key).toBe(world.calls[8].key);
    expect(new Set(world.calls.map((call) => call.key)).size).toBe(10);
    expect(await stack.ledger(mission, 'failure')).toEqual([]);
  });
});
