import { expect, test } from 'vitest';
import { EXECUTIONS, fixture, stackFor } from '../support/stack.js';

const config = { modules: [fixture('buggy-agents.ts')], engine: { heartbeatTimeout: '2s' } };

test.concurrent.for(EXECUTIONS)(
  '%s: an agent that ends its worker is blocked after ten crashes, and other missions then run',
  async (execution, context) => {
    const stack = await stackFor(context, { config, worker: false });
    const agent = `buggy-${execution}`;
    let worker = await stack.spawn('worker');
    const mission = await stack.submit(agent, { bug: 'exits' });
    const settled = stack.settled(mission);

    let crashes = 0;
    while ((await Promise.race([worker.exited, settled])) === 7) {
      crashes++;
      // It may meet the mission, and end, before it has said that it is ready.
      worker = await stack.spawn('worker').catch((error) => {
        if (!error.message.includes('exited with 7')) throw error;
        return { exited: 7 };
      });
    }

    const blocked = await settled;
    expect(blocked).toMatchObject({ status: 'blocked', waits: [{ label: 'crash_loop', owners: ['role:operator'] }] });
    // The first crash follows a recorded result, which is progress, so it may not count.
    expect(crashes).toBeOneOf([10, 11]);
    expect(await stack.run(agent, { bug: 'none' })).toMatchObject({ status: 'completed' });
    expect(await stack.answer(blocked, { action: 'giveUp' })).toMatchObject({
      status: 'failed',
      error: { code: 'crash_loop' },
    });
    expect(await worker.stop()).toBe(0);
  },
);
