import { defineObservation, z } from 'godwit';
import { describe, test } from 'vitest';
import { calling } from '../support/model.js';
import { EXECUTIONS } from '../support/stack.js';
import { worldFor } from '../support/world.js';
import { approve, reject } from '../waits/support.js';
import { caught, double, parents, secret, write } from './agents.ts';
import { callsOf, kitCompany } from './support.js';

const sale = defineObservation('sale', z.object({ usd: z.number() }));
const facts = async ({ ledger }) => (await ledger.read({ kind: 'fact' })).map(({ name }) => name);

const agents = parents({
  async tiers(ctx, { marker }) {
    await ctx.commit('kept', 'for audit', { checkpoint: true });
    const draft = await ctx.commit('draft', marker.toUpperCase(), { tier: 'scratch' });
    await ctx.await({ kind: 'event', label: 'go' });
    return draft.length;
  },
  offer: (ctx) => caught(ctx.commit('offer', { usd: 90 }, { gate: { from: 'manager' } })),
  sender: (ctx, { to }) => caught(ctx.commit('quote', 12, { deliverTo: to })),
  receiver: (ctx) => ctx.await({ kind: 'event', label: 'quote', schema: z.number() }),
  async hopeful(ctx) {
    const expectedHead = ctx.ledger.head;
    await ctx.await({ kind: 'event', label: 'go' });
    return Promise.all([1, 2].map((n) => caught(ctx.commit('plan', n, { expectedHead }))));
  },
  async pages(ctx) {
    await Promise.all([1, 2, 3, 4, 5].map((n) => ctx.commit('n', n)));
    const pages = [];
    for (let cursor; cursor !== null; ) {
      const page = await ctx.ledger.page({ kind: 'fact', limit: 2, cursor });
      pages.push(page.items.map(({ result }) => result));
      cursor = page.nextCursor;
    }
    return pages;
  },
  async branches(ctx, { goal }) {
    await ctx.commit('shared', 1);
    await ctx.turn(goal);
    const side = await ctx.ledger.branch('side');
    await Promise.all([side.commit('aside', 2), ctx.commit('onward', 3)]);
    await side.turn('Side?');
    await ctx.turn('Main?');
    await ctx.ledger.open('side').turn('Side again?');
    return [await facts(ctx), await facts(side)];
  },
  async forgetful(ctx, { goal }) {
    await ctx.commit('old', 1);
    await ctx.turn({ prompt: goal, tools: [double] });
    const cut = ctx.ledger.head;
    await ctx.turn({ prompt: `${goal} More.`, results: [{ text: '2' }], tools: [double] });
    await ctx.ledger.truncate(cut);
    await ctx.turn('And?');
    await ctx.ledger.truncate();
    await ctx.commit('new', 2);
    await ctx.turn(`${goal} Afresh.`);
    return facts(ctx);
  },
  async seller(ctx, { usd }) {
    await ctx.analytics.emit(sale, { usd });
    await ctx.invoke(double, 1);
    await ctx.analytics.emit('done', true);
  },
  job: (ctx, { url, deadline }) => caught(ctx.invokeAsync(write, { url }, { deadline, schema: z.number() })),
  later: {
    init: () => ({}),
    step: async (ctx, { id }, { url }) =>
      id ? { result: await ctx.join(id) } : { state: { id: ctx.invokeAsync(write, { url }).id } },
  },
  async borrower(ctx, { url, calls }) {
    const use = () => caught(ctx.invoke(secret, { url, body: 'used' }));
    return [
      await use(),
      await caught(ctx.request({ tool: secret, calls, reason: 'To look.' })),
      await Promise.all([use(), use(), use()]),
    ];
  },
  spender: {
    budget: { toolCalls: 1 },
    async run(ctx, { more }) {
      const refusal = await caught(ctx.request({ budget: { toolCalls: more }, reason: 'A long list.' }));
      return refusal ?? ctx.map([1, 2, 3], double);
    },
  },
});

const company = kitCompany([...agents, secret], {
  engine: { cachedRuns: 0 },
  policy: {
    requests: [
      { tools: ['secret'], calls: 2, budget: { toolCalls: 3 } },
      { budget: { toolCalls: 10 }, approval: { from: ['role:finance'] } },
    ],
  },
});

const post = (url, body) =>
  fetch(url, { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) });
const said = ({ messages }) => messages.map(({ text }) => text.replace(/<<\d+>> /, ''));

describe.concurrent.each(EXECUTIONS)('%s', (execution) => {
  const ask = (name, ...rest) => company.ask(`${name}-${execution}`, ...rest);
  const go = (mission) => company.ana.missions.send(mission.id, 'go').then(() => company.stack.settled(mission));

  test('a scratch fact lasts through a wait, and is in no row once the mission has ended', async ({ expect }) => {
    const marker = `marker-${execution}`;
    const rows = () => company.stack.sql('select seq from entries where body like $1', [`%${marker.toUpperCase()}%`]);
    const mission = await ask('tiers', { marker });
    expect(await rows()).toHaveLength(1);
    expect((await go(mission)).result).toBe(marker.length);
    expect(await rows()).toEqual([]);
    expect(await company.stack.ledger(mission, 'fact')).toMatchObject([
      { result: 'for audit' },
      { name: 'draft', dropped: true },
    ]);
    const { items } = await company.ana.missions.checkpoints(mission.id);
    expect(items.map(({ kind, name }) => `${kind} ${name}`)).toEqual(['fact kept', 'wait.opened go']);
  });

  test.for([
    [approve, { usd: 90 }, 1],
    [reject, 'rejected', 0],
  ])('a gated fact is recorded only once approved: %#', async ([decide, result, recorded], { expect }) => {
    const mission = await ask('offer');
    expect(mission.waits).toMatchObject([{ owners: ['user:mia'], data: { usd: 90 } }]);
    await decide(company.mia, mission.waits[0]);
    expect((await company.stack.settled(mission)).result).toEqual(result);
    expect(await company.stack.ledger(mission, 'fact')).toHaveLength(recorded);
  });

  test("a fact is delivered to another mission, if that is open and the requester's to see", async ({ expect }) => {
    const [mine, theirs] = await Promise.all([ask('receiver'), company.stack.run(`receiver-${execution}`)]);
    expect((await ask('sender', { to: mine.id })).result).toBe(12);
    expect((await company.stack.settled(mine)).result).toBe(12);
    expect((await ask('sender', { to: mine.id })).result).toBe('mission_ended');
    expect((await ask('sender', { to: theirs.id })).result).toBe('not_found');
  });

  test('a commit with an expected head loses to any news since', async ({ expect }) => {
    expect((await go(await ask('hopeful'))).result).toEqual([1, 'conflict']);
    const overtaken = await ask('hopeful');
    await company.ana.missions.send(overtaken.id, 'news');
    expect((await go(overtaken)).result).toEqual(['conflict', 'conflict']);
  });

  test('the ledger is read page by page', async ({ expect }) => {
    expect((await ask('pages')).result).toEqual([[1, 2], [3, 4], [5]]);
  });

  test('a branch has the past, and neither side sees what the other does next', async ({ expect }) => {
    const { goal, requests } = company.model.script(['A', 'B', 'C', 'D'], 'Start.');
    expect((await ask('branches', { goal })).result).toEqual([
      ['shared', 'onward'],
      ['shared', 'aside'],
    ]);
    expect(requests.slice(1).map(said)).toEqual([
      ['Start.', 'A', 'Side?'],
      ['Start.', 'A', 'Main?'],
      ['Start.', 'A', 'Side?', 'B', 'Side again?'],
    ]);
  });

  test('truncating hides what came before from reads and from the model, and deletes nothing', async ({ expect }) => {
    const { goal, requests } = company.model.script([calling('double', {}), 'B', 'C', 'D'], 'Start.');
    const mission = await ask('forgetful', { goal });
    expect(mission.result).toEqual(['new']);
    expect(requests.slice(2).map(said)).toEqual([['Start. More.', 'B', 'And?'], ['Start. Afresh.']]);
    expect(await company.stack.ledger(mission, 'fact')).toHaveLength(2);
  });

  test('an observation is checked, recorded once, and listed for those who may see its mission', async ({ expect }) => {
    const agent = `seller-${execution}`;
    const [first, second, bad] = [
      await ask('seller', { usd: 1 }),
      await ask('seller', { usd: 2 }),
      await ask('seller', { usd: 'x' }),
    ];
    expect(bad.error.message).toMatch(/ctx.analytics.emit: sale: usd/);
    const page = await company.ana.missions.observations({ name: 'sale', agent, limit: 1 });
    const rest = await company.ana.missions.observations({ name: 'sale', agent, cursor: page.nextCursor });
    expect([...page.items, ...rest.items]).toMatchObject([
      { missionId: second.id, value: { usd: 2 } },
      { missionId: first.id, value: { usd: 1 } },
    ]);
    expect((await company.ana.missions.observations({ missionId: first.id })).items).toHaveLength(2);
    expect((await company.fay.missions.observations()).items).toEqual([]);
  });

  test('an async call waits for its callback, which is signed and works once', async (context) => {
    const world = await worldFor(context, () => 'accepted');
    const mission = await ask('job', { url: world.url });
    context.expect(mission).toMatchObject({ status: 'waiting', waits: [{ kind: 'callback', label: 'write' }] });
    const { callbackUrl } = world.calls[0].body;
    const otherStep = callbackUrl.replace(
      /\.[\w-]+\.(?=[\w-]+$)/,
      `.${Buffer.from('0:write:2').toString('base64url')}.`,
    );
    const statuses = async (...posts) => (await Promise.all(posts)).map(({ status }) => status).sort();

    context
      .expect(
        await statuses(post(otherStep, { result: 1 }), post(`${callbackUrl}x`, { result: 1 }), post(callbackUrl, {})),
      )
      .toEqual([404, 404, 422]);
    context.expect(await statuses(...[1, 2, 3].map(() => post(callbackUrl, { result: 9 })))).toEqual([202, 409, 409]);
    context.expect((await company.stack.settled(mission)).result).toBe(9);
    context.expect(JSON.stringify(await company.stack.ledger(mission))).not.toContain(callbackUrl.split('.').at(-1));
  });

  test.for([
    ['job', { error: 'It broke.' }, 'tool_error'],
    ['job', { result: 'nine' }, 'invalid_answer'],
    ['later', { result: 9 }, 9],
  ])('a callback may come before its call has returned: %s %j', async ([agent, body, result], context) => {
    const world = await worldFor(context, (call) => post(call.body.callbackUrl, body).then(() => 'accepted'));
    context.expect((await ask(agent, { url: world.url })).result).toBe(result);
  });

  test('a callback that does not come in time is an error, and is refused afterwards', async (context) => {
    const world = await worldFor(context, () => 'accepted');
    const mission = await company.stack.ended(await ask('job', { url: world.url, deadline: '200ms' }));
    context.expect(mission.result).toBe('expired');
    context.expect((await post(world.calls[0].body.callbackUrl, { result: 1 })).status).toBe(409);
  });

  test('a granted tool is called as often as was granted, and no more is granted than policy says', async (context) => {
    const world = await worldFor(context);
    const [before, grant, uses] = (await ask('borrower', { url: world.url, calls: 2 })).result;
    context.expect([before, grant, uses.sort()]).toEqual(['unknown_tool', null, ['forbidden', 'used', 'used']]);
    context.expect((await ask('borrower', { url: world.url, calls: 3 })).result[1]).toBe('forbidden');
    const narrowed = await ask('borrower', { url: world.url, calls: 1 }, { constraints: { allowedTools: ['write'] } });
    context.expect([narrowed.result[1], callsOf(world).length]).toEqual(['forbidden', 2]);
  });

  test('more budget is granted, put to a person, or refused', async ({ expect }) => {
    expect(await ask('spender', { more: 2 })).toMatchObject({ result: [2, 4, 6], budget: { toolCalls: 3 } });
    expect((await ask('spender', { more: 10 })).result).toBe('forbidden');
    const [asked, doomed] = await Promise.all([ask('spender', { more: 9 }), ask('spender', { more: 9 })]);
    expect(asked.waits[0].reason).toMatch(/9 more tool calls, for Ana Example: A long list/);
    await Promise.all([approve(company.fay, asked.waits[0]), reject(company.fay, doomed.waits[0])]);
    expect(await company.stack.settled(asked)).toMatchObject({ result: [2, 4, 6], budget: { toolCalls: 10 } });
    expect(await company.stack.settled(doomed)).toMatchObject({ result: 'rejected', budget: { toolCalls: 1 } });
  });
});
