import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { sequence } from '../fixtures/world-agents.ts';
import { fixture, stackFor, underBoth } from '../support/stack.js';
import { gate, worldFor } from '../support/world.js';

const HEARTBEAT_MS = 2000;
const config = { modules: [fixture('world-agents.ts')], engine: { heartbeatTimeout: `${HEARTBEAT_MS}ms` } };
const never = new Promise(() => {});

describe.concurrent('under both executions', () => {
  const setUp = (context) => stackFor(context, { config, agents: sequence, worker: false });

  /** A mission under each execution, each with an outside system of its own, once that has had `calls` calls. */
  const start = (context, stack, { answer, calls = 1, ...input }) =>
    underBoth(async (execution) => {
      const world = await worldFor(context, answer);
      const mission = await stack.submit(`sequence-${execution}`, { url: world.url, ...input });
      await world.called(calls);
      return { world, mission };
    });

  test('an unsafe call cut off by a kill is never repeated: the mission blocks', async (context) => {
    const stack = await setUp(context);
    const doomed = await stack.spawn('worker');
    const cases = await start(context, stack, { answer: () => never, tool: 'pay_in_5s' });
    await doomed.kill();
    await stack.startWorker();

    for (const { world, mission } of cases) {
      const blocked = await stack.settled(mission);
      expect(blocked).toMatchObject({
        status: 'blocked',
        waits: [{ label: 'outcome_unknown', call: { tool: 'pay_in_5s' } }],
      });
      expect(await stack.answer(blocked, { action: 'outcome', result: 'paid' })).toMatchObject({ result: ['paid'] });
      expect(await stack.ledger(mission, 'tool')).toMatchObject([{ statedBy: 'admin' }]);
      expect(world.calls).toHaveLength(1);
    }
  });

  test("a killed worker's calls are taken over by another, and not left to Temporal's timeout", async (context) => {
    // With this, Temporal's own timeout is 100 s. The stalls of a busy machine must not pass for the kill.
    const stack = await stackFor(context, {
      config: { ...config, engine: { heartbeatTimeout: '10s' } },
      agents: sequence,
      worker: false,
    });
    const doomed = await stack.spawn('worker');
    const held = gate();
    const cases = await start(context, stack, { answer: (_, count) => (count === 1 ? never : held.opened) });
    await doomed.kill();
    await stack.startWorker();
    for (const { world, mission } of cases) {
      await world.called(2);
      const { pendingActivities } = (await stack.temporal.workflow.getHandle(mission.id).describe()).raw;
      expect(pendingActivities).toMatchObject([{ lastFailure: { message: 'worker_lost' } }]);
    }
    held.open('again');
    for (const { mission } of cases) expect((await stack.ended(mission)).result).toEqual(['again']);
  });

  test('a healthy tool that takes three heartbeat timeouts is called once', async (context) => {
    const stack = await setUp(context);
    await Promise.all([stack.startWorker(), stack.startWorker()]);
    for (const { world, mission } of await start(context, stack, { answer: () => sleep(3 * HEARTBEAT_MS, 'slow') })) {
      expect(await stack.settled(mission)).toMatchObject({ status: 'completed', result: ['slow'] });
      expect(world.calls).toHaveLength(1);
    }
  });

  test('a worker frozen past its timeout and thawed adds no second result', async (context) => {
    const stack = await setUp(context);
    const [first, last] = [gate(), gate()];
    const answer = (_, count) => [first.opened, 'second try', last.opened][count - 1] ?? last.opened;
    const frozen = await stack.spawn('worker');
    const cases = await start(context, stack, { answer, count: 2 });
    frozen.signal('SIGSTOP');
    first.open('first try');
    await stack.startWorker();
    for (const { world } of cases) await world.called(3);
    frozen.signal('SIGCONT');
    const stopped = frozen.stop();
    last.open('last');

    expect(await stopped).toBe(0);
    for (const { mission } of cases) {
      expect(await stack.settled(mission)).toMatchObject({ status: 'completed', result: ['second try', 'last'] });
      const ledger = await stack.ledger(mission);
      const results = ledger.filter((entry) => entry.kind === 'tool').map((entry) => entry.result);
      expect(results).toEqual(['second try', 'last']);
      expect(ledger.map((entry) => entry.seq)).toEqual(ledger.map((_, index) => index + 1));
    }
  });

  test('a worker told to stop finishes its call, and another goes on with no repeat', async (context) => {
    const stack = await setUp(context);
    const held = gate();
    const answer = (call, count) => (count === 2 ? held.opened : call.body);
    const leaving = await stack.startWorker();
    const cases = await start(context, stack, { answer, calls: 2, tool: 'pay', count: 4 });
    const stopped = leaving.stop();
    held.open(2);
    await stopped;
    await stack.startWorker();
    for (const { world, mission } of cases) {
      expect(await stack.settled(mission)).toMatchObject({ status: 'completed', result: [1, 2, 3, 4] });
      expect(world.calls.map((call) => call.body)).toEqual([1, 2, 3, 4]);
    }
  });
});
