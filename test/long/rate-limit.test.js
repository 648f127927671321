import { expect, test } from 'vitest';
import { fixture, stackFor } from '../support/stack.js';
import { startStrictServer } from '../support/strict-server.js';

test('three missions on two workers, one of them killed, make 600 calls and the server refuses none', async (context) => {
  const server = await startStrictServer({ calls: 20, atOnce: 2 });
  context.onTestFinished(server.close);
  const limit = { rate: '20/s', concurrency: 2 };
  const config = {
    modules: [fixture('limited-agents.ts')],
    tools: { sync: { description: 'Syncs.', effect: 'idempotent', http: { url: server.url }, limit } },
    engine: { heartbeatTimeout: '2s' },
  };
  const stack = await stackFor(context, { config, worker: false });
  const doomed = await stack.spawn('worker');
  const first = await stack.submit('fan-out-blackbox', { count: 200 });
  await server.called();
  await stack.spawn('worker');
  const others = await Promise.all([1, 2].map(() => stack.submit('fan-out-stepwise', { count: 200 })));

  await server.called(150);
  await doomed.kill();

  for (const mission of [first, ...others]) {
    expect(await stack.ended(mission)).toMatchObject({ status: 'completed', result: 200 });
    expect(await stack.ledger(mission, 'failure')).toEqual([]);
  }
  expect(server.refusals).toEqual([]);
  expect(new Set(server.calls.map(({ key }) => key)).size).toBe(600);
});
