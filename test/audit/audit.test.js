import { parse } from 'csv-parse/sync';
import { defineAgent, defineTool, z } from 'godwit';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { CSV_HEADER, toCsvRow } from '../../domain/audit/csv.ts';
import { removeSchedules } from '../schedules/support.js';
import { startStack } from '../support/stack.js';

const pay = defineTool({
  ...{ name: 'pay', description: 'Pay.', input: z.object({ amount: z.number() }), effect: 'unsafe' },
  approval: { from: ['role:finance'] },
  run: () => 'paid',
});
const payer = defineAgent({
  ...{ name: 'payer', version: '1', input: z.object({ amount: z.number() }), tools: [pay] },
  run: (ctx, input) => ctx.invoke(pay, input),
});
const schedules = { leap: { agent: 'payer', input: { amount: 1 }, cron: '0 0 29 2 *' } };

let stack;
beforeAll(async () => {
  stack = await startStack({ agents: [payer], config: { schedules } });
});
afterAll(async () => {
  await stack.worker.stop();
  await removeSchedules(stack, schedules);
  await stack.stop();
});

async function exported(query, client = stack.client) {
  const text = await (await client.audit.export(query)).text();
  return text.split('\n').filter(Boolean).map(JSON.parse);
}

async function during(work) {
  const { length } = await exported();
  await work();
  return (await exported()).slice(length);
}

test('a payment is told from its request to its end, until it is erased', async () => {
  const [ann, fay] = [await stack.as('ann'), await stack.as('fay', ['finance'])];
  const mission = await stack.settled(await ann.missions.submit({ agent: 'payer', input: { amount: 5 } }));
  await fay.waits.decide(mission.waits[0].id, { decision: 'approve', comment: 'Fine.' });
  await stack.ended(mission);
  const story = async () => (await exported()).filter(({ missionId }) => missionId === mission.id);
  expect(await story()).toMatchObject([
    { kind: 'started', by: 'ann', agent: 'payer', details: { input: { amount: 5 } } },
    { kind: 'wait.opened', target: mission.waits[0].id },
    { kind: 'wait.decided', by: 'fay', details: { decision: 'approve', comment: 'Fine.' } },
    { kind: 'wait.settled' },
    { kind: 'tool', target: 'pay', details: { input: { amount: 5 }, approvedBy: ['fay'] } },
    { kind: 'ended' },
  ]);
  await stack.client.missions.erase(mission.id, { reason: 'Asked for' });
  expect(await story()).toMatchObject([{ kind: 'mission.erased', by: 'admin', details: { reason: 'Asked for' } }]);
});

test('each change is recorded with who made it, and a request that changes nothing is not', async () => {
  const { keys, directory, documents, holds, schedules, delegations } = stack.client;
  await Promise.all(['ann', 'fay'].map((subject) => stack.as(subject)));
  const records = await during(async () => {
    await keys.revoke((await keys.create({ subject: 'kim', roles: ['hr'] })).id);
    await directory.import('id,name,roles\np1,Pat Example,hr\np2,Sam Example,', { dryRun: true });
    for (const roles of ['hr', 'hr', 'finance']) await directory.import(`id,name,roles\np1,Pat Example,${roles}`);
    await directory.import('id,name,status\np1,Pat Example,Terminated');
    await directory.remove('p1');
    for (const readers of [['role:hr'], undefined])
      await documents.put({ id: 'a.md', bytes: Buffer.from('A.'), readers });
    await documents.setReaders('a.md', []);
    const hold = await holds.place({ agent: 'payer', reason: 'Dispute' });
    for (const _ of [1, 2]) await holds.release(hold.id);
    for (const _ of [1, 2]) await schedules.pause('leap');
    await delegations.delete((await delegations.create({ owner: 'ann', to: 'fay', until: '3d' })).id);
  });
  expect(records).toMatchObject(
    [
      ['key.created', { subject: 'kim', roles: ['hr'] }],
      ['key.revoked', { subject: 'kim' }],
      ['person.roles', { given: ['hr'] }],
      ['person.roles', { given: ['finance'], taken: ['hr'] }],
      ['person.left', { taken: ['finance'] }],
      ['person.removed', {}],
      ['document.readers', { before: [], readers: ['role:hr'] }],
      ['document.readers', { before: ['role:hr'], readers: [] }],
      ['hold.placed', { reason: 'Dispute' }],
      ['hold.released', { agent: 'payer' }],
      ['schedule.paused', {}],
      ['delegation.created', { owner: 'ann', to: 'fay' }],
      ['delegation.ended', { owner: 'ann', to: 'fay' }],
    ].map(([kind, details]) => ({ kind, by: 'admin', details })),
  );
  expect((await stack.client.audit.changes({ limit: 13 })).items).toEqual(records.toReversed());
  expect((await exported())[0]).toMatchObject({ kind: 'schedule.added', target: 'leap' });
});

test('a period of many days and pieces has each record once, in order, and only those of its tenant', async () => {
  const auditor = await stack.as('ida', ['auditor'], 'acme');
  // 10,500 in one millisecond, and then one a day.
  await stack.sql(`insert into changes (tenant, at, kind, body)
    select 'acme', '2020-01-01Z'::timestamptz + greatest(n - 10500, 0) * interval '24 hours', 'key.created', '{"target":"' || n || '"}'
    from generate_series(1, 10505) as n`);
  const targets = async (query) => (await exported(query, auditor)).map(({ target }) => Number(target));
  expect(await targets({ to: '2020-01-07' })).toEqual(Array.from({ length: 10_505 }, (_, index) => index + 1));
  expect(await targets({ from: '2020-01-02', to: '2020-01-04T01:00:00+01:00' })).toEqual([10_501, 10_502]);
  expect(await exported({ to: '2020-01-07' })).toEqual([]);
  await expect(exported({ from: '2020-01-02', to: '2020-01-01' })).rejects.toMatchObject({ status: 422 });
});

test('in CSV, text stays text', async () => {
  const texts = ['=1+1', '+1', '-1', '@A1', '\t=1', '00123', '1e5', '1/2', 'TRUE'];
  const rows = [...texts, 'Zoë, "Z"\nL.'].map((by) =>
    toCsvRow({ at: '', kind: 'k', by, details: { by: 'x'.repeat(40_000) } }),
  );
  const read = parse(CSV_HEADER + rows.join(''), { bom: true, columns: true });
  expect(read.map(({ by }) => by)).toEqual([...texts.map((text) => `'${text}`), 'Zoë, "Z"\nL.']);
  expect(read[0].details).toMatch(/^.{32000} \(cut short/);

  const { stdout } = await stack.cli('audit', '--format', 'csv');
  expect(parse(stdout, { bom: true, columns: true }).map(({ kind }) => kind)).toEqual(
    (await exported()).map(({ kind }) => kind),
  );
});

test('an auditor who is also a member can change only what any member can', async () => {
  const mission = await stack.run(payer, { amount: 7 });
  const auditor = await stack.as('ida', ['auditor', 'member']);
  expect(await auditor.missions.get(mission.id)).toMatchObject({ input: { amount: 7 } });
  await expect(auditor.missions.cancel(mission.id)).rejects.toMatchObject({ status: 404 });
  await expect(auditor.waits.decide(mission.waits[0].id, { decision: 'approve' })).rejects.toMatchObject({
    status: 403,
  });
  await expect(auditor.keys.list({ tenant: 'acme' })).rejects.toMatchObject({ status: 403 });
  expect(await auditor.missions.submit({ agent: 'payer', input: { amount: 1 } })).toMatchObject({ requester: 'ida' });
});

test('a key shows its last use, and stops working when it expires', async () => {
  const { keys } = stack.client;
  const { id, key, createdAt, expiresAt } = await keys.create({ subject: 'temp', roles: [], expiresAt: '30d' });
  expect((Date.parse(expiresAt) - Date.parse(createdAt)) / 86_400_000).toBeCloseTo(30);
  const listed = async () => (await keys.list()).items.find((each) => each.id === id);
  expect((await listed()).lastUsedAt).toBeUndefined();
  expect((await stack.fetch('/v1/me', { key })).status).toBe(200);
  expect(await listed()).toMatchObject({ expiresAt, lastUsedAt: expect.any(String) });

  await stack.sql("update keys set valid_until = now() - interval '5 seconds' where id = $1", [id]);
  expect(await (await stack.fetch('/v1/me', { key })).json()).toMatchObject({
    status: 401,
    detail: expect.stringContaining('expired'),
  });
  await expect(keys.create({ subject: 'a', roles: [], expiresAt: '2020-01-01T00:00:00Z' })).rejects.toThrow('future');
});
