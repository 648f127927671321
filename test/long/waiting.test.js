import { createClient } from 'godwit/client';
import { expect, test } from 'vitest';
import { startProxy } from '../support/proxy.js';
import { EXECUTIONS, fixture, stackFor } from '../support/stack.js';
import { worldFor } from '../support/world.js';
import { approve, hire } from '../waits/support.js';

const config = { modules: [fixture('gated-agents.ts')] };
const calls = [
  ['write', 1],
  ['refund', 2],
  ['write', 3],
];

test.concurrent.for(EXECUTIONS)(
  'a decision is accepted with every worker dead and Temporal out of reach (%s)',
  async (execution, context) => {
    const stack = await stackFor(context, { config, worker: false });
    const { ana, fay } = await hire(stack);
    const world = await worldFor(context);
    const worker = await stack.spawn('worker');
    const mission = await stack.settled(
      await ana.missions.submit({ agent: `clerk-${execution}`, input: { url: world.url, calls } }),
    );
    await Promise.all([worker.kill(), stack.api.stop()]);

    const [host, port] = stack.env.TEMPORAL_ADDRESS.split(':');
    const line = await startProxy(host, Number(port));
    context.onTestFinished(line.close);
    await line.cut();
    const cutOff = await stack.spawn('api', { TEMPORAL_ADDRESS: `${host}:${line.port}` });
    expect(await approve(createClient({ url: cutOff.url, key: fay.key }), mission.waits[0])).toMatchObject({
      status: 'approved',
    });
    await cutOff.kill();

    const [{ client }] = await Promise.all([stack.startApi(), stack.spawn('worker')]);
    expect(await client.missions.get(mission.id, { wait: 300 })).toMatchObject({
      status: 'completed',
      result: [1, 2, 3],
    });
    expect(world.calls.map(({ body }) => body)).toEqual([1, 2, 3]);
  },
);
