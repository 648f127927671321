import { defineTool, RetryableError, z } from 'godwit';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { bothWays, sequence, tools } from '../fixtures/world-agents.ts';
import { EXECUTIONS, startStack } from '../support/stack.js';
import { gate, worldFor } from '../support/world.js';

const busy = defineTool({
  name: 'busy',
  description: 'Asks for a pause, once.',
  effect: 'read',
  input: z.object({ retryAfterMs: z.number() }),
  retry: { backoff: '1ms' },
  run: ({ retryAfterMs }, { attempt }) =>
    attempt > 1 ? Date.now() : Promise.reject(new RetryableError('Busy.', { retryAfterMs })),
});

const agents = [
  ...sequence,
  ...bothWays({ name: 'patient', tools: [busy], run: (ctx, input) => ctx.invoke(busy, input) }),
  ...bothWays({
    name: 'together',
    tools,
    run: (ctx, { url, calls, join = 'all' }) =>
      Promise[join](calls.map((tool, body) => ctx.invoke(tool, { url, body }))),
  }),
];

const policy = {
  tools: { write_once: { roles: ['finance'] }, pay_soon: { agents: sequence.map(({ name }) => name) } },
};

let stack;
beforeAll(async () => {
  stack = await startStack({ agents, config: { policy } });
});
afterAll(() => stack.stop());

describe.concurrent.each(EXECUTIONS)('%s', (execution) => {
  const [inSequence, together, patient] = ['sequence', 'together', 'patient'].map((name) => `${name}-${execution}`);

  test('fifty steps that each fail once complete, each retried under its own key', async (context) => {
    const { url, calls } = await worldFor(context, (call, count) => (count % 2 ? { status: 500 } : call.body));
    const mission = await stack.run(inSequence, { url, count: 50 });
    expect(mission).toMatchObject({ status: 'completed', usage: { toolCalls: 100 } });
    expect(calls.every((call, index) => call.key === calls[index ^ 1].key)).toBe(true);
    expect(new Set(calls.map((call) => call.key)).size).toBe(50);
    expect(await stack.ledger(mission, 'failure')).toHaveLength(50);
  });

  test('spent retries block the mission, and an operator can grant as many again', async (context) => {
    const { url, calls } = await worldFor(context, (_, count) => (count < 6 ? { status: 500 } : 'ok'));
    const blocked = await stack.run(inSequence, { url });
    expect(calls).toHaveLength(3);
    expect(blocked).toMatchObject({
      status: 'blocked',
      waits: [{ kind: 'blocked', label: 'retries_spent', owners: ['role:operator'], call: { tool: 'write' } }],
    });
    expect(blocked.waits[0].reason).toBe('write failed on attempt 3: HTTP 500');
    expect(await stack.answer(blocked, { action: 'retry' })).toMatchObject({
      status: 'completed',
      result: ['ok'],
      waits: [],
    });
    expect(calls.map((call) => call.key)).toEqual(Array(6).fill(blocked.waits[0].call.idempotencyKey));
  });

  test.for([
    ['in its activity', 300],
    ['on a timer', 10_500],
  ])('no retry comes before the pause that a tool asked for, %s', async ([, retryAfterMs]) => {
    const mission = await stack.run(patient, { retryAfterMs });
    const [failure] = await stack.ledger(mission, 'failure');
    expect(mission.result).toBeGreaterThanOrEqual(Date.parse(failure.startedAt) + retryAfterMs);
    const [{ events }] = await stack.histories(mission);
    expect(events.some((event) => event.timerFiredEventAttributes)).toBe(retryAfterMs > 10_000);
  });

  test.for([
    [{ action: 'outcome', result: 'paid' }, { status: 'completed', result: ['paid'] }, 1],
    [{ action: 'outcome', error: 'Declined.' }, { status: 'failed', error: { message: 'Declined.' } }, 1],
    [{ action: 'giveUp' }, { status: 'failed', error: { code: 'outcome_unknown' } }, 1],
    [{ action: 'retry' }, { status: 'completed', result: ['again'] }, 2],
  ])(
    'an unsafe call that fails is not retried until an operator answers %j',
    async ([answer, outcome, count], context) => {
      const { url, calls } = await worldFor(context, (_, count) => (count === 1 ? { status: 502 } : 'again'));
      const blocked = await stack.run(inSequence, { url, tool: 'pay' });
      expect([blocked.status, blocked.waits[0].label, calls.length]).toEqual(['blocked', 'outcome_unknown', 1]);
      expect(await stack.answer(blocked, answer)).toMatchObject({ ...outcome, waits: [], usage: { toolCalls: count } });
      expect(calls).toHaveLength(count);
    },
  );

  test('a late result settles an unsafe call that had timed out', async (context) => {
    const late = gate();
    const { url, calls } = await worldFor(context, () => late.opened);
    const blocked = await stack.run(inSequence, { url, tool: 'pay_soon' });
    expect(blocked.waits).toMatchObject([{ label: 'outcome_unknown', error: { code: 'timeout' } }]);
    late.open('paid');
    expect(await stack.ended(blocked)).toMatchObject({ status: 'completed', result: ['paid'] });
    expect(await stack.client.waits.get(blocked.waits[0].id)).toMatchObject({ status: 'withdrawn' });
    expect(calls).toHaveLength(1);
  });

  test('giving up hears out the calls in flight before the mission ends', async (context) => {
    const slow = gate();
    const world = await worldFor(context, ({ name }) => (name === 'pay' ? { status: 502 } : slow.opened));
    const blocked = await stack.run(together, { url: world.url, calls: ['write', 'pay'] });
    await world.called(2);
    await stack.client.waits.decide(blocked.waits[0].id, { decision: 'answer', value: { action: 'giveUp' } });
    slow.open('written');
    expect(await stack.ended(blocked)).toMatchObject({ status: 'failed' });
    expect(await stack.ledger(blocked, 'tool')).toMatchObject([{ name: 'write', result: 'written' }]);
  });

  test("a race's loser that keeps failing troubles no operator", async (context) => {
    const won = gate();
    const { url } = await worldFor(context, ({ body }) => (body === 0 ? 'won' : won.opened));
    const mission = await stack.submit(together, { url, calls: ['write', 'write'], join: 'race' });
    await stack.entry(mission, (entry) => entry.result === 'won');
    won.open({ status: 500 });
    expect(await stack.settled(mission)).toMatchObject({ status: 'completed', result: 'won' });
    expect(await stack.ledger(mission, 'wait.opened')).toEqual([]);
  });

  test('parallel calls and their retries stay within the budget, which an operator can raise', async (context) => {
    const { url, calls } = await worldFor(context, (call, count) => (count === 1 ? { status: 500 } : call.body));
    const input = { url, calls: ['write', 'write', 'write', 'write', 'pay', 'write'] };
    const blocked = await stack.run(together, input, { budget: { toolCalls: 4 } });
    expect(blocked).toMatchObject({ status: 'blocked', usage: { toolCalls: 4 }, waits: [{ label: 'budget_spent' }] });
    expect(calls).toHaveLength(4);
    await expect(stack.answer(blocked, { action: 'raiseBudget', budget: { toolCalls: 4 } })).rejects.toMatchObject({
      status: 422,
    });
    const mission = await stack.answer(blocked, { action: 'raiseBudget', budget: { toolCalls: 7 } });
    expect(mission).toMatchObject({ result: [0, 1, 2, 3, 4, 5], usage: { toolCalls: 7 }, budget: { toolCalls: 7 } });
  });

  test('policy and constraints refuse a call where it executes', async (context) => {
    const { url, calls } = await worldFor(context);
    const refusals = await Promise.all([
      stack.run(inSequence, { url, tool: 'write_once' }),
      stack.run(together, { url, calls: ['pay_soon'] }),
      stack.run(inSequence, { url }, { constraints: { allowedTools: ['pay'] } }),
    ]);
    expect(refusals.map(({ error }) => error.code)).toEqual(['forbidden', 'forbidden', 'forbidden']);
    expect(calls).toEqual([]);

    const accountant = await stack.as('ana', ['member', 'finance']);
    const allowed = await accountant.missions.submit({ agent: inSequence, input: { url, tool: 'write_once' } });
    expect(await stack.settled(allowed)).toMatchObject({ status: 'completed' });
  });
});
