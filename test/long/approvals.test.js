import { defineAgent, z } from 'godwit';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { openDatabase } from '../../services/store/db/database.ts';
import { handOverWaits } from '../../services/waits/departures.ts';
import { statusOf } from '../api/support.js';
import { startMailServer, until } from '../notifications/support.js';
import { runCli } from '../support/process.js';
import { startStack } from '../support/stack.js';
import { judge, MANAGER, OPERATORS, PEOPLE, REQUESTER, rolesOf, stories } from '../waits/approval-oracle.js';
import { effects, payerWith, recorded, tools } from '../waits/rule-agents.ts';
import { approve, hire } from '../waits/support.js';

const MODES = { one: {}, two: { quorum: 2 }, each: { require: 'each' } };
const Ruled = z.object({ from: z.array(z.string()), amount: z.number() });
const ruled = ['first', 'second', 'separate'].flatMap((step) =>
  Object.entries(MODES).map(([mode, rule]) =>
    recorded(
      `${step}_${mode}`,
      { from: ({ from }) => from, ...rule, ...(step === 'separate' && { excludeApproversOf: true }) },
      Ruled,
    ),
  ),
);
const teller = defineAgent({
  name: 'teller',
  version: '1',
  execution: 'blackbox',
  input: z.any(),
  tools: ruled,
  async run(ctx, { rules: [first, second], separate, amount }) {
    await ctx.invoke(`first_${first.mode}`, { from: first.from, amount: 1 });
    await ctx.invoke(`${separate ? 'separate' : 'second'}_${second.mode}`, { from: second.from, amount });
  },
});

/** A deploy, whose tools have these schemas. */
const release = (currency, fee) => [
  teller,
  ...payerWith([
    ...tools,
    recorded(
      'wire',
      { from: 'manager' },
      z.object({ amount: z.number().refine((n) => n % 10 === 0), currency: z.string().default(currency) }),
    ),
    recorded(
      'charge',
      { from: 'manager' },
      z.object({ amount: z.number() }).transform((input) => ({ ...input, ...fee })),
    ),
  ]),
];

let stack;
let db;
let mails;
let people;
beforeAll(async () => {
  mails = await startMailServer();
  stack = await startStack({
    agents: release('EUR'),
    config: { mail: { url: mails.url, from: 'godwit@example.com', tenant: 'default' } },
  });
  db = openDatabase(stack.env.DATABASE_URL, console);
  people = await hire(stack);
});
afterAll(async () => {
  await db.destroy();
  await stack.stop();
  mails.close();
});

const ask = async (steps, input, who = people.ana) =>
  stack.settled(await who.missions.submit({ agent: 'payer', input: { steps, input } }));
const made = ({ id }) => effects.filter(({ missionId }) => missionId === id).map(({ input }) => input);
const accepted = async (request) => {
  const status = await statusOf(request);
  expect(['ok', 401, 403, 404, 409, 422]).toContain(status);
  return status === 'ok';
};

/** A story's company, in a tenant of its own. */
async function onStack(story, tenant) {
  const admin = await stack.as('root', ['admin'], tenant);
  const rows = PEOPLE.map((id) => ({
    id,
    name: id,
    roles: rolesOf(story, id),
    ...(id === REQUESTER && { manager: MANAGER }),
  }));
  await admin.directory.import(JSON.stringify(rows), { kind: 'person' });
  const as = Object.fromEntries(
    await Promise.all(PEOPLE.map(async (id) => [id, await stack.as(id, ['member'], tenant)])),
  );
  const input = { rules: story.rules, separate: story.separate, amount: 1 };
  const ids = [(await as[REQUESTER].missions.submit({ agent: 'teller', input })).id];
  const stepOf = (tool) => Number(!tool.startsWith('first'));
  let wait;
  async function settle(changed = true) {
    if (changed)
      wait = (await admin.missions.get(ids.at(-1), { wait: 300 })).waits.find(({ kind }) => kind === 'approval');
    return changed;
  }

  await settle();
  return {
    wait: () => wait && { id: wait.id, step: stepOf(wait.label), amount: wait.call.input.amount },
    effects: () =>
      effects.flatMap(({ missionId, tool, input }) =>
        ids.includes(missionId) ? { step: stepOf(tool), amount: input.amount } : [],
      ),
    async approve(who, amount) {
      const edit = amount && { input: { ...wait.call.input, amount } };
      return settle(await accepted(approve(as[who], wait, { revision: wait.revision, ...edit })));
    },
    delegate: (who, to) => accepted(as[who].delegations.create({ to, until: '1d' })),
    async revoke(who) {
      for (const { id, owner } of (await admin.delegations.list()).items)
        if (owner === who) await admin.delegations.delete(id);
    },
    reassign: (owners, need) => accepted(as[OPERATORS[0]].waits.reassign(wait.id, { owners, need, reason: 'Away.' })),
    // Only time escalates a wait.
    escalate: () => false,
    async fork(who, amount) {
      const forking = as[who].missions.fork(ids.at(-1), { input: { ...input, amount } });
      return settle((await accepted(forking)) && Boolean(ids.push((await forking).id)));
    },
    async leave(who, manager = '') {
      await admin.directory.import(
        `id,name,status,manager id\n${who},${who},Terminated,\n${REQUESTER},${REQUESTER},Active,${manager}`,
      );
      const pending = () => stack.sql('select from departures where tenant = $1 and not handled', [tenant]);
      await handOverWaits(db);
      await until(async () => (await pending()).length === 0);
    },
  };
}

test('no random story ends in an effect that too few people, or the wrong ones, approved', async () => {
  const count = Number(process.env.GODWIT_STORIES ?? 8);
  const verdicts = [];
  const all = [...stories(count, 21).entries()];
  while (all.length > 0)
    verdicts.push(
      ...(await Promise.all(
        all.splice(0, 8).map(async ([n, story]) => judge(story, await onStack(story, `story-${n}`))),
      )),
    );
  expect(verdicts.flatMap(({ faults }) => faults)).toEqual([]);
  expect(verdicts.reduce((sum, verdict) => sum + verdict.effects, 0)).toBeGreaterThanOrEqual(count / 2);
});

test('a delegate is mailed the waits that are open and those that follow, with what is needed and nothing reversed', async () => {
  const to =
    (name, { id }) =>
    (mail) =>
      mail.rcpt === `${name}@example.com` && mail.text.includes(id) && /^Approval/.test(mail.subject);
  const before = await ask(['pay']);
  await approve(people.fay, before.waits[0]);
  const godwit = (who, ...args) => runCli(args, { GODWIT_URL: stack.url, GODWIT_KEY: people[who].key });
  const { id } = JSON.parse(
    (await godwit('mia', 'delegations', 'create', 'ceo@example.com', '--until', '14d', '--json')).stdout,
  );
  const [{ text }] = await mails.got(to('ceo', before));
  expect(text).toContain('You are asked as the delegate of Mia Example.');
  expect(text).toContain('  - Mia Example: still needed\n  - someone with the role finance: approved by Fay Example');
  expect((await godwit('ceo', 'waits', 'approve', before.waits[0].id)).stdout).toMatch(
    /Needs +manager \(user:mia\): met by ceo for mia\n +role:finance: met by fay/,
  );

  const after = await ask(['wire'], { amount: 10, currency: '\u202eRUE' });
  const shown = [
    (await mails.got(to('ceo', after)))[0].text,
    (await godwit('ceo', 'waits', 'get', after.waits[0].id)).stdout,
  ];
  for (const each of shown) expect([each.includes('\u202e'), each.includes('"\\u202eRUE"')]).toEqual([false, true]);
  await people.ceo.delegations.delete(id);
  expect(await statusOf(approve(people.ceo, after.waits[0]))).toBe(404);
});

test('someone to whom a wait has escalated meets one need, and not both', async () => {
  const mission = await ask(['pay_late']);
  await stack.entry(mission, ({ kind }) => kind === 'wait.escalated');
  expect(await approve(people.ceo, mission.waits[0])).toMatchObject({ status: 'open' });
  expect(await statusOf(approve(people.ceo, mission.waits[0]))).toBe(409);
  expect(await approve(people.mia, mission.waits[0])).toMatchObject({ status: 'approved' });
});

test('what was approved, edited or left while no worker ran is honoured by the next deploy', async () => {
  await stack.client.directory.import('id,name,manager id\nbo,Bo Example,ceo\nal,Al Example,bo');
  const al = await stack.as('al');
  const [defaulted, reshaped, edited, orphaned] = await Promise.all([
    ask(['wire'], { amount: 10 }),
    ask(['charge'], { amount: 10 }),
    ask(['wire'], { amount: 10 }),
    ask(['sign'], undefined, al),
  ]);
  await stack.worker.stop();
  await Promise.all([defaulted, reshaped].map(({ waits }) => approve(people.mia, waits[0])));
  await stack.client.directory.import('id,name,status\nbo,Bo Example,Terminated');
  const editing = statusOf(approve(people.mia, edited.waits[0], { input: { amount: 155 } }));
  await stack.entry(edited, ({ kind }) => kind === 'wait.edited');
  expect(await people.mia.waits.get(edited.waits[0].id)).toMatchObject({ status: 'open', pendingEdit: { by: 'mia' } });

  stack.worker = await stack.startWorker({ agents: release('USD', { fee: 5 }) });
  await stack.ended(defaulted);
  expect(made(defaulted)).toEqual([{ amount: 10, currency: 'EUR' }]);

  const [again] = (await stack.settled(reshaped)).waits;
  expect([again.call.input, again.reason, made(reshaped)]).toEqual([
    { amount: 10, fee: 5 },
    expect.stringContaining('has changed'),
    [],
  ]);

  await Promise.all([editing, stack.entry(edited, ({ kind }) => kind === 'wait.refused')]);
  expect(await people.mia.waits.get(edited.waits[0].id)).toMatchObject({ status: 'open', revision: 1, decisions: [] });
  expect(await stack.entry(orphaned, ({ kind }) => kind === 'wait.reassigned')).toMatchObject({
    owners: ['role:operator'],
  });
});

test("a wait says so when its role's only holder is barred, and goes to an operator when the last holder leaves", async () => {
  const admin = await stack.as('root', ['admin'], 'small');
  await admin.directory.import('id,name,roles\nflo,Flo Example,finance\nal,Al Example,');
  const [flo, al] = await Promise.all(['flo', 'al'].map((id) => stack.as(id, ['member'], 'small')));
  const { id } = await al.missions.submit({ agent: 'payer', input: { steps: ['check', 'release'] } });
  const waiting = async () => (await al.missions.get(id, { wait: 300 })).waits[0];
  await approve(flo, await waiting());
  const wait = await flo.waits.get((await waiting()).id);
  expect([wait.shortfall, wait.you.whyNot]).toEqual([
    'It needs 1 of role:finance, not counting Flo Example (who approved check).',
    'You cannot approve this, since you approved check.',
  ]);
  await admin.directory.import('id,name,status\nflo,Flo Example,Terminated');
  await until(async () => (await waiting()).owners.includes('role:operator'));
});
