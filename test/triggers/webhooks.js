import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { sign } from '@octokit/webhooks-methods';
import { expect, test, vi } from 'vitest';
import { checkTriggers } from '../../runtime/doctor/triggers.ts';
import { pruneTriggerDeliveries } from '../../services/store/queries/trigger-deliveries.ts';
import { problemOf, statusOf } from '../api/support.js';

const SECRET = 'a secret of some length';
const verify = { scheme: 'github', secret: SECRET };
const rules = [
  { when: "state = 'open'", start: 'watcher', key: 'id', input: "{ 'note': note }" },
  { when: "state = 'closed'", event: 'done', key: 'id' },
  { when: "state = 'once'", start: 'watcher', input: '{}' },
];

export const triggers = {
  tickets: { verify, as: { subject: 'desk' }, each: 'tickets', rules },
  versions: { verify, each: 'tickets', itemId: 'version', rules },
  abroad: { verify, as: { tenant: 'abroad', roles: [] }, rules: [...rules, { start: 'absent' }] },
  headers: { verify: { scheme: 'bearer', secret: SECRET }, rules: [{ start: 'watcher', input: '$headers' }] },
};

export function triggerTests(stack) {
  async function post(name, tickets, id, secret = SECRET) {
    const body = JSON.stringify({ tickets });
    const headers = { 'x-hub-signature-256': await sign(secret, body), ...(id && { 'x-github-delivery': id }) };
    return stack.fetch(`/v1/triggers/${name}`, { key: null, body, headers });
  }
  async function deliver(...request) {
    const reply = await post(...request);
    expect(reply.status).toBe(202);
    return reply.json();
  }
  const outcomes = async (...request) => (await deliver(...request)).items.map(({ outcome }) => outcome);
  const history = async (name) => (await stack.client.triggers.deliveries(name)).items;
  const count = async (table) => (await stack.sql(`select count(*)::int from ${table}`))[0].count;
  const once = { state: 'once' };

  test('each item has its own outcome, and a redelivery tries only those that were refused', async () => {
    const tickets = [
      { id: 'T-1', state: 'open', note: 'Printer' },
      { id: 'T-1', state: 'open' },
      { id: 'T-2', state: 'closed' },
      { id: 'T-3', state: 'open', note: 3 },
      { id: 'T-4', state: 'spam' },
      { id: 'T-1', state: 'closed' },
    ];
    const delivery = await deliver('tickets', tickets, 'd-1');
    const { missionIds } = delivery.items[0];
    expect(delivery.items).toMatchObject([
      { index: 0, outcome: 'started', rule: 0, agent: 'watcher', key: 'T-1' },
      { outcome: 'existing', missionIds },
      { outcome: 'kept', event: 'done', keptUntil: expect.any(String) },
      { outcome: 'refused', error: expect.stringContaining('input.note') },
      { outcome: 'ignored' },
      { outcome: 'sent', missionIds },
    ]);
    expect(await history('tickets')).toEqual([delivery]);
    expect(await stack.ended({ id: missionIds[0] })).toMatchObject({
      requester: 'desk',
      labels: { trigger: 'tickets' },
      result: { input: { note: 'Printer' }, value: tickets[5] },
    });

    const again = ['repeat', 'repeat', 'repeat', 'refused', 'ignored', 'repeat'];
    expect(await outcomes('tickets', tickets, 'd-1')).toEqual(again);
    expect(await outcomes('tickets', [...tickets, once].reverse(), 'd-1')).toEqual(Array(7).fill('repeat'));

    // Neither the history nor a late redelivery brings back what was erased.
    await stack.client.missions.erase(missionIds[0]);
    expect(JSON.stringify(await history('tickets'))).not.toContain('T-1');
    expect(await outcomes('tickets', tickets, 'd-1')).toEqual(again);
    expect(JSON.stringify(await history('tickets'))).not.toContain('T-1');
  });

  test('deliveries that overlap, at once and in any order, do each item once', async () => {
    const items = [1, 2, 3].map((version) => ({ ...once, version }));
    const all = await Promise.all(
      [items, items.toReversed(), items.slice(1)].map((some) => outcomes('versions', some)),
    );
    expect(all.flat().sort()).toEqual([...Array(5).fill('repeat'), ...Array(3).fill('started')]);
    const twins = await Promise.all([1, 2].map((n) => outcomes('tickets', [{ ...once, n }], 'd-2')));
    expect(twins.flat().sort()).toEqual(['repeat', 'started']);
  });

  test('with no id, the same body is a repeat for five minutes', async () => {
    const age = (by) => stack.sql('update requests set created_at = created_at - $1::interval', [by]);
    expect(await outcomes('tickets', [once, once])).toEqual(['started', 'started']);
    await age('4 minutes');
    expect(await outcomes('tickets', [once, once])).toEqual(['repeat', 'repeat']);
    await age('1 minute');
    expect(await outcomes('tickets', [once, once])).toEqual(['started', 'started']);
    expect(await outcomes('tickets', [once], 'd-2')).toEqual(['repeat']);
  });

  test('a bad signature or body does nothing, and is listed and counted', async () => {
    const before = await count('missions');
    for (const _ of [1, 2]) expect((await post('tickets', [once], 'd-3', 'wrong')).status).toBe(401);
    const broken = { key: SECRET, body: '{' };
    expect(await problemOf(stack.fetch('/v1/triggers/headers', broken))).toMatchObject({ status: 400 });
    expect((await stack.fetch('/v1/triggers/constructor', broken)).status).toBe(404);
    expect(await count('missions')).toBe(before);
    expect((await history('tickets')).filter(({ status }) => status === 'unverified')).toHaveLength(1);
    expect(await history('headers')).toMatchObject([{ status: 'refused', error: expect.stringContaining('JSON') }]);
    expect(await outcomes('tickets', [once], 'd-3')).toEqual(['started']);
    const counted = 'godwit_trigger_deliveries_total{trigger="tickets",status="unverified"} 2';
    await vi.waitUntil(async () => (await (await stack.fetch('/metrics')).text()).includes(counted), 60_000);
  });

  test("an expression cannot read the sender's token", async () => {
    const reply = await stack.fetch('/v1/triggers/headers', { key: SECRET, body: {}, headers: { 'X-Kind': 'a' } });
    const { input } = await stack.client.missions.get((await reply.json()).items[0].missionIds[0]);
    expect([input['x-kind'], input.authorization]).toEqual(['a', undefined]);
  });

  test('a trial says what would happen, and leaves nothing behind', async () => {
    const counts = () => Promise.all(['missions', 'kept_events', 'requests', 'trigger_deliveries'].map(count));
    const before = await counts();
    const tickets = [
      { id: 'T-9', state: 'open', note: 'Trial' },
      { id: 'T-8', state: 'closed' },
      { id: 'T-7', state: 'open', note: 7 },
    ];
    const sample = { body: { tickets }, headers: { 'X-GitHub-Delivery': 'd-4' } };
    expect(await stack.client.triggers.try('tickets', sample)).toMatchObject({
      deliveryId: 'd-4',
      items: [
        { outcome: 'started', input: { note: 'Trial' }, missionIds: [] },
        { outcome: 'kept', value: tickets[1] },
        { outcome: 'refused' },
      ],
    });
    expect(await counts()).toEqual(before);
  });

  test("a trigger has only its own rights, and is seen only by its tenant's staff", async () => {
    const staff = await stack.as('olu', ['operator'], 'abroad');
    const warnings = [expect.stringContaining('may start watcher'), expect.stringContaining('agent absent')];
    const { items } = await staff.triggers.list();
    expect(items).toMatchObject([{ name: 'abroad', as: { subject: 'trigger:abroad' }, warnings }]);
    expect(JSON.stringify(items)).not.toContain(SECRET);
    const trial = await staff.triggers.try('abroad', { body: once });
    expect(trial.items).toMatchObject([{ outcome: 'refused', error: warnings[0] }]);
    expect(await statusOf(history('abroad'))).toBe(404);
  });

  test('doctor warns of a trigger whose rules would be refused', async () => {
    const findings = await checkTriggers(stack.env, stack.db);
    expect(findings.filter(({ status }) => status !== 'ok')).toMatchObject([
      { subject: 'Trigger abroad', status: 'warning', detail: expect.stringContaining('agent absent') },
    ]);
    const GODWIT_CONFIG = join(stack.folder, 'unset.yaml');
    await writeFile(
      GODWIT_CONFIG,
      `triggers: { a: { verify: { scheme: hmac, secret: "\${UNSET}" }, rules: [{ start: a }] } }`,
    );
    expect(await checkTriggers({ GODWIT_CONFIG }, stack.db)).toMatchObject([{ status: 'skipped' }]);
  });

  test('the history keeps 1,000 deliveries for seven days, and unverified ones push none out', async () => {
    await stack.sql(`
      insert into trigger_deliveries (tenant, trigger, verified, received_at, bytes, body)
      select 'old', trigger, verified, now() - age::interval, 0, '{}'
      from (values ('a', true, '6 days', 1002), ('a', false, '0', 30), ('b', true, '8 days', 3)) as _ (trigger, verified, age, count),
        generate_series(1, count)`);
    await pruneTriggerDeliveries(stack.db);
    const left = "select verified, count(*)::int from trigger_deliveries where tenant = 'old' group by 1 order by 1";
    expect(await stack.sql(left)).toEqual([
      { verified: false, count: 20 },
      { verified: true, count: 1000 },
    ]);
  });
}
