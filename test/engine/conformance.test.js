import fc from 'fast-check';
import { defineAgent, defineTool, StepError, ToolError, z } from 'godwit';
import { afterAll, beforeAll, describe, expect, inject, onTestFinished, test } from 'vitest';
import { bothWays, worldTool } from '../fixtures/world-agents.ts';
import { interpret, program } from '../runner/programs.js';
import { EXECUTIONS, startStack } from '../support/stack.js';
import { gate, startWorld } from '../support/world.js';

const tool = (name, run, input = z.any()) => defineTool({ name, description: name, effect: 'read', input, run });

const tools = [
  tool('double', ({ n }) => n * 2, z.object({ n: z.number().default(21) })),
  tool('refuse', () => Promise.reject(new ToolError('No such order.', { code: 'no_order' }))),
  tool('whoami', (_, { signal: _signal, ...context }) => context),
  tool('awkward', (kind) => ({ date: new Date(0), nothing: undefined, big: 1n })[kind]),
  ...['a', 'b'].map((name) => tool(name, ({ body }) => (body.fails ? Promise.reject(new ToolError('no')) : body.path))),
  worldTool('write', 'idempotent'),
];

const caught = (handle) => handle.catch((error) => [error instanceof StepError, error.code, error.message]);

const SCRIPTS = {
  invoke: async (ctx) => [await ctx.invoke(tools[0], { n: 2 }), await ctx.invoke('double', {})],
  parallel: (ctx) => Promise.all(Array.from({ length: 40 }, (_, n) => ctx.invoke('double', { n }))),
  errors: (ctx) =>
    Promise.all([ctx.invoke('refuse', {}), ctx.invoke('double', { n: 'x' }), ctx.invoke('docs_read', {})].map(caught)),
  uncaught: (ctx) => ctx.invoke('refuse', {}),
  context: async (ctx) => [ctx.mission, await ctx.invoke('whoami', {}), await ctx.invoke('whoami', {})],
  json: async (ctx) => [
    await ctx.invoke('awkward', 'date'),
    typeof (await ctx.invoke('awkward', 'nothing')),
    await caught(ctx.invoke('awkward', 'big')),
  ],
  async memos(ctx) {
    const values = [
      (await ctx.now()).getTime(),
      await ctx.random(),
      await ctx.uuid(),
      await ctx.step('own', Math.random),
    ];
    const thrown = await caught(ctx.step('bad', () => Promise.reject(new Error(String(Math.random())))));
    await ctx.invoke('double', { n: values[1] });
    return [...values, thrown];
  },
  async facts(ctx) {
    await ctx.commit('site', 'Oslo');
    const before = await ctx.ledger.read({ kind: 'fact' });
    await ctx.invoke('double', {});
    await ctx.commit('manager', { id: 7 }, { from: ['site'] });
    const after = await ctx.ledger.read({ kind: 'fact', after: before[0].seq });
    return [...before, ...after].map(({ name, result, from }) => [name, result, from]);
  },
  async handle(ctx) {
    const handle = ctx.invoke('double', {});
    const before = { ...handle };
    await handle;
    return [before, { ...handle }];
  },
  race(ctx, { url }) {
    async function branch(name) {
      for (const n of [1, 2]) await ctx.invoke('write', { url, body: name + n });
      return name;
    }
    return Promise.race([branch('slow'), branch('quick')]);
  },
  random: (ctx, { tree }) => interpret(ctx, tree),
};

const children = ['a', 'b'].map((name) =>
  defineAgent({
    name: `child-${name}`,
    version: '1',
    execution: 'blackbox',
    input: z.any(),
    run: (_, { body }) => (body.fails ? Promise.reject(new Error('no')) : body.path),
  }),
);

const agents = Object.entries(SCRIPTS).flatMap(([name, run]) => [
  ...bothWays({ name: `${name}-script`, tools, agents: name === 'random' ? children : [], run }),
  // The same code as the second step of a durable agent, so that it runs after a checkpoint.
  ...bothWays({
    name: `${name}-durable`,
    tools,
    agents: name === 'random' ? children : [],
    init: () => ({ round: 0 }),
    step: async (ctx, { round }, input) => (round === 0 ? { state: { round: 1 } } : { result: await run(ctx, input) }),
  }),
]);

agents.push(
  ...bothWays({
    name: 'counter',
    tools,
    input: z.object({ to: z.number().refine((to) => to !== 13, 'is unlucky'), step: z.number().default(1) }),
    init: () => ({ n: 0, doubles: [] }),
    async step(ctx, { n, doubles }, { to, step }) {
      if (n === to) return { result: doubles };
      return { state: { n: n + step, doubles: [...doubles, await ctx.invoke('double', { n })] } };
    },
  }),
);

const cachedRuns = inject('cachedRuns');

describe(`with the run cache ${cachedRuns ? 'on' : 'off'}`, () => {
  let stack;
  beforeAll(async () => {
    stack = await startStack({ agents, config: { engine: { cachedRuns } } });
  });
  afterAll(() => stack.stop());

  describe.each(EXECUTIONS)('%s', (execution) => {
    test('a durable agent goes from checkpoint to checkpoint', async () => {
      const mission = await stack.run(`counter-${execution}`, { to: 3 });
      expect(mission).toMatchObject({ status: 'completed', result: [0, 2, 4], usage: { toolCalls: 3 } });
      const { items } = await stack.client.missions.checkpoints(mission.id);
      expect(items.map(({ number, state }) => [number, state.n])).toEqual([
        [1, 1],
        [2, 2],
        [3, 3],
      ]);
      expect((await stack.ledger(mission, 'tool')).map(({ step }) => step)).toEqual([
        '0:double:1',
        '1:double:1',
        '2:double:1',
      ]);
    });

    test('input that only the code can refuse fails the mission, and names the field', async () => {
      const { status, error } = await stack.run(`counter-${execution}`, { to: 13 });
      expect([status, error]).toEqual(['failed', { code: 'invalid_input', message: 'input.to: is unlucky' }]);
    });

    describe.each(['script', 'durable'])('%s', (mode) => {
      const name = (script) => `${script}-${mode}-${execution}`;
      const result = async (script, input) => {
        const mission = await stack.run(name(script), input);
        expect(mission.error ?? mission.waits[0] ?? mission.status).toBe('completed');
        return mission.result;
      };

      test('tools are invoked by definition or by name, with their defaults', async () => {
        expect(await result('invoke')).toEqual([4, 42]);
      });

      test('parallel calls each get their own result', async () => {
        expect(await result('parallel')).toEqual(Array.from({ length: 40 }, (_, n) => n * 2));
      });

      test('a refusal, bad input and an undeclared tool reach the agent as errors', async () => {
        expect(await result('errors')).toEqual([
          [true, 'no_order', 'No such order.'],
          [true, 'invalid_input', expect.stringMatching(/^input\.n: /)],
          [true, 'unknown_tool', expect.stringContaining('docs_read is not one of')],
        ]);
      });

      test('an error that the agent does not catch fails the mission with its code', async () => {
        expect(await stack.run(name('uncaught'))).toMatchObject({ status: 'failed', error: { code: 'no_order' } });
      });

      test('agents and tools know the requester, and identical calls get different keys', async () => {
        const [mission, first, second] = await result('context');
        expect(mission.requester).toMatchObject({ tenant: 'default', subject: 'admin' });
        expect(first).toMatchObject({ missionId: mission.id, requester: mission.requester, attempt: 1 });
        expect(first.idempotencyKey).toContain(mission.id);
        expect(first.idempotencyKey).not.toBe(second.idempotencyKey);
      });

      test('results arrive through JSON, the first time as on a replay', async () => {
        const unusable = [true, 'unusable_result', expect.stringContaining('BigInt')];
        expect(await result('json')).toEqual(['1970-01-01T00:00:00.000Z', 'undefined', unusable]);
      });

      test('time, chance and local steps keep the values that were recorded', async () => {
        const mission = await stack.run(name('memos'));
        const [now, random, uuid, own, bad] = await stack.ledger(mission, 'value');
        const thrown = [true, 'step_error', bad.error.message];
        expect(mission.result).toEqual([Date.parse(now.result), random.result, uuid.result, own.result, thrown]);
      });

      test('committed facts can be read back from the ledger', async () => {
        expect(await result('facts')).toEqual([
          ['site', 'Oslo', []],
          ['manager', { id: 7 }, ['site']],
        ]);
      });

      test('a handle shows its state', async () => {
        const id = `${mode === 'script' ? 0 : 1}:double:1`;
        const settled = { id, state: 'settled', outcome: 'succeeded', result: 42, sequence: expect.any(Number) };
        expect(await result('handle')).toEqual([{ id, state: 'pending' }, settled]);
      });

      test("a race's loser has its call recorded, and starts no other", async () => {
        const slow = gate();
        const world = await startWorld(({ body }) => (body === 'slow1' ? slow.opened : body));
        onTestFinished(world.close);
        const mission = await stack.submit(name('race'), { url: world.url });
        await stack.entry(mission, (entry) => entry.result === 'quick2');
        slow.open('late');
        expect(await stack.settled(mission)).toMatchObject({ status: 'completed', result: 'quick' });
        expect(world.calls.map((call) => call.body).toSorted()).toEqual(['quick1', 'quick2', 'slow1']);
        expect((await stack.ledger(mission, 'tool')).map((entry) => entry.result)).toEqual([
          'quick1',
          'quick2',
          'late',
        ]);
      });

      test('random programs complete, with each call made once', async () => {
        for (const tree of fc.sample(program, { seed: 7, numRuns: 3 })) {
          const mission = await stack.ended(await stack.submit(name('random'), { tree }));
          const calls = await stack.ledger(mission, 'tool');
          expect(mission).toMatchObject({ status: 'completed', usage: { toolCalls: calls.length } });
          expect(new Set(calls.map((call) => call.input.body.path)).size).toBe(calls.length);
        }
      });
    });
  });
});
