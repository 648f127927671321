import { z } from 'godwit';
import { describe, expect, test } from 'vitest';
import { statusOf } from '../api/support.js';
import { effects, payerWith, planned, recorded, tools } from './rule-agents.ts';
import { approve, sharedCompany } from './support.js';

const Wire = z
  .object({
    amount: z.number().transform((euros) => euros * 100),
    currency: z.string().default('EUR'),
    memo: z.string(),
  })
  .refine(({ amount }) => amount % 1000 === 0, { path: ['amount'], message: 'must be a multiple of 10' });
const agents = [...payerWith([...tools, recorded('wire', { from: 'role:finance' }, Wire)], 'blackbox'), planned];
const company = sharedCompany(() => ({ agents }));

const next = async (mission) => (await company.stack.settled(mission)).waits[0];
const made = ({ id }) => effects.filter(({ missionId }) => missionId === id).map(({ input }) => input);
const refusal = (request) => request.then(expect.unreachable, ({ status, message }) => `${status} ${message}`);
const reassign = (who, { id }, owners, more, once) =>
  who.waits.reassign(id, { owners, reason: 'Away.', ...more }, once);

let hired = 0;
/** A requester, their manager, and a deputy, all fictional, whom no other test knows. */
async function team() {
  const [asker, boss, deputy] = ['asker', 'boss', 'deputy'].map((name) => `${name}${hired}`);
  hired++;
  const rows = [`${boss},Bo Example,ceo,`, `${asker},Al Example,${boss},`, `${deputy},Dee Example,ceo,`];
  await company.stack.client.directory.import(`id,name,manager id,roles\n${rows.join('\n')}`);
  const clients = await Promise.all(
    [asker, boss, deputy].map(async (id) => Object.assign(await company.stack.as(id), { id })),
  );
  const ask = async (...steps) =>
    company.stack.settled(await clients[0].missions.submit({ agent: 'payer', input: { steps } }));
  return { asker: clients[0], boss: clients[1], deputy: clients[2], ask };
}
const delegate = (owner, to) => owner.delegations.create({ to: to.id ?? to, until: '1d' });
const leave = ({ id }) => company.stack.client.directory.import(`id,name,status\n${id},Bo Example,Terminated`);

describe.concurrent('require: each', () => {
  test('two people from finance do not replace the manager, before or after a reassignment', async () => {
    const mission = await company.ask('payer', { steps: ['pay'] });
    const [wait] = mission.waits;
    expect((await approve(company.fay, wait)).needs).toEqual([
      { from: 'manager', owners: ['user:mia'] },
      { from: 'role:finance', owners: ['role:finance'], metBy: { by: 'fay' } },
    ]);
    expect(await refusal(approve(company.fin, wait))).toMatch(/^409 .*still needs Mia Example/);
    expect(await refusal(reassign(company.stack.client, wait, ['user:fay']))).toMatch(/^422 .*a different person/);
    expect(await reassign(company.stack.client, wait, ['user:ceo'])).toMatchObject({ status: 'open', quorum: 2 });
    expect([await statusOf(approve(company.fin, wait)), made(mission)]).toEqual([409, []]);
    await approve(company.ceo, wait);
    expect([(await company.stack.settled(mission)).status, made(mission)]).toEqual(['completed', [{ amount: 1 }]]);
  });

  test("an operator's stand-in for a missing manager does not replace finance too", async () => {
    const mission = await company.stack.settled(
      await company.ceo.missions.submit({ agent: 'payer', input: { steps: ['pay'] } }),
    );
    const [wait] = (await company.stack.answer(mission, { action: 'assign', owners: 'user:mia' })).waits;
    expect(await approve(company.mia, wait)).toMatchObject({ status: 'open', owners: ['user:mia', 'role:finance'] });
  });
});

describe.concurrent('separation of duties', () => {
  test("whoever approved a child's step cannot approve the next, even once it is reassigned to them", async () => {
    const mission = await company.ask('payer', { steps: [{ child: 'check' }, 'release'] });
    await approve(company.fay, mission.waits[0]);
    const second = await next(mission);
    expect(await refusal(reassign(company.stack.client, second, ['user:fay']))).toMatch(
      /^422 .*Fay Example \(who approved check/,
    );
    await reassign(company.stack.client, second, ['user:fay', 'user:fin']);
    expect(await refusal(approve(company.fay, second))).toBe('403 You cannot approve this, since you approved check.');

    const fork = await company.stack.client.missions.fork(mission.id, {});
    expect(await statusOf(approve(company.fay, await next(fork)))).toBe(403);
  });

  test('of two steps that are open at once, one person gives one approval', async () => {
    const { waits } = await company.ask('payer', { steps: [['check', 'release']] });
    const statuses = await Promise.all(waits.map((wait) => statusOf(approve(company.fay, wait))));
    expect(statuses.toSorted()).toEqual([403, 'ok']);
  });

  test.for([
    ['check', 'release'],
    ['release', 'check'],
  ])('that holds when the step that excludes is approved first, of %j', async (steps) => {
    const { waits } = await company.ask('payer', { steps: [steps] });
    const [check, release] = waits.toSorted((a, b) => a.label.localeCompare(b.label));
    await approve(company.fay, release);
    expect(await refusal(approve(company.fay, check))).toBe('403 You cannot approve this, since you approved release.');
  });

  test('a step that was settled before another opened does not bar its approvers from that one', async () => {
    const mission = await company.ask('payer', { steps: ['release', 'check'] });
    await approve(company.fay, mission.waits[0]);
    expect(await approve(company.fay, await next(mission))).toMatchObject({ label: 'check', status: 'approved' });
  });

  test('whoever changes the input by a fork or a correction counts as a requester, in later forks too', async () => {
    const olu = await company.stack.as('olu', ['operator', 'finance']);
    const original = await company.ask('planned', { amount: 1 });
    const fork = await olu.missions.fork(original.id, { input: { amount: 900 } });
    expect(await refusal(approve(olu, await next(fork)))).toMatch(/^403 .*changed its input in a fork/);
    expect(await statusOf(approve(olu, await next(await company.stack.client.missions.fork(fork.id, {}))))).toBe(403);

    await olu.missions.correct(original.id, { fact: 'amount', value: 900, reason: 'Typo.' });
    expect(await refusal(approve(olu, await next(original)))).toMatch(/^403 .*corrected a fact/);
  });

  test('a repeated reassignment shows nothing to an owner who has since been taken off the wait', async () => {
    const [wait] = (await company.ask('payer', { steps: ['sign'] })).waits;
    const passOn = () => reassign(company.mia, wait, ['user:fox'], {}, { idempotencyKey: wait.id });
    await passOn();
    await reassign(company.fox, wait, ['user:mia']);
    await reassign(company.stack.client, wait, ['user:ceo']);
    expect(await statusOf(passOn())).toBe(404);
  });
});

test('the approver sees what the tool will get, and an edit is checked and shown before it counts', async () => {
  const mission = await company.ask('payer', { steps: ['wire'], input: { amount: 500, memo: 'a' } });
  const [wait] = mission.waits;
  expect(wait.call).toMatchObject({ input: { amount: 50_000, currency: 'EUR' }, asked: { amount: 500 } });
  const edit = (input) =>
    company.fay.waits.decide(wait.id, { decision: 'approve', input }, { idempotencyKey: wait.id });
  expect(await refusal(edit({ amount: 155, memo: 'a' }))).toBe('422 input.amount: must be a multiple of 10');
  expect(await company.fay.waits.get(wait.id)).toMatchObject({ status: 'open', revision: 1, decisions: [] });

  expect(await edit({ amount: 150, memo: 'a' })).toMatchObject({ status: 'open', call: { input: { amount: 15_000 } } });
  await approve(company.fay, wait, { revision: 2, input: { amount: 150, memo: 'b' } });
  await company.stack.settled(mission);
  expect(made(mission)).toEqual([{ amount: 15_000, currency: 'EUR', memo: 'b' }]);
});

describe.concurrent('absence', () => {
  test('a delegate decides the open waits of one who is away, for the period only, and passes nothing on', async () => {
    const { boss, deputy, ask } = await team();
    const [settled, first, second] = (await Promise.all([1, 2, 3].map(() => ask('sign')))).map(({ waits }) => waits[0]);
    await approve(boss, settled);
    await boss.delegations.create({ to: deputy.id, from: '1h', until: '1d' });
    expect(await statusOf(approve(deputy, first))).toBe(404);

    const { id } = await delegate(boss, deputy);
    await delegate(deputy, 'fox');
    const inbox = await deputy.waits.list({ mine: true });
    expect(inbox.items.map((wait) => [wait.id, wait.you.standsInFor]).sort()).toEqual(
      [first, second].map((wait) => [wait.id, [boss.id]]).sort(),
    );
    const refused = [
      approve(company.fox, first),
      deputy.missions.get(first.missionId),
      reassign(deputy, first, ['user:fox']),
    ];
    expect(await Promise.all(refused.map(statusOf))).toEqual([404, 404, 403]);
    expect(await approve(deputy, first)).toMatchObject({
      decisions: [{ by: deputy.id, onBehalfOf: boss.id }],
      names: { [deputy.id]: 'Dee Example', [boss.id]: 'Bo Example' },
    });

    await company.stack.sql("update delegations set ends_at = now() - interval '1 minute' where id = $1", [id]);
    expect([await statusOf(approve(deputy, second)), await statusOf(deputy.waits.get(first.id))]).toEqual([404, 'ok']);
  });

  test('a delegate who is in finance counts once, for whichever need is left, and a requester gains nothing', async () => {
    const { asker, boss, ask } = await team();
    const fen = await company.stack.as('fen', ['finance']);
    await Promise.all([delegate(boss, 'fen'), delegate(boss, asker)]);
    const [wait] = (await ask('pay')).waits;
    expect(await refusal(approve(asker, wait))).toMatch(/^403 A requester/);
    expect(await approve(fen, wait)).toMatchObject({ status: 'open' });
    expect(await statusOf(approve(fen, wait))).toBe(409);
    expect((await approve(company.fin, wait)).needs.map(({ metBy }) => metBy)).toEqual([
      { by: 'fen', onBehalfOf: boss.id },
      { by: 'fin' },
    ]);
  });

  test('a delegation that cannot be meant is refused with its cause', async () => {
    const create = (request) => refusal(company.mia.delegations.create({ to: 'fox', until: '1d', ...request }));
    expect(
      await Promise.all(
        [
          { to: 'mia@example.com' },
          { to: 'ghost' },
          { until: '2020-01-01T00:00:00Z' },
          { until: '400d' },
          { owner: 'fay' },
        ].map(create),
      ),
    ).toEqual([
      '422 to: must be someone other than the owner',
      '422 to: ghost is not in the directory, and has no key.',
      '422 until: must be in the future',
      '422 until: must be at most 366 days after the start',
      "403 Only an admin may delegate someone else's waits.",
    ]);
  });

  test("a leaver's waits go to whoever the rule now names, or to an operator, and their delegations end", async () => {
    const [moved, orphaned] = await Promise.all([team(), team()]);
    const waits = [(await moved.ask('pay')).waits[0], (await orphaned.ask('pay')).waits[0]];
    await delegate(moved.boss, moved.deputy);
    const { directory } = company.stack.client;
    await directory.import(`id,name,manager id\n${moved.asker.id},Al Example,mia`);
    await Promise.all([leave(moved.boss), directory.remove(orphaned.boss.id)]);

    await Promise.all(
      waits.map(({ missionId }) => company.stack.entry({ id: missionId }, ({ kind }) => kind === 'wait.reassigned')),
    );
    const history = (team) => [{ kind: 'wait.reassigned', left: [team.boss.id], reason: 'Bo Example has left.' }];
    expect(await Promise.all(waits.map(({ id }) => company.fay.waits.get(id)))).toMatchObject([
      { needs: [{ owners: ['user:mia'] }, { owners: ['role:finance'] }], history: history(moved) },
      { needs: [{ owners: ['role:operator'] }, { owners: ['role:finance'] }], history: history(orphaned) },
    ]);
    expect((await moved.deputy.delegations.list()).items).toEqual([]);
  });
});
