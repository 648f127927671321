import { setTimeout as sleep } from 'node:timers/promises';
import { defineAction, defineFact, planner, z } from 'godwit';
import { describe, test } from 'vitest';
import { bothWays, worldTool } from '../fixtures/world-agents.ts';
import { gated, reserve, write } from '../kit/agents.ts';
import { callsOf, kitCompany } from '../kit/support.js';
import { EXECUTIONS } from '../support/stack.js';
import { worldFor } from '../support/world.js';
import { approve } from '../waits/support.js';

const MAX_AGE_MS = 1500;
const look = worldTool('look', 'read');
const [url, site, note, done] = ['url', 'site', 'note', 'done'].map((name) => defineFact(name, z.string()));
const held = defineFact('held', z.any());

const action = (name, needs, gives, run) =>
  defineAction({
    name,
    needs: [url, ...needs],
    gives: [gives],
    run: async (ctx, facts) => ({ [gives.name]: await run(ctx, facts) }),
  });
const call = (tool, body) => (ctx, facts) => ctx.invoke(tool, { url: facts.url, body: body(facts) });

function mover(name, holdWith, options) {
  const seats = defineFact('seats', z.number(), options);
  const actions = [
    action(
      'count',
      [site],
      seats,
      call(look, (facts) => facts.site),
    ),
    action(
      'hold',
      [site, seats],
      held,
      call(holdWith, (facts) => `${facts.site} ${facts.seats}`),
    ),
    action(
      'move',
      [site, held],
      done,
      call(gated, (facts) => facts.held),
    ),
  ];
  return bothWays({
    name,
    tools: [look, holdWith, gated],
    ...planner({ given: [url, site, note], goal: done, actions }),
  });
}

const asked = defineFact('asked', z.any());
const aside = [
  action(
    'hold',
    [site],
    held,
    call(reserve, (facts) => facts.site),
  ),
  action('ask', [note], asked, (ctx) => ctx.await({ kind: 'approval', label: 'note', from: 'role:finance' })),
  action('finish', [held, asked], done, (_, facts) => facts.held),
];

const company = kitCompany([
  ...mover('mover', reserve),
  ...mover('careless', write),
  ...mover('ageing', reserve, { maxAge: `${MAX_AGE_MS}ms` }),
  ...bothWays({
    name: 'aside',
    tools: [reserve],
    ...planner({ given: [url, site, note], goal: done, actions: aside }),
  }),
  ...bothWays({ name: 'script', run: (ctx) => ctx.commit('site', 'Oslo').then(() => ctx.sleep('1d')) }),
]);

describe.concurrent.each(EXECUTIONS)('%s', (execution) => {
  async function park(context, agent) {
    const seats = { Oslo: 3, Lima: 5 };
    const world = await worldFor(context, ({ name, body }) => (name === 'look' ? seats[body] : body));
    const mission = await company.ask(`${agent}-${execution}`, { url: world.url, site: 'Oslo', note: 'Soon.' });
    const correct = async (fact, value) =>
      company.stack.settled(
        await company.stack.client.missions.correct(mission.id, { fact, value, reason: 'A slip.' }),
      );
    const approved = async ({ waits }) => (await approve(company.fay, waits[0])) && company.stack.settled(mission);
    const effects = () => callsOf(world).filter((each) => !each.startsWith('look'));
    return { mission, world, seats, correct, approved, effects };
  }

  test('a correction withdraws the approval, undoes the effect and redoes what rested on the fact', async (context) => {
    const { mission, world, correct, approved } = await park(context, 'mover');
    const again = await correct('site', 'Lima');
    context.expect(again.waits).toMatchObject([{ call: { input: { body: 'Lima 5' } } }]);
    await context.expect(approve(company.fay, mission.waits[0])).rejects.toMatchObject({ code: 'wait_settled' });
    context
      .expect((await company.ana.missions.facts(mission.id)).items)
      .toContainEqual(context.expect.objectContaining({ name: 'site', value: 'Lima', correctedBy: 'admin' }));
    context
      .expect(await company.stack.ledger(mission, 'correction'))
      .toMatchObject([{ by: 'admin', reason: 'A slip.', dropped: ['seats', 'held'] }]);

    context.expect((await approved(again)).result).toBe('Lima 5');
    context
      .expect(callsOf(world))
      .toEqual([
        'look "Oslo"',
        'reserve "Oslo 3"',
        'release "Oslo 3"',
        'look "Lima"',
        'reserve "Lima 5"',
        'gated "Lima 5"',
      ]);
  });

  test('what a correction undid is not undone again by the next, or by a cancel', async (context) => {
    const { mission, correct, effects } = await park(context, 'mover');
    await correct('site', 'Lima');
    await correct('seats', 9);
    await company.stack.settled(await company.ana.missions.cancel(mission.id));
    context
      .expect(effects())
      .toEqual(['Oslo 3', 'Lima 5', 'Lima 9'].flatMap((what) => [`reserve "${what}"`, `release "${what}"`]));
  });

  test('an effect that cannot be undone is put to an operator, once', async (context) => {
    const { correct, effects } = await park(context, 'careless');
    const blocked = await correct('site', 'Lima');
    context
      .expect(blocked.waits)
      .toMatchObject([{ label: 'effect_stands', data: { notUndone: [{ step: '1:write:1' }] } }]);
    context.expect(effects()).toHaveLength(1);
    context.expect((await company.stack.answer(blocked, { action: 'retry' })).status).toBe('waiting');
    context.expect((await correct('seats', 9)).waits[0].data.notUndone).toHaveLength(1);
  });

  test('an approval that does not rest on the fact stands', async (context) => {
    const { mission, correct, approved, effects } = await park(context, 'aside');
    context.expect(effects()).toEqual(['reserve "Oslo"']);
    const same = await correct('site', 'Lima');
    context.expect(same.waits).toEqual(mission.waits);
    context.expect((await approved(same)).result).toBe('Lima');
    context.expect(effects()).toEqual(['reserve "Oslo"', 'release "Oslo"', 'reserve "Lima"']);
  });

  test('a paused mission takes a correction, and acts on it when resumed', async (context) => {
    const { mission, correct, effects } = await park(context, 'mover');
    await company.stack.client.missions.pause(mission.id);
    context.expect((await correct('site', 'Lima')).status).toBe('paused');
    await company.stack.settled(await company.stack.client.missions.resume(mission.id));
    context.expect(effects()).toEqual(['reserve "Oslo 3"', 'release "Oslo 3"', 'reserve "Lima 5"']);
  });

  test('a bad correction is refused with its cause, and changes nothing', async (context) => {
    const { mission, correct } = await park(context, 'mover');
    await context.expect(correct('seats', 'many')).rejects.toThrow('value: must be number');
    await context.expect(correct('done', 'x')).rejects.toThrow('knows: url, site, note, seats, held');
    await context
      .expect(company.ana.missions.correct(mission.id, { fact: 'site', value: 'Lima' }))
      .rejects.toMatchObject({ status: 403 });
    context.expect((await correct('site', 'Oslo')).waits).toEqual(mission.waits);
    const script = await company.ask(`script-${execution}`);
    const refusal = company.stack.client.missions.correct(script.id, { fact: 'site', value: 'Lima' });
    await context
      .expect(refusal)
      .rejects.toMatchObject({ status: 409, message: context.expect.stringContaining('/fork') });
  });

  test('a fact that aged during an approval is looked up again, and if it is the same the approval is used', async (context) => {
    const { mission, world, approved } = await park(context, 'ageing');
    const before = world.calls.length;
    await sleep(MAX_AGE_MS);
    context.expect((await approved(mission)).result).toBe('Oslo 3');
    context.expect(callsOf(world).slice(before)).toEqual(['look "Oslo"', 'gated "Oslo 3"']);
    context.expect((await company.stack.ledger(mission, 'tool')).at(-1).approvedBy).toEqual(['fay']);
  });

  test('if it has changed, the approved call is not made, and what rested on the fact is redone', async (context) => {
    const { mission, seats, approved, effects } = await park(context, 'ageing');
    seats.Oslo = 2;
    await sleep(MAX_AGE_MS);
    context.expect((await approved(await approved(mission))).result).toBe('Oslo 2');
    context.expect(effects()).toEqual(['reserve "Oslo 3"', 'release "Oslo 3"', 'reserve "Oslo 2"', 'gated "Oslo 2"']);
  });
});
