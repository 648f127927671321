import { defineAgent, defineTool, z } from 'godwit';
import { describe, test } from 'vitest';
import { box, double, gated, parents, reserve, write } from '../kit/agents.ts';
import { callsOf, kitCompany } from '../kit/support.js';
import { calling, declareBothWays, resultsIn } from '../support/model.js';
import { EXECUTIONS } from '../support/stack.js';
import { worldFor } from '../support/world.js';
import { approve } from '../waits/support.js';

const agents = parents({
  async chain(ctx, { url, first = 'write', last = 3 }) {
    const id = await ctx.uuid();
    await ctx.invoke(first, { url, body: 1 });
    const own = await ctx.step('own', () => last);
    await ctx.spawn(box, { job: 'write', url, n: 2 });
    return [id, await ctx.invoke(write, { url, body: own })];
  },
  async asking(ctx, { url, n }) {
    await ctx.await({ kind: 'approval', label: 'go', from: 'role:finance' });
    return ctx.invoke(gated, { url, body: n });
  },
  rounds: {
    init: () => 1,
    step: async (ctx, n, { to }) => (n < to ? { state: await ctx.invoke(double, n) } : { result: n }),
  },
});

/** Each version differs from the first in one thing. */
const writer = (more) =>
  defineAgent({ name: 'writer', input: z.string(), run: async (ctx, goal) => (await ctx.turn(goal)).text, ...more });
const firstWriter = writer({ version: '1', current: true });
const VERSIONS = {
  1: { current: true },
  description: { description: 'Not sent to a model.' },
  instructions: { instructions: 'Be curt.' },
  tool: { tools: [defineTool({ name: 'double', description: 'Other words.', input: z.number(), run() {} })] },
  model: { model: 'other' },
  child: { agents: [writer({ version: '2', instructions: 'Rhyme.' })] },
};
const versions = Object.entries(VERSIONS).map(([version, differences]) =>
  defineAgent({
    ...{ name: 'editor', version, input: z.string(), instructions: 'Be kind.', tools: [double], agents: [firstWriter] },
    run: async (ctx, goal) => [
      await ctx.spawn('writer', goal),
      (await ctx.turn({ prompt: goal, tools: ['double'] })).text,
    ],
    ...differences,
  }),
);

const company = kitCompany([...agents, ...versions, write, gated, reserve], () => ({
  models: { default: company.model.settings(), other: { ...company.model.settings(), model: 'other' } },
  agents: declareBothWays({
    loop: { tools: ['write', 'gated'] },
    hasty: { tools: ['write', 'late'] },
  }),
  tools: {
    late: {
      description: 'Never approved.',
      http: { url: 'http://127.0.0.1:9/' },
      approval: { from: 'role:finance', deadline: '100ms' },
    },
  },
}));

test.concurrent.for([
  ['description', 0],
  ['instructions', 1],
  ['tool', 1],
  ['model', 1],
  ['child', 2],
])('a fork to a version with another %s asks the model %i times', async ([version, asked], { expect }) => {
  const { goal, requests } = company.model.script((_request, turn) => `Reply ${turn}`);
  const original = await company.stack.ended(await company.ask('editor', goal));
  const fork = await company.stack.ended(await company.stack.client.missions.fork(original.id, { version }));
  const results = [
    ['Reply 0', 'Reply 1'],
    ['Reply 0', 'Reply 2'],
    ['Reply 2', 'Reply 3'],
  ];
  expect([fork.result, requests.length]).toEqual([results[asked], 2 + asked]);
});

describe.concurrent.each(EXECUTIONS)('%s', (execution) => {
  const ask = (name, ...rest) => company.ask(`${name}-${execution}`, ...rest);
  const fork = async ({ id }, request) => company.stack.settled(await company.stack.client.missions.fork(id, request));
  /** A world that refuses the third write until it is mended. */
  async function flaky(context) {
    const world = await worldFor(context, ({ body }) => (body === 3 && !world.mended ? { status: 400 } : body));
    return world;
  }

  test('a fork of a failure reuses the steps before it, and tries that one again', async (context) => {
    const world = await flaky(context);
    const failed = await ask('chain', { url: world.url });
    world.mended = true;
    await context.expect(company.ana.missions.fork(failed.id)).rejects.toMatchObject({ status: 403 });
    await context.expect(fork(failed, { seq: 999 })).rejects.toThrow('seq: must be at most');

    const second = await fork(failed, { reason: 'It is mended.' });
    const [{ result: id }] = await company.stack.ledger(failed, 'value');
    context
      .expect(second)
      .toMatchObject({ result: [id, 3], forkOf: failed.id, requester: 'ana', usage: { toolCalls: 1 } });
    context.expect(callsOf(world)).toEqual(['write 1', 'write 2', 'write 3', 'write 3']);
    context
      .expect((await company.stack.ledger(second, 'started'))[0].fork)
      .toMatchObject({ by: 'admin', reason: 'It is mended.' });
  });

  test("an effect that the original undid is made again, and one that stands needs confirming, even a child's", async (context) => {
    const world = await flaky(context);
    const failed = await ask('chain', { url: world.url, first: 'reserve' });
    world.mended = true;
    world.calls.length = 0;

    const blocked = await fork(failed);
    context.expect(blocked.waits).toMatchObject([{ label: 'effect_repeats', call: { input: { body: 2 } } }]);
    const again = await company.stack.answer(blocked, { action: 'outcome', result: 2 });
    context.expect(again.waits[0].reason).toContain('with other input');
    context.expect((await company.stack.answer(again, { action: 'retry' })).status).toBe('completed');
    context.expect(callsOf(world)).toEqual(['reserve 1', 'write 3']);
  });

  test('with another input, steps are reused up to the first that differs', async (context) => {
    const world = await worldFor(context);
    const original = await ask('chain', { url: world.url });
    const blocked = await fork(original, { input: { url: world.url, last: 4 } });
    context.expect((await company.stack.answer(blocked, { action: 'retry' })).result).toEqual([original.result[0], 4]);
    context.expect(callsOf(world)).toEqual(['write 1', 'write 2', 'write 3', 'write 4']);
  });

  test('no open wait is inherited, nor an approval that was given for another input', async (context) => {
    const world = await worldFor(context);
    const original = await ask('asking', { url: world.url, n: 1 });
    await approve(company.fay, original.waits[0]);
    const [gate] = (await company.stack.settled(original)).waits;
    await company.stack.client.missions.pause(original.id);
    await approve(company.fay, gate);

    const [same, other] = await Promise.all([fork(original), fork(original, { input: { url: world.url, n: 2 } })]);
    context
      .expect([same, other].map(({ waits }) => waits.map(({ label, decisions }) => [label, decisions])))
      .toEqual([[['gated', []]], [['go', []]]]);
    context.expect(world.calls).toEqual([]);
  });

  test('a fork passes through checkpoints, and a cancelled one leaves what it reused alone', async (context) => {
    const original = await ask('rounds', { to: 16 });
    const [, second] = await company.stack.ledger(original, 'tool');
    context.expect(await fork(original, { seq: second.seq })).toMatchObject({ result: 16, usage: { toolCalls: 2 } });

    const world = await worldFor(context);
    const done = await ask('chain', { url: world.url, first: 'reserve' });
    const blocked = await fork(done, { seq: (await company.stack.ledger(done, 'tool'))[0].seq });
    const { compensation } = await company.stack.settled(await company.ana.missions.cancel(blocked.id));
    context.expect(compensation).toMatchObject({ undone: [], notUndone: [{ name: 'reserve', code: 'reused' }] });
  });

  test('cancelled and forked in the middle of a batch, each call has one result in the next request', async (context) => {
    const world = await worldFor(context);
    const calls = ['write', 'gated'].map((name) => ({ name, input: { url: world.url, body: name } }));
    const { goal, requests } = company.model.script([{ calls }, 'Done.']);
    const original = await ask('loop', { goal });
    await company.stack.settled(await company.ana.missions.cancel(original.id));

    const second = await fork(original);
    await approve(company.fay, second.waits[0]);
    context.expect((await company.stack.settled(second)).result).toEqual({ answer: 'Done.' });
    context.expect(resultsIn(requests[1]).map(({ text }) => text)).toEqual(['write', 'gated']);
    context.expect([requests.length, world.calls.length]).toEqual([2, 2]);
  });

  test('so it has when one of the batch expires', async (context) => {
    const world = await worldFor(context);
    const calls = [calling('late', {}), calling('write', { url: world.url, body: 'ok' })].flatMap(
      (reply) => reply.calls,
    );
    const { goal, requests } = company.model.script([{ calls }, 'Done.']);
    await company.stack.ended(await ask('hasty', { goal }));
    context.expect(resultsIn(requests[1])).toMatchObject([{ isError: true }, { text: 'ok' }]);
  });
});
