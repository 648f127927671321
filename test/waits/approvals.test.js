import { createClient } from 'godwit/client';
import { describe, expect, test } from 'vitest';
import { statusOf } from '../api/support.js';
import { caller, gated, gatedTools } from '../fixtures/gated-agents.ts';
import { bothWays } from '../fixtures/world-agents.ts';
import { EXECUTIONS } from '../support/stack.js';
import { gate, worldFor } from '../support/world.js';
import { approve, reject, sharedCompany } from './support.js';

const tools = [
  ...gatedTools,
  gated('big', { when: ({ body }) => body > 100, reason: ({ body }) => `Pay ${body}.` }),
  gated('tiered', { from: ({ body }) => (body > 1000 ? 'user:ceo@example.com' : 'manager') }),
  gated('pair', { from: ['user:fay', 'user:fin', 'user:fox'], quorum: 2 }),
  gated('members', { from: 'role:member' }),
  gated('own', { from: 'role:member', allowRequester: true }),
  gated('nobody', { from: 'user:ghost' }),
  gated('stray', { from: ({ body }) => (body > 1000 ? 'user:ceo' : 'user:ghost') }),
  gated('self', { from: 'user:ana' }),
  gated('unruly', { when: () => Promise.reject(new Error('The rule is down.')) }),
];

const agents = [
  ...caller('clerk', tools),
  ...bothWays({
    name: 'pairing',
    tools,
    run: (ctx, { url }) =>
      Promise.all(['refund', 'write'].map((tool) => ctx.invoke(tool, { url, body: tool }).catch(({ code }) => code))),
  }),
  ...bothWays({
    name: 'racer',
    tools,
    run: (ctx, { url }) =>
      Promise.race([ctx.invoke('refund', { url, body: 'gated' }), ctx.invoke('write', { url, body: 'free' })]),
  }),
];

const company = sharedCompany(() => ({ agents, config: { engine: { historyLimit: 30 } } }));

describe.concurrent.each(EXECUTIONS)('%s', (execution) => {
  async function start(context, calls, { answer, ...more } = {}) {
    const world = await worldFor(context, answer);
    const mission = await company.ask(`clerk-${execution}`, { url: world.url, calls }, more);
    const input = (body) => ({ url: world.url, body });
    return {
      mission,
      wait: mission.waits[0],
      world,
      input,
      result: async () => (await company.stack.settled(mission)).result,
    };
  }

  test('a gated call waits, saying for whom, why and until when, and is made once approved', async (context) => {
    const { mission, wait, world, input, result } = await start(context, [
      ['write', 1],
      ['refund', 500],
    ]);
    expect(mission.status).toBe('waiting');
    expect(wait).toMatchObject({
      kind: 'approval',
      label: 'refund',
      owners: ['role:finance'],
      requester: 'ana',
      revision: 1,
    });
    expect([wait.call, wait.reason]).toEqual([
      { tool: 'refund', input: input(500) },
      expect.stringContaining('Ana Example asks'),
    ]);
    expect((Date.parse(wait.deadline) - Date.parse(wait.createdAt)) / 86_400_000).toBeCloseTo(7, 2);
    expect(world.calls).toHaveLength(1);

    expect((await company.fay.waits.list({ mine: true, missionId: mission.id })).items).toEqual([wait]);
    expect(await statusOf(company.fay.missions.get(mission.id))).toBe(404);
    expect(
      await Promise.all([company.mia, company.ana, company.stack.client].map((who) => statusOf(approve(who, wait)))),
    ).toEqual([404, 403, 403]);
    expect(await approve(company.fay, wait)).toMatchObject({
      status: 'approved',
      decisions: [{ by: 'fay', decision: 'approve' }],
    });
    expect(await result()).toEqual([1, 500]);
    expect((await company.stack.ledger(mission, 'tool'))[1].approvedBy).toEqual(['fay']);
  });

  test('a summary is committed with the wait, and listed among the checkpoints', async (context) => {
    const { mission } = await start(context, [
      ['write', 1],
      ['refund', 2],
    ]);
    const { items } = await company.ana.missions.checkpoints(mission.id);
    expect(items).toMatchObject([
      {
        kind: 'wait.opened',
        summary: {
          standing: expect.stringMatching(/^Waiting for approval of refund by someone with the role finance until 2/),
          did: [{ tool: 'write', at: expect.any(String) }],
          versions: { agent: `clerk-${execution}`, version: '1', manifest: expect.any(String) },
        },
      },
    ]);
  });

  test('a rejection reaches the agent with its reason, and the same call is not asked about again', async (context) => {
    const { mission, wait, world, result } = await start(context, [
      ['refund', 500],
      ['refund', 500],
    ]);
    await reject(company.fay, wait, { comment: 'No receipt.' });
    expect(await result()).toEqual(Array(2).fill(['rejected', 'Fay Example rejected refund: No receipt.']));
    expect([world.calls, (await company.stack.ledger(mission, 'wait.opened')).length]).toEqual([[], 1]);
  });

  test('twenty mixed decisions race through two APIs: one wins, and there is at most one effect', async (context) => {
    const { mission, wait, world } = await start(context, [['refund', 500]]);
    const other = await company.stack.startApi();
    context.onTestFinished(other.stop);
    const clients = [company.fay, createClient({ url: other.url, key: company.fin.key })];
    const statuses = await Promise.all(
      Array.from({ length: 20 }, (_, n) => statusOf((n % 4 < 2 ? approve : reject)(clients[n % 2], wait))),
    );
    expect(statuses.toSorted()).toEqual([...Array(19).fill(409), 'ok']);
    await company.stack.settled(mission);
    const { status, decisions } = await company.fay.waits.get(wait.id);
    const approved = statuses.indexOf('ok') % 4 < 2;
    expect([status, decisions.length, world.calls.length]).toEqual(approved ? ['approved', 1, 1] : ['rejected', 1, 0]);
  });

  test('identical writes around an approval and a continue-as-new get different keys, and a retry the same', async (context) => {
    const writes = Array(5).fill(['write', 'same']);
    const answer = (call, count) => (count === 6 ? { status: 500 } : call.body);
    const { mission, wait, world, result } = await start(context, [...writes, ['retryable', 'same'], ...writes], {
      answer,
    });
    // Signals fill the history of a blackbox mission too.
    for (let n = 0; n < 12; n++) await company.stack.temporal.workflow.getHandle(mission.id).signal('wake', {});
    await approve(company.fay, wait);
    expect(await result()).toHaveLength(11);
    const keys = world.calls.map(({ key }) => key);
    expect([keys.length, new Set(keys).size, keys[6]]).toEqual([12, 11, keys[5]]);
    expect((await company.stack.ledger(mission, 'wait.opened')).length).toBe(1);
    expect((await company.stack.histories(mission)).length).toBeGreaterThan(1);
  });

  test('decisions that land the moment each wait opens, across frequent continue-as-new, all arrive', async (context) => {
    const { url } = await worldFor(context);
    const amounts = Array.from({ length: 12 }, (_, n) => n);
    const mission = await company.ana.missions.submit({
      agent: `clerk-${execution}`,
      input: { url, calls: amounts.map((n) => ['refund', n]) },
    });
    for await (const entry of company.ana.missions.events(mission.id)) {
      if (entry.kind === 'wait.opened') await approve(company.fay, { id: entry.waitId });
    }
    expect((await company.stack.settled(mission)).result).toEqual(amounts);
    const histories = await company.stack.histories(mission);
    expect(histories.length).toBeGreaterThan(2);
    expect(
      histories.flatMap(({ events }) => events).some((event) => event.workflowExecutionSignaledEventAttributes),
    ).toBe(true);
  });

  test('two of three must approve, and an edit upward voids the approval before it', async (context) => {
    const { wait, world, input, result } = await start(context, [['pair', 100]]);
    expect(await approve(company.fay, wait)).toMatchObject({ status: 'open', quorum: 2 });
    expect(await statusOf(approve(company.fay, wait))).toBe(409);
    expect(await approve(company.fin, wait, { input: input(900) })).toMatchObject({
      status: 'open',
      revision: 2,
      call: { input: input(900) },
    });
    await expect(approve(company.fox, wait)).rejects.toMatchObject({ status: 409, code: 'wait_revised' });
    expect(await statusOf(approve(company.fin, wait, { revision: 2 }))).toBe(409);
    expect(world.calls).toEqual([]);
    expect(await approve(company.fay, wait, { revision: 2 })).toMatchObject({ status: 'approved' });
    expect([await result(), world.calls.length]).toEqual([[900], 1]);
  });

  test('an edit is checked against the schema, may be large, and an unchanged input is no edit', async (context) => {
    const { mission, wait, input, result } = await start(context, [
      ['refund', 5],
      ['refund', 6],
    ]);
    await expect(approve(company.fay, wait, { input: { url: 7, body: 5 } })).rejects.toMatchObject({
      status: 422,
      message: expect.stringMatching(/^input.url/),
    });
    expect(await statusOf(approve(company.fay, wait, { input: input('x'.repeat(5_000_000)) }))).toBe(413);
    await approve(company.fay, wait, { input: input('x'.repeat(3_000_000)) });
    const [next] = (await company.stack.settled(mission)).waits;
    expect(await approve(company.fay, next, { input: input(6) })).toMatchObject({ revision: 1 });
    expect((await result()).map((body) => body.length ?? body)).toEqual([3_000_000, 6]);
  });

  test('an edit that the rule gives to other people is put to them too', async (context) => {
    const { mission, wait, world, input, result } = await start(context, [['tiered', 500]]);
    expect(wait.owners).toEqual(['user:mia']);
    await approve(company.mia, wait, { input: input(5000) });
    const [second] = (await company.stack.settled(mission)).waits;
    expect([second.owners, second.call.input, world.calls]).toEqual([['user:ceo'], input(5000), []]);
    await approve(company.ceo, second);
    expect(await result()).toEqual([5000]);
  });

  test('a rule can spare some calls, and say why the others need approval', async (context) => {
    const { wait, world } = await start(context, [
      ['big', 100],
      ['big', 101],
    ]);
    expect([world.calls.map(({ body }) => body), wait.reason]).toEqual([[100], 'Pay 101.']);
  });

  test('a rule that fails lets no call through', async (context) => {
    const { wait, world } = await start(context, [['unruly', 1]]);
    expect([wait.label, wait.error.message, world.calls]).toEqual(['retries_spent', 'The rule is down.', []]);
  });

  test('a requester cannot approve their own request, by any of their names, unless the rule allows it', async (context) => {
    const { mission, wait, result } = await start(context, [
      ['own', 1],
      ['members', 2],
    ]);
    await approve(company.ana, wait);
    const [second] = (await company.stack.settled(mission)).waits;
    const byMail = await company.stack.as('ANA@example.com');
    await expect(approve(byMail, second)).rejects.toMatchObject({
      status: 403,
      message: expect.stringMatching(/own request/),
    });
    await approve(company.mia, second);
    expect(await result()).toEqual([1, 2]);
  });

  test.for(['nobody', 'self'])(
    'an approval that %s could give blocks the mission, until an operator names someone',
    async (tool, context) => {
      const { mission, wait, result } = await start(context, [[tool, 1]]);
      expect([mission.status, wait.label, wait.owners]).toEqual(['blocked', 'owner_unknown', ['role:operator']]);
      const { waits } = await company.stack.answer(mission, { action: 'assign', owners: 'manager' });
      await approve(company.mia, waits[0]);
      expect(await result()).toEqual([1]);
    },
  );

  test("an operator's stand-in cannot edit a call past the people whom the rule then names", async (context) => {
    const { mission, world, input } = await start(context, [['stray', 50]]);
    const assigned = await company.stack.answer(mission, { action: 'assign', owners: 'user:fay' });
    await approve(company.fay, assigned.waits[0], { input: input(50_000) });
    expect([(await company.stack.settled(mission)).waits[0].owners, world.calls]).toEqual([['user:ceo'], []]);
  });

  test('a call that awaits approval holds its place in the budget, and gives it up when rejected', async (context) => {
    const { url } = await worldFor(context);
    const mission = await company.ask(`pairing-${execution}`, { url }, { budget: { toolCalls: 1 } });
    expect([mission.status, mission.waits.length]).toEqual(['waiting', 1]);
    await reject(company.fay, mission.waits[0]);
    expect((await company.stack.settled(mission)).result).toEqual(['rejected', 'write']);
  });

  test('a wait can be reassigned, by those who may and to those who exist', async (context) => {
    const { mission, wait, result } = await start(context, [['tiered', 1]]);
    const reassign = (who, owners) => who.waits.reassign(wait.id, { owners, reason: 'Away.' });
    const refusals = [
      reassign(company.ana, ['user:fox']),
      reassign(company.mia, ['user:ghost']),
      reassign(company.mia, ['user:ana']),
    ];
    expect(await Promise.all(refusals.map(statusOf))).toEqual([403, 422, 422]);
    expect(await reassign(company.mia, ['user:fox@example.com'])).toMatchObject({ owners: ['user:fox'] });
    expect(await statusOf(approve(company.mia, wait))).toBe(404);
    await approve(company.fox, wait);
    expect(await result()).toEqual([1]);
    expect(await company.stack.ledger(mission, 'wait.reassigned')).toMatchObject([{ by: 'mia', reason: 'Away.' }]);
    expect(await statusOf(reassign(company.stack.client, ['user:mia']))).toBe(409);
  });

  test("a race's losing call is withdrawn, and can no longer be approved", async (context) => {
    const free = gate();
    const world = await worldFor(context, () => free.opened);
    const mission = await company.ana.missions.submit({ agent: `racer-${execution}`, input: { url: world.url } });
    const { waitId: id } = await company.stack.entry(mission, ({ kind }) => kind === 'wait.opened');
    free.open('won');
    expect(await company.stack.settled(mission)).toMatchObject({ result: 'won', waits: [] });
    await expect(approve(company.fay, { id })).rejects.toMatchObject({
      status: 409,
      message: expect.stringMatching(/withdrawn/),
    });
    expect(world.calls).toHaveLength(1);
  });

  test.for([
    [approve, { status: 'completed', result: [1] }],
    [reject, { status: 'failed', error: { code: 'rejected' } }],
  ])('requireReview holds the result back for a reviewer (%#)', async ([decide, outcome], context) => {
    const { mission, wait } = await start(context, [['write', 1]], { constraints: { requireReview: true } });
    expect([mission.result, wait.label, wait.data]).toEqual([undefined, 'review', [1]]);
    await decide(company.stack.client, wait);
    expect(await company.stack.settled(mission)).toMatchObject(outcome);
  });
});
