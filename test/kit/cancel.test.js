import { afterAll, describe, test } from 'vitest';
import { bothWays } from '../fixtures/world-agents.ts';
import { EXECUTIONS } from '../support/stack.js';
import { gate, startWorld, worldFor } from '../support/world.js';
import { approve } from '../waits/support.js';
import { box, gated, parents, reserve, steps, write } from './agents.ts';
import { callsOf, kitCompany } from './support.js';

const agents = [
  ...parents({
    async saga(ctx, { url, fail }) {
      await ctx.invoke(reserve, { url, body: 1 });
      await ctx.invoke(write, { url, body: 2 });
      await ctx.commit('promise', 3, { compensate: { tool: write, input: { url, body: 'take back 3' } } });
      await ctx.invoke(reserve, { url, body: 4 });
      if (fail) throw new Error('It went wrong.');
      return ctx.invoke(gated, { url, body: 5 });
    },
    async slow(ctx, { url }) {
      await ctx.invoke(reserve, { url, body: 'quick' });
      await ctx.invoke(reserve, { url, body: 'slow' });
      return ctx.invoke(write, { url, body: 'never' });
    },
    async careful(ctx, { url }) {
      await ctx.commit('promise', 1, { compensate: { tool: gated, input: { url, body: 'undo' } } });
      await ctx.await({ kind: 'event', label: 'never' });
    },
    talker: (ctx, { goal, url }) =>
      Promise.all([
        ctx.turn(goal),
        ctx.spawn(steps, { job: 'talk', goal }),
        ctx.spawn(box, { job: 'gated', url, n: 1 }),
      ]),
  }),
  ...bothWays({
    name: 'booker',
    tools: ['book'],
    access: { read: ['role:finance'] },
    run: (ctx) => ctx.invoke('book', { seat: 7 }).then(() => ctx.sleep('1d')),
  }),
];

let airline;
const company = kitCompany(agents, async () => {
  airline = await startWorld(() => ({ booking: { id: 41 } }));
  const tool = (name, more) => ({ description: name, http: { url: `${airline.url}/${name}` }, ...more });
  const compensate = { tool: 'unbook', input: { id: '{result.booking.id}', seat: '{input.seat}', why: 'undone' } };
  return { tools: { book: tool('book', { compensate }), unbook: tool('unbook') } };
});
afterAll(() => airline.close());

const names = (effects) => effects.map(({ step, code }) => (code ? `${step} ${code}` : step));

describe.concurrent.each(EXECUTIONS)('%s', (execution) => {
  const ask = (name, ...rest) => company.ask(`${name}-${execution}`, ...rest);
  const submit = (name, input) => company.ana.missions.submit({ agent: `${name}-${execution}`, input });
  const cancel = async ({ id }, request) => company.stack.settled(await company.ana.missions.cancel(id, request));

  test('a cancel withdraws the open wait, undoes newest first outside the budget, and reports the rest', async (context) => {
    const world = await worldFor(context);
    const waiting = await ask('saga', { url: world.url }, { budget: { toolCalls: 4 } });
    const { status, error, compensation, usage } = await cancel(waiting, { reason: 'Not needed.' });

    context.expect([status, error.message, usage.toolCalls]).toEqual(['cancelled', 'ana cancelled it: Not needed.', 3]);
    context.expect(callsOf(world).slice(3)).toEqual(['release 4', 'write "take back 3"', 'release 1']);
    context.expect(new Set(world.calls.map(({ key }) => key)).size).toBe(6);
    context.expect(names(compensation.undone)).toEqual(['0:reserve:2', '0:promise:1', '0:reserve:1']);
    context.expect(names(compensation.notUndone)).toEqual(['0:write:1 no_compensation']);
    await context.expect(approve(company.fay, waiting.waits[0])).rejects.toMatchObject({ status: 409 });
    context.expect((await cancel(waiting)).status).toBe('cancelled');
  });

  test('a failure is compensated too, and one compensation that fails does not stop the rest', async (context) => {
    const world = await worldFor(context, ({ name, body }) =>
      name === 'release' && body === 4 ? { status: 500 } : body,
    );
    const mission = await ask('saga', { url: world.url, fail: true });
    context.expect(mission).toMatchObject({ status: 'failed', error: { message: 'It went wrong.' } });
    context.expect(names(mission.compensation.undone)).toEqual(['0:promise:1', '0:reserve:1']);
    context
      .expect(names(mission.compensation.notUndone))
      .toEqual(['0:reserve:2 retries_spent', '0:write:1 no_compensation']);
    await context.expect(cancel(mission)).rejects.toMatchObject({ code: 'mission_ended' });
  });

  test('a call in flight is heard out and undone, and nothing starts after it', async (context) => {
    const slow = gate();
    const world = await worldFor(context, ({ name, body }) =>
      name === 'reserve' && body === 'slow' ? slow.opened : body,
    );
    const mission = await submit('slow', { url: world.url });
    await world.called(2);
    await company.ana.missions.cancel(mission.id);
    slow.open('late');
    context.expect((await company.stack.settled(mission)).compensation.notUndone).toEqual([]);
    context.expect(callsOf(world).slice(2)).toEqual(['release "late"', 'release "quick"']);
  });

  test('an abort interrupts the call in flight, whose effect is reported as unknown', async (context) => {
    const world = await worldFor(context, ({ body }) => (body === 'slow' ? new Promise(() => {}) : body));
    const mission = await submit('slow', { url: world.url });
    await world.called(2);
    await company.ana.missions.cancel(mission.id);
    const { compensation } = await cancel(mission, { abort: true });
    context
      .expect([names(compensation.undone), names(compensation.notUndone)])
      .toEqual([['0:reserve:1'], ['0:reserve:2 outcome_unknown']]);
  });

  test('a gated compensation is still asked for, and a second cancel does not take it away', async (context) => {
    const world = await worldFor(context);
    const undoing = await cancel(await ask('careful', { url: world.url }));
    context.expect(undoing).toMatchObject({ status: 'waiting', waits: [{ label: 'gated' }] });
    context.expect((await cancel(undoing, { abort: true })).waits).toEqual(undoing.waits);
    await approve(company.fay, undoing.waits[0]);
    context.expect((await company.stack.settled(undoing)).status).toBe('cancelled');
    context.expect(callsOf(world)).toEqual(['gated "undo"']);
  });

  test("a configured tool's compensation is filled in from the call, and a reader may not cancel", async ({
    expect,
  }) => {
    const mission = await ask('booker', {}, { constraints: { allowedTools: ['book'] } });
    await expect(company.fay.missions.cancel(mission.id)).rejects.toMatchObject({ status: 403 });
    await expect(company.mia.missions.cancel(mission.id)).rejects.toMatchObject({ status: 404 });
    await cancel(mission);
    const undo = airline.calls.filter(({ name, key }) => name === 'unbook' && key.startsWith(mission.id));
    expect(undo.map(({ body }) => body)).toEqual([{ id: 41, seat: 7, why: 'undone' }]);
  });

  test("an abort through another API closes the model's connections and stops the children, of that mission only", async (context) => {
    const world = await worldFor(context);
    const finish = gate();
    async function* endless() {
      yield 'Well, ';
      yield await finish.opened;
    }
    const [doomed, spared] = await Promise.all(
      [0, 1].map(async () => {
        const talking = gate();
        const script = company.model.script((_, turn) => (turn === 1 && talking.open()) || { text: endless() });
        const mission = await submit('talker', { goal: script.goal, url: world.url });
        await talking.opened;
        await company.stack.entry(mission, ({ kind, status }) => kind === 'child' && status === 'waiting');
        return { ...mission, ...script };
      }),
    );

    const other = await company.stack.startApi();
    await other.client.missions.cancel(doomed.id, { abort: true });
    await Promise.all(doomed.requests.map(({ closed }) => closed));
    context.expect((await company.stack.settled(doomed)).status).toBe('cancelled');
    context.expect((await company.children(doomed)).map(({ status }) => status)).toEqual(['cancelled', 'cancelled']);

    finish.open('yes.');
    await approve(company.fay, (await company.stack.settled(spared)).waits[0]);
    context.expect((await company.stack.settled(spared)).result[0].text).toBe('Well, yes.');
    context.expect([doomed.requests.length, spared.requests.length]).toEqual([2, 2]);
  });
});
