import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { sequence } from '../fixtures/world-agents.ts';
import { EXECUTIONS, fixture, stackFor } from '../support/stack.js';
import { gate, worldFor } from '../support/world.js';

const HEARTBEAT_MS = 2000;
const config = { modules: [fixture('world-agents.ts')], engine: { heartbeatTimeout: `${HEARTBEAT_MS}ms` } };
const never = new Promise(() => {});

describe.each(EXECUTIONS)('%s', (execution) => {
  const agent = `sequence-${execution}`;
  const setUp = (context) => stackFor(context, { config, agents: sequence, worker: false });

  test.concurrent('an unsafe call cut off by a kill is never repeated: the mission blocks', async (context) => {
    const stack = await setUp(context);
    const world = await worldFor(context, () => never);
    const doomed = await stack.spawn('worker');
    const mission = await stack.submit(agent, { url: world.url, tool: 'pay_soon' });
    await world.called();
    await doomed.kill();
    await stack.startWorker();

    const blocked = await stack.settled(mission);
    expect(blocked).toMatchObject({
      status: 'blocked',
      waits: [{ label: 'outcome_unknown', call: { tool: 'pay_soon' } }],
    });
    expect(await stack.answer(blocked, { action: 'outcome', result: 'paid' })).toMatchObject({ result: ['paid'] });
    expect(await stack.ledger(mission, 'tool')).toMatchObject([{ statedBy: 'admin' }]);
    expect(world.calls).toHaveLength(1);
  });

  test.concurrent('a healthy tool that takes three heartbeat timeouts is called once', async (context) => {
    const stack = await setUp(context);
    const world = await worldFor(context, () => sleep(3 * HEARTBEAT_MS, 'slow'));
    await Promise.all([stack.startWorker(), stack.startWorker()]);
    expect(await stack.run(agent, { url: world.url })).toMatchObject({ status: 'completed', result: ['slow'] });
    expect(world.calls).toHaveLength(1);
  });

  test.concurrent('a worker frozen past its timeout and thawed adds no second result', async (context) => {
    const stack = await setUp(context);
    const [first, last] = [gate(), gate()];
    const world = await worldFor(
      context,
      (_, count) => [first.opened, 'second try', last.opened][count - 1] ?? last.opened,
    );
    const frozen = await stack.spawn('worker');
    const mission = await stack.submit(agent, { url: world.url, count: 2 });
    await world.called();
    frozen.signal('SIGSTOP');
    first.open('first try');
    await stack.startWorker();
    await world.called(3);
    frozen.signal('SIGCONT');
    const stopped = frozen.stop();
    last.open('last');

    expect(await stopped).toBe(0);
    expect(await stack.settled(mission)).toMatchObject({ status: 'completed', result: ['second try', 'last'] });
    const ledger = await stack.ledger(mission);
    expect(ledger.filter((entry) => entry.kind === 'tool').map((entry) => entry.result)).toEqual([
      'second try',
      'last',
    ]);
    expect(ledger.map((entry) => entry.seq)).toEqual(ledger.map((_, index) => index + 1));
  });

  test.concurrent('a worker told to stop finishes its call, and another goes on with no repeat', async (context) => {
    const stack = await setUp(context);
    const held = gate();
    const world = await worldFor(context, (call, count) => (count === 2 ? held.opened : call.body));
    const leaving = await stack.startWorker();
    const mission = await stack.submit(agent, { url: world.url, tool: 'pay', count: 4 });
    await world.called(2);
    const stopped = leaving.stop();
    held.open(2);
    await stopped;
    await stack.startWorker();
    expect(await stack.settled(mission)).toMatchObject({ status: 'completed', result: [1, 2, 3, 4] });
    expect(world.calls.map((call) => call.body)).toEqual([1, 2, 3, 4]);
  });
});
