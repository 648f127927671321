import { createClient } from 'godwit/client';
import { expect, test } from 'vitest';
import { clerk } from '../fixtures/gated-agents.ts';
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

test('a decision is accepted with every worker dead and Temporal out of reach', async (context) => {
  const stack = await stackFor(context, { config, agents: clerk, worker: false });
  const { ana, fay } = await hire(stack);
  const worker = await stack.spawn('worker');
  const cases = await Promise.all(
    EXECUTIONS.map(async (execution) => {
      const world = await worldFor(context);
      const submission = { agent: `clerk-${execution}`, input: { url: world.url, calls } };
      return { world, mission: await stack.settled(await ana.missions.submit(submission)) };
    }),
  );
  await Promise.all([worker.kill(), stack.api.stop()]);

  const [host, port] = stack.env.TEMPORAL_ADDRESS.split(':');
  const line = await startProxy(host, Number(port));
  context.onTestFinished(line.close);
  await line.cut();
  const cutOff = await stack.spawn('api', { TEMPORAL_ADDRESS: `${host}:${line.port}` });
  const approver = createClient({ url: cutOff.url, key: fay.key });
  for (const { mission } of cases)
    expect(await approve(approver, mission.waits[0])).toMatchObject({ status: 'approved' });
  await cutOff.kill();

  const [{ client }] = await Promise.all([stack.startApi(), stack.startWorker()]);
  for (const { mission, world } of cases) {
    expect(await client.missions.get(mission.id, { wait: 300 })).toMatchObject({
      status: 'completed',
      result: [1, 2, 3],
    });
    expect(world.calls.map(({ body }) => body)).toEqual([1, 2, 3]);
  }
});
