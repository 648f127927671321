import { z } from 'godwit';
import { describe, expect, test } from 'vitest';
import { statusOf } from '../api/support.js';
import { bothWays } from '../fixtures/world-agents.ts';
import { EXECUTIONS } from '../support/stack.js';
import { approve, reject, sharedCompany } from './support.js';

const Quote = z.object({ price: z.number(), currency: z.string().default('EUR') });
const caught = (handle) => handle.catch((error) => [error.code, error.message]);

const SCRIPTS = {
  async approval(ctx) {
    await ctx.commit('site', 'Oslo');
    return caught(
      ctx.await({ kind: 'approval', label: 'transfer', reason: 'To Oslo.', from: 'manager', data: { site: 'Oslo' } }),
    );
  },
  answer: (ctx) => ctx.await({ kind: 'answer', label: 'price', reason: 'What did it cost?', schema: Quote }),
  async events(ctx, { from }) {
    await ctx.await({ kind: 'answer', label: 'go' });
    const quote = () => ctx.await({ kind: 'event', label: 'quote', schema: Quote, from });
    return [...(await Promise.all([quote(), quote()])), await quote()].map(({ price }) => price);
  },
  async time(ctx) {
    const start = await ctx.now();
    await ctx.sleep('300ms');
    await ctx.await({ kind: 'time', until: new Date(start.getTime() + 600) });
    return (await ctx.now()) - start;
  },
  race: (ctx) =>
    Promise.race([ctx.await({ kind: 'answer', label: 'reply' }), ctx.sleep('100ms').then(() => 'too slow')]),
  wrong: (ctx, options) => ctx.await(options),
};

const agents = Object.entries(SCRIPTS).flatMap(([name, run]) => [
  ...bothWays({ name: `${name}-script`, run }),
  ...bothWays({
    name: `${name}-durable`,
    init: () => 0,
    step: async (ctx, n, input) => (n ? { result: await run(ctx, input) } : { state: 1 }),
  }),
]);

describe.each([
  ['on', 500, 'script'],
  ['off', 0, 'durable'],
])('with the run cache %s', (_, cachedRuns, mode) => {
  const company = sharedCompany(() => ({ agents, config: { engine: { cachedRuns } } }));

  describe.concurrent.each(EXECUTIONS)(`%s, ${mode}`, (execution) => {
    const ask = (script, input) => company.ask(`${script}-${mode}-${execution}`, input);
    const resultOf = async (mission) => (await company.stack.settled(mission)).result;
    const answer = (mission, value) => company.ana.waits.decide(mission.waits[0].id, { decision: 'answer', value });

    test("an approval reaches the requester's manager, with what the mission had learned and when", async () => {
      const [yes, no] = await Promise.all([ask('approval'), ask('approval')]);
      expect(yes.waits).toMatchObject([{ owners: ['user:mia'], reason: 'To Oslo.', data: { site: 'Oslo' } }]);
      const [[fact], [{ summary }]] = await Promise.all(
        ['fact', 'wait.opened'].map((kind) => company.stack.ledger(yes, kind)),
      );
      expect(summary.learned).toEqual([{ name: 'site', value: 'Oslo', seq: fact.seq, at: fact.at }]);
      await Promise.all([approve(company.mia, yes.waits[0], { comment: 'Fine.' }), reject(company.mia, no.waits[0])]);
      expect([await resultOf(yes), await resultOf(no)]).toEqual([
        { by: ['mia'], comment: 'Fine.' },
        ['rejected', 'Mia Example rejected transfer.'],
      ]);
    });

    test('an answer is checked against its schema, and is no approval', async () => {
      const mission = await ask('answer');
      expect(mission.waits).toMatchObject([{ kind: 'answer', owners: ['user:ana'], schema: { required: ['price'] } }]);
      await expect(answer(mission, { price: 'lots' })).rejects.toMatchObject({
        status: 422,
        message: expect.stringMatching(/^value.price/),
      });
      expect(await statusOf(approve(company.ana, mission.waits[0]))).toBe(422);
      await answer(mission, { price: 12 });
      expect(await resultOf(mission)).toEqual({ price: 12, currency: 'EUR' });
    });

    test('events that come early are kept in order, each is taken once, and a repeat of one is none', async () => {
      const mission = await ask('events');
      const send = (value, idempotencyKey) => company.ana.missions.send(mission.id, 'quote', value, { idempotencyKey });
      for (const [value, key] of [[{ price: 1 }, 'a'], [{ price: 1 }, 'a'], [{ price: 'no' }], [{ price: 2 }]])
        await send(value, key && key + mission.id);
      await answer(mission, null);
      expect((await company.stack.settled(mission)).waits).toMatchObject([{ kind: 'event', label: 'quote' }]);
      await expect(send({ price: 'no' })).rejects.toMatchObject({
        status: 422,
        message: expect.stringMatching(/^body.price/),
      });
      expect(await statusOf(company.fay.missions.send(mission.id, 'quote', { price: 9 }))).toBe(404);
      await send({ price: 3 });
      expect(await resultOf(mission)).toEqual([1, 2, 3]);
      await expect(send({ price: 4 })).rejects.toMatchObject({ status: 409, code: 'mission_ended' });
    });

    test('an event that is awaited from named senders is taken from nobody else, early or late', async () => {
      const mission = await ask('events', { from: 'role:finance' });
      await company.ana.missions.send(mission.id, 'quote', { price: 0 });
      await answer(mission, null);
      expect((await company.stack.settled(mission)).waits).toHaveLength(2);
      expect(await statusOf(company.ana.missions.send(mission.id, 'quote', { price: 0 }))).toBe(403);
      for (const price of [1, 2, 3]) {
        await company.fay.missions.send(mission.id, 'quote', { price });
        await company.stack.settled(mission);
      }
      expect(await resultOf(mission)).toEqual([1, 2, 3]);
    });

    test('a wait for a time ends no sooner', async () => {
      expect((await company.stack.ended(await ask('time'))).result).toBeGreaterThanOrEqual(600);
    });

    test('a wait that loses a race is withdrawn', async () => {
      const mission = await company.stack.ended(await ask('race'));
      const { items } = await company.ana.waits.list({ missionId: mission.id });
      expect([mission.result, items.map(({ status }) => status)]).toEqual(['too slow', ['expired', 'withdrawn']]);
    });

    test.for([
      [{ kind: 'approval', label: 'x' }, /from: is required/],
      [{ kind: 'answer', label: 'x', deadline: 'soon' }, /deadline: must be a duration/],
      [{ kind: 'answer', label: 'x', remind: '0 working days' }, /remind: must be above 0/],
      [{ kind: 'approval', label: 'x', from: 'finance' }, /from: /],
    ])('%j fails the mission, and names the option', async ([options, message]) => {
      expect((await ask('wrong', options)).error.message).toMatch(message);
    });
  });
});
