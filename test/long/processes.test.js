import { runAgent } from 'godwit/testing';
import { describe, expect, test } from 'vitest';
import { desk, leaveCorrection, purchase, siteTransfer } from '../../examples/processes/index.ts';
import { officeFor } from '../processes/support.js';

const MONDAY = '2030-01-07T09:00:00Z';
const AS_MEI = {
  as: 'kestrel-mei',
  now: MONDAY,
  people: {
    'kestrel-mei': { manager: 'kestrel-tunde' },
    ...Object.fromEntries(['farah', 'anika', 'samir', 'halina', 'zoe'].map((name) => [`kestrel-${name}`, {}])),
  },
};
const open = (context) => officeFor(context, { now: () => new Date(MONDAY) });
const callsOf = (mission, name) => mission.calls.filter(({ tool }) => tool === name);

describe('site transfer', () => {
  const start = (site, more) => runAgent(siteTransfer, { site }, { ...AS_MEI, ...more });

  test("a manager is reminded after two working days, and each site's HR officer brought in after four", async (context) => {
    const office = await open(context);
    const mission = await start('from Leeds to Gdansk');
    await mission.fastForward('4 working days');
    const times = (kind) => mission.ledger.filter((entry) => entry.kind === kind).map(({ at }) => at.slice(0, 13));
    expect([times('wait.reminded')[0], times('wait.escalated')]).toEqual(['2030-01-09T09', ['2030-01-11T09']]);
    expect(mission.waits[0].owners).toEqual(['user:kestrel-tunde', 'user:kestrel-samir']);
    await mission.approve({ as: 'kestrel-samir' });
    await mission.fastForward('4 working days');
    expect(mission.waits[0].owners).toEqual(['user:kestrel-farah', 'user:kestrel-halina']);
    await mission.approve({ as: 'kestrel-halina' });

    expect(callsOf(mission, 'get_headcount')).toHaveLength(2);
    expect(await office.get('/transfers')).toMatchObject([{ to: 'kestrel-gdansk', effective: '2030-02-01' }]);
  });

  test.for([
    ['4d', 'The transfer is declined (case C-1). Gdańsk Terminal has no open position.', 'declined', 2],
    ['3d', 'Gdańsk Terminal has no open position.', 'withdrawn', 1],
  ])('a position that is gone after %s stops the transfer', async ([later, said, status, looks], context) => {
    const office = await open(context);
    const mission = await start('Gdańsk');
    await mission.approve();
    await office.call('/sites/kestrel-gdansk/headcount', { positions: 3 });
    await mission.fastForward(later);
    await mission.approve();
    expect(mission.result?.answer ?? mission.error.message).toBe(said);
    expect(callsOf(mission, 'get_headcount')).toHaveLength(looks);
    expect([await office.get('/cases'), await office.get('/transfers')]).toMatchObject([[{ status }], []]);
  });

  test('a full site is declined before anyone is asked', async (context) => {
    await (await open(context)).call('/sites/kestrel-gdansk/headcount', { positions: 3 });
    expect((await start('Gdańsk')).result).toMatchObject({ transferred: false });
  });

  test('an unknown site is asked about, and the receiving manager may refuse', async (context) => {
    const office = await open(context);
    const mission = await start('Lima');
    await mission.answer('Rotterdam');
    await mission.approve();
    await mission.reject({ as: 'kestrel-anika', comment: 'No desk.' });
    expect(mission.result.answer).toMatch(/declined.*No desk/);
    expect(await office.get('/cases')).toMatchObject([{ status: 'declined' }]);
  });

  test('close to a cut-off it aims for the next, and lapses the day before that', async (context) => {
    await open(context);
    const mission = await start('Gdańsk', { now: '2030-12-15T09:00:00Z' });
    expect(mission.waits).toMatchObject([
      { reason: expect.stringContaining('2031-02-01'), deadline: '2031-01-19T00:00:00.000Z' },
    ]);
    await mission.fastForward();
    expect(mission.result.answer).toContain('Nobody decided before the cut-off.');
  });

  test('a second request is refused while the first is open, and a cancel withdraws the case', async (context) => {
    const office = await open(context);
    const first = await start('Gdańsk');
    expect((await start('Rotterdam')).error.message).toBe('Mei Tanabe has asked for this already, in case C-1.');
    await first.cancel();
    expect(await office.get('/cases')).toMatchObject([{ status: 'withdrawn' }]);
  });
});

describe('leave correction', () => {
  const day = { date: '2026-03-02', shouldBe: 'sick' };
  // The office cannot reach a mission that runs inside a test.
  const start = (input) => runAgent(leaveCorrection, input, { ...AS_MEI, tools: { watch_case() {} } });

  test('a day that is booked rightly opens no case', async (context) => {
    const office = await open(context);
    expect((await start({ ...day, shouldBe: 'annual' })).result.answer).toContain('already booked');
    expect(await office.get('/cases')).toEqual([]);
  });

  test('the case system owns the approver and the deadline, and the mission reports them', async (context) => {
    let now = MONDAY;
    const office = await officeFor(context, { now: () => new Date(now) });
    const mission = await start(day);
    await mission.answer('I had flu.');
    expect(mission.waits).toMatchObject([{ kind: 'callback', reason: expect.stringContaining('Tunde Akinyemi') }]);

    now = '2030-01-10T09:00:00Z';
    await mission.fastForward('1d');
    expect(mission.waits[0].reason).toBe('Case C-1 is with Samir Belkacem, due on 2030-01-13.');
    const decide = (by) => office.call('/cases/C-1/decision', { by, approved: true });
    expect([(await decide('kestrel-tunde')).status, (await decide('kestrel-samir')).status]).toEqual([403, 200]);
    await mission.callBack({ result: {} });
    expect(mission.result).toMatchObject({ corrected: true, answer: expect.stringContaining('Samir Belkacem') });
    expect((await office.get('/employees/kestrel-mei')).days[day.date]).toBe('sick');
  });

  test('a case that lapses is reported, even if no callback comes', async (context) => {
    let now = MONDAY;
    await officeFor(context, { now: () => new Date(now) });
    const mission = await start({ ...day, reason: 'I had flu.' });
    now = '2030-01-13T09:00:00Z';
    await mission.fastForward('1d');
    expect(mission.result).toMatchObject({ corrected: false, answer: 'Case C-1 is declined. Nobody decided in time.' });
  });
});

describe('purchase', () => {
  const approve = (mission) => mission.approve();
  const quote = (price) => (mission) => mission.sendEvent('quote', { price });
  const edit = (mission) => mission.approve({ input: { item: 'two desks', amount: 300 } });
  const reject = (mission) => mission.reject();

  test.for([
    ['a quote within the estimate is ordered', [approve, quote(500)], true, ['spent'], 9500],
    ['a higher quote is ordered once finance approves', [approve, quote(650), approve], true, ['spent'], 9350],
    ['a higher quote that is refused releases the budget', [approve, quote(650), reject], false, ['released'], 10_000],
    ["the manager's edit is what a quote is held to", [edit, quote(400), reject], false, ['released'], 10_000],
    ['no quote in time releases the budget', [approve, (it) => it.fastForward()], false, ['released'], 10_000],
    ['a cancel releases the budget', [approve, (it) => it.cancel()], undefined, ['released'], 10_000],
    ['a price beyond the budget releases it', [approve, quote(20_000), approve], undefined, ['released'], 10_000],
    ['a refused budget reserves nothing', [reject], false, [], 10_000],
  ])('%s', async ([, moves, ordered, statuses, available], context) => {
    const office = await open(context);
    const mission = await runAgent(purchase, { item: 'two desks', amount: 500 }, AS_MEI);
    for (const move of moves) await move(mission);
    expect([mission.waits, mission.result?.ordered]).toEqual([[], ordered]);
    expect(await office.get('/budget')).toMatchObject({
      available,
      reservations: statuses.map((status) => ({ status })),
    });
  });
});

test('with a model, the desk starts the process that the model chooses, and answers without waiting for it', async (context) => {
  const office = await open(context);
  const input = { date: '2026-03-02', shouldBe: 'sick', reason: 'Flu.' };
  const mission = await runAgent(
    desk,
    { goal: 'I had flu on 2 March, so that was no holiday.' },
    {
      ...AS_MEI,
      definitions: [siteTransfer, leaveCorrection, purchase],
      tools: { watch_case() {} },
      model: [{ calls: [{ name: 'leave-correction', input }] }, 'I have asked for the correction.'],
    },
  );
  expect(mission.result).toEqual({ answer: 'I have asked for the correction.' });
  expect(await office.get('/cases')).toMatchObject([{ kind: 'leave', status: 'open' }]);
});
