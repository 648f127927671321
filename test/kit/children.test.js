import { describe, test } from 'vitest';
import { calling, declareBothWays, resultsIn } from '../support/model.js';
import { EXECUTIONS } from '../support/stack.js';
import { worldFor } from '../support/world.js';
import { approve } from '../waits/support.js';
import { box, caught, double, elite, parents, steps } from './agents.ts';
import { callsOf, kitCompany } from './support.js';

const agents = parents({
  pair: (ctx) =>
    Promise.all(
      [steps, box].map((child, n) => ctx.spawn(child, { job: 'double', n: n + 1 }, { labels: { n: `${n}` } })),
    ),
  one: (ctx, { child = box.name, options, ...input }) => ctx.spawn(child, input, options),
  refused: (ctx) =>
    Promise.all(
      [
        ctx.spawn('inquiry', {}),
        ctx.spawn(box, {}),
        ctx.spawn(elite, {}),
        ctx.spawn(box, { job: 'double', n: -1 }),
        ctx.join('0:nothing:1'),
      ].map(caught),
    ),
  across: {
    init: () => ({}),
    step: async (ctx, { id }, input) =>
      id ? { result: await ctx.join(id) } : { state: { id: ctx.spawn(box, input).id } },
  },
  async impatient(ctx, { cancel, ...input }) {
    const child = ctx.spawn(box, input);
    await ctx.await({ kind: 'event', label: 'enough' });
    if (!cancel) return 'left';
    child.cancel();
    return [await caught(child), child.outcome];
  },
  fan: (ctx, { items, options }) => ctx.map(items, double, options),
  parts: (ctx, { items }) =>
    ctx.reduce(
      ctx.map(items, (part) => ctx.spawn(box, { job: 'sum', items: part }), { partition: 4, concurrency: 2 }),
      (all, sum) => [...all, sum],
      [],
    ),
  inOrder: (ctx) =>
    ctx.reduce(
      [ctx.sleep('300ms').then(() => 'slow'), ctx.invoke(double, 1)],
      (text, item) => `${text} ${item}`,
      'from',
    ),
  async generous(ctx) {
    const children = [1, 2].map((n) => ctx.spawn(box, { job: 'double', n }));
    await ctx.await({ kind: 'event', label: 'more' });
    await ctx.request({ budget: { toolCalls: 1 }, reason: 'One is left.' });
    return Promise.all(children);
  },
  crowd: (ctx, { count, input }) => ctx.map(Array(count).fill(input), box),
});

const company = kitCompany(agents, {
  engine: { historyLimit: 40 },
  policy: { requests: [{ budget: { toolCalls: 2 } }] },
  agents: declareBothWays({
    desk: { agents: [steps.name] },
    front: { agents: [{ name: box.name, detached: true }] },
  }),
});

describe.concurrent.each(EXECUTIONS)('%s', (execution) => {
  const ask = (name, ...rest) => company.ask(`${name}-${execution}`, ...rest);

  test("children are the workflow's children, for the same requester, and their usage is the parent's", async ({
    expect,
  }) => {
    const mission = await ask('pair', {}, { labels: { customer: 'C1' } });
    expect(mission).toMatchObject({ status: 'completed', result: [2, 4], usage: { toolCalls: 2 } });
    const children = await company.children(mission);
    expect(children).toMatchObject(
      [0, 1].map((n) => ({
        parentId: mission.id,
        requester: 'ana',
        threadId: mission.threadId,
        labels: { customer: 'C1', n: `${n}` },
      })),
    );
    for (const { id } of children) {
      expect((await company.stack.temporal.workflow.getHandle(id).describe()).parentExecution.workflowId).toBe(
        mission.id,
      );
    }
    const { items } = await company.ana.messages.list(mission.threadId);
    expect(items.map(({ kind }) => kind)).toEqual(['request', 'result']);
  });

  test('a child that cannot start, or that fails, is an error for its parent', async ({ expect }) => {
    expect((await ask('refused')).result).toEqual([
      'unknown_agent',
      'invalid_input',
      'forbidden',
      'negative',
      'unknown_handle',
    ]);
  });

  test("a child keeps to its parent's constraints", async ({ expect }) => {
    const mission = await ask('one', { job: 'double', n: 1 }, { constraints: { allowedTools: ['write'] } });
    expect(mission.error).toMatchObject({ code: 'forbidden' });
  });

  test('an agent that starts itself for ever is stopped', async ({ expect }) => {
    expect((await ask('one', { job: 'nest', depth: 99 })).error.code).toBe('too_deep');
  });

  test("a parent waits where its child does, and its child's handle crosses a checkpoint", async (context) => {
    const world = await worldFor(context);
    const mission = await ask('across', { job: 'gated', url: world.url, n: 5 });
    const [child] = await company.children(mission);
    context.expect(mission).toMatchObject({ status: 'waiting', waits: [{ missionId: child.id, label: 'gated' }] });
    context.expect((await company.ana.waits.list({ missionId: mission.id })).items).toEqual(mission.waits);
    const asked = await company.ana.messages.send({ text: 'Any news?', threadId: mission.threadId });
    context
      .expect(asked)
      .toMatchObject({ missionId: mission.id, reply: context.expect.stringContaining('approval of gated') });

    await approve(company.fay, mission.waits[0]);
    context.expect(await company.stack.settled(mission)).toMatchObject({ status: 'completed', result: 5 });
  });

  test.for([
    ['cancels', true, ['cancelled', 'failed']],
    ['ends without', false, 'left'],
  ])('a child that its parent %s is stopped, and undoes its own work', async ([, cancel, result], context) => {
    const world = await worldFor(context);
    const mission = await ask('impatient', { cancel, job: 'gated', url: world.url, n: 5 });
    await company.stack.entry(mission, ({ kind, status }) => kind === 'child' && status === 'waiting');
    await company.ana.missions.send(mission.id, 'enough');
    context.expect(await company.stack.ended(mission)).toMatchObject({ status: 'completed', result });
    context.expect(await company.children(mission)).toMatchObject([{ status: 'cancelled', waits: [] }]);
    context.expect(callsOf(world)).toEqual(['reserve 5', 'release 5']);
  });

  test('map keeps the order of its items, and its rule for failure', async ({ expect }) => {
    expect((await ask('fan', { items: [3, 1, 2] })).result).toEqual([6, 2, 4]);
    expect((await ask('fan', { items: [] })).result).toEqual([]);
    expect((await ask('fan', { items: [1, -1], options: { onFailure: 'collect' } })).result).toEqual([
      { ok: true, result: 2 },
      { ok: false, error: { code: 'negative', message: 'It is negative.' } },
    ]);
    const failed = await ask('fan', { items: [1, -1, 2, 3], options: { concurrency: 1 } });
    expect(failed).toMatchObject({ error: { code: 'negative' }, usage: { toolCalls: 2 } });
    expect((await ask('fan', { items: [1], options: { concurrency: 0 } })).error.message).toMatch(
      /ctx.map: concurrency/,
    );
  });

  test('partitions go to children, so many at once, across continue-as-new, and are folded in order', async ({
    expect,
  }) => {
    const mission = await ask('parts', { items: [...Array(22).keys()] });
    expect(mission.result).toEqual([6, 22, 38, 54, 70, 41]);
    let [open, most] = [0, 0];
    for (const { kind } of await company.stack.ledger(mission)) {
      open += { spawned: 1, joined: -1 }[kind] ?? 0;
      most = Math.max(most, open);
    }
    expect(most).toBe(2);
    expect((await company.stack.histories(mission)).length).toBeGreaterThan(1);
    expect((await company.stack.ended(await ask('inOrder'))).result).toBe('from slow 2');
  });

  test('budget that a parent is granted frees a child that was blocked for want of it', async ({ expect }) => {
    const mission = await ask('generous', {}, { budget: { toolCalls: 1 } });
    await company.stack.entry(mission, ({ kind, status }) => kind === 'child' && status === 'blocked');
    await company.ana.missions.send(mission.id, 'more', {});
    expect(await company.stack.ended(mission)).toMatchObject({ result: [2, 4], usage: { toolCalls: 2 } });
  });

  test('children share one budget, and one answer raises it for all', async ({ expect }) => {
    const mission = await ask('crowd', { count: 5, input: { job: 'double', n: 1 } }, { budget: { toolCalls: 2 } });
    expect(mission).toMatchObject({ status: 'blocked', usage: { toolCalls: 2 } });
    expect(mission.waits.map(({ reason }) => reason)).toEqual(
      Array(3).fill(expect.stringContaining('2 of 2 tool calls')),
    );
    const raised = await company.stack.answer(mission, { action: 'raiseBudget', budget: { toolCalls: 5 } });
    expect(raised).toMatchObject({ status: 'completed', usage: { toolCalls: 5 }, budget: { toolCalls: 5 } });
  });

  test("a child's share limits it alone", async ({ expect }) => {
    const { goal } = company.model.script(() => 'Hello.');
    const mission = await ask('one', { job: 'talk', goal, n: 2, options: { budget: { modelCalls: 1 } } });
    expect(mission).toMatchObject({ status: 'blocked', usage: { modelCalls: 1 } });
    const raised = await company.stack.answer(mission, { action: 'raiseBudget', budget: { modelCalls: 2 } });
    expect(raised).toMatchObject({ result: { parentId: mission.id }, budget: { modelCalls: 100 } });
  });

  test("a declared agent's agents are its model's tools", async ({ expect }) => {
    const { goal, requests } = company.model.script([
      calling(steps.name, {}),
      calling(steps.name, { job: 'double', n: 4 }),
      'Eight.',
    ]);
    expect((await ask('desk', { goal })).result).toEqual({ answer: 'Eight.' });
    expect(requests[0].tools.map(({ name }) => name)).toContain(steps.name);
    expect(requests.slice(1).flatMap(resultsIn)).toMatchObject([
      { text: expect.stringContaining('job: is required') },
      { text: '8' },
    ]);
  });

  test('a detached child outlives its starter, on its thread and within its budget', async (context) => {
    const world = await worldFor(context);
    const { goal, requests } = company.model.script([
      calling(box.name, { job: 'gated', url: world.url, n: 7 }),
      'Started.',
    ]);
    const mission = await ask('front', { goal }, { budget: { toolCalls: 1 } });
    context.expect(mission).toMatchObject({ status: 'completed', waits: [] });

    const child = await company.stack.settled({ id: JSON.parse(resultsIn(requests[1])[0].text).missionId });
    await approve(company.fay, child.waits[0]);
    const blocked = await company.stack.settled(child);
    context.expect(blocked.waits).toMatchObject([{ label: 'budget_spent' }]);
    context
      .expect((await company.stack.answer(blocked, { action: 'raiseBudget', budget: { toolCalls: 2 } })).result)
      .toBe(7);
    const { items } = await company.ana.messages.list(mission.threadId);
    context.expect(items.map(({ text }) => text)).toEqual([goal, 'Started.', '7']);
  });
});
