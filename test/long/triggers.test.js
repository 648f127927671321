import { readFileSync } from 'node:fs';
import pg from 'pg';
import { expect, inject, test, vi } from 'vitest';
import { inPackage } from '../../services/package.ts';
import { problemOf } from '../api/support.js';
import { officeFor } from '../processes/support.js';
import { stackFor } from '../support/stack.js';
import { watcher } from '../triggers/agents.ts';

const ALERTS = inPackage('examples/processes/alert.json');
const TOKEN = 'a-token-of-some-length';
const verify = { scheme: 'bearer', secret: TOKEN };

function post(url, name, body) {
  const headers = { authorization: `Bearer ${TOKEN}`, 'content-type': 'application/json' };
  return fetch(`${url}/v1/triggers/${name}`, { method: 'POST', headers, body: JSON.stringify(body) });
}

test('incident triage: through a kill, one alert gets its restart, and one that resolves gets none', async (context) => {
  const office = await officeFor(context);
  const stack = await stackFor(context, { worker: false });
  const sample = {
    GODWIT_CONFIG: inPackage('examples/processes/godwit.yaml'),
    KESTREL_OFFICE_URL: office.url,
    ALERTS_TOKEN: TOKEN,
  };
  const start = () => Promise.all([stack.spawn('api', sample), stack.spawn('worker', sample)]);
  const notify = async ({ url }, body) => (await (await post(url, 'alerts', body)).json()).items;
  const firing = JSON.parse(readFileSync(ALERTS, 'utf8'));

  const first = await start();
  const [dispatch, tracking] = (await notify(first[0], firing)).map(({ missionIds: [id] }) => ({ id }));
  const approvalOf = ({ id }) =>
    vi.waitUntil(async () => (await stack.client.missions.get(id)).waits.find(({ call }) => call), 60_000);
  const [restart, needless] = await Promise.all([dispatch, tracking].map(approvalOf));
  expect(restart).toMatchObject({ call: { input: { service: 'dispatch' } } });
  await Promise.all(first.map((server) => server.kill()));

  const onCall = await stack.as('tomas', ['on-call']);
  await onCall.waits.decide(restart.id, { decision: 'approve' });
  expect(await office.get('/services/dispatch')).toMatchObject({ restartsInLastHour: 0 });
  const [api] = await start();
  const resolved = { ...firing.alerts[1], status: 'resolved', endsAt: '2026-03-05T09:52:37.312Z' };
  const update = { ...firing, alerts: [resolved, firing.alerts[0]] };
  expect(await notify(api, update)).toMatchObject([{ outcome: 'sent' }, { outcome: 'repeat' }]);
  expect((await stack.ended(dispatch)).result.outcome).toBe('restarted');
  expect((await stack.ended(tracking)).result.outcome).toBe('resolved');
  await expect(onCall.waits.decide(needless.id, { decision: 'approve' })).rejects.toMatchObject({ status: 409 });
  const services = await Promise.all(['dispatch', 'tracking'].map((name) => office.get(`/services/${name}`)));
  expect(services.map(({ restartsInLastHour }) => restartsInLastHour)).toEqual([1, 0]);

  // The restart's late `resolved` must not end the mission of the alert's next occurrence.
  const [late, anew] = [{ status: 'resolved' }, { startsAt: '2026-03-05T10:02:07.312Z' }];
  const alerts = [late, anew].map((change) => ({ ...firing.alerts[0], ...change }));
  const [kept, started] = await notify(api, { ...firing, alerts });
  expect([kept.outcome, started.outcome]).toEqual(['kept', 'started']);
  const next = { id: started.missionIds[0] };
  await onCall.waits.decide((await approvalOf(next)).id, { decision: 'reject' });
  expect((await stack.ended(next)).result.outcome).toBe('declined');
});

// PGlite runs one transaction at a time, so a test cannot hold a lock on it.
test.skipIf(inject('databaseEngine') === 'pglite')(
  'an API that is killed half-way through a delivery has done none of it',
  async (context) => {
    const triggers = {
      batch: { verify, as: { subject: 'admin' }, each: '$', rules: [{ start: 'watcher', key: 'id' }] },
    };
    const stack = await stackFor(context, { agents: [watcher], config: { triggers } });
    const { id } = await stack.run(watcher, {}, { key: 'held' });
    const holder = new pg.Client(stack.env.DATABASE_URL).on('error', () => {});
    const [api] = await Promise.all([stack.spawn('api'), holder.connect()]);
    await holder.query('begin');
    await holder.query('select from missions where id = $1 for update', [id]);

    const items = [{ id: 'before' }, { id: 'held' }, { id: 'after' }];
    const lost = post(api.url, 'batch', items).catch(() => 'lost');
    const waiting = `select from pg_stat_activity
      where datname = current_database() and wait_event_type = 'Lock' and strpos(query, $1) > 0`;
    const blockedOn = (table) => stack.sql(waiting, [table]);
    await vi.waitUntil(async () => (await blockedOn('key_holders')).length > 0, 60_000);
    // It holds its own keys, and no others. The event's mission is not committed, so the event has to wait.
    await stack.submit(watcher, {}, { key: 'unrelated' });
    const event = stack.client.events.send({ name: 'note', key: 'before' });
    await vi.waitUntil(async () => (await blockedOn('key_locks')).length > 0, 60_000);
    await api.kill();
    await holder.end();
    expect([await lost, (await event).missionIds]).toEqual(['lost', []]);
    expect(await stack.sql('select business_key as key from missions order by key')).toEqual([
      { key: 'held' },
      { key: 'unrelated' },
    ]);

    const again = await (await post(stack.url, 'batch', items)).json();
    expect(again.items.map(({ outcome }) => outcome)).toEqual(['started', 'existing', 'started']);
    expect(await stack.ledger({ id: again.items[0].missionIds[0] }, 'event')).toHaveLength(1);
    expect(await stack.sql('select from key_locks')).toEqual([]);
  },
);

test('a runaway expression is stopped, and holds up neither the API nor another trigger', async (context) => {
  const trigger = (when, timeout) => ({ verify, timeout, rules: [{ when, start: 'absent' }] });
  const triggers = {
    pattern: trigger('$contains(text, /^(a+)+$/)', '4s'),
    loop: trigger('($f := function($n) { $f($n + 1) }; $f(0))', '200ms'),
    hog: trigger('($f := function($s) { [$uppercase($s), $f($s & $s)] }; $f($pad("", 1000000, "ł")))', '1m'),
    fine: trigger('false'),
  };
  const stack = await stackFor(context, { worker: false, config: { triggers } });
  const send = (name, text = `${'a'.repeat(60)}!`) => post(stack.url, name, { text });
  // Two at once, so that both processes have started.
  await Promise.all([send('pattern', 'b'), send('fine')]);

  const slow = problemOf(send('pattern'));
  const others = Promise.all([send('fine'), stack.fetch('/v1/me')]).then((all) => all.map(({ status }) => status));
  expect(await Promise.race([slow, others])).toEqual([202, 200]);
  expect(await slow).toMatchObject({ status: 422, detail: expect.stringContaining('took over 4000ms') });
  expect(await problemOf(send('loop'))).toMatchObject({ detail: expect.stringContaining('took over 200ms') });
  expect(await problemOf(send('hog'))).toMatchObject({ detail: expect.stringContaining('took over 512 MiB') });
  expect((await send('pattern', 'b')).status).toBe(202);

  const [listed, tried] = await Promise.all([
    stack.cli('triggers', 'deliveries', 'pattern'),
    stack.cli('triggers', 'try', 'pattern', '{"text":"aa"}'),
  ]);
  expect(listed.stdout).toMatch(/accepted\n +0 +ignored.*refused\n +Evaluating/s);
  expect(tried).toMatchObject({ code: 1, stdout: expect.stringContaining('No worker has published agent absent') });
});
