import { expect, test } from 'vitest';
import { transaction } from '../../services/store/db/database.ts';
import { holdKey } from '../../services/store/queries/business-keys.ts';
import { pruneKeptEvents } from '../../services/store/queues/kept-events.ts';
import { statusOf } from '../api/support.js';

const times = (count, work) => Promise.all(Array.from({ length: count }, (_, n) => work(n)));

export function businessKeyTests(stack) {
  const start = (key, client = stack.client, more = {}) => client.missions.submit({ agent: 'watcher', key, ...more });
  const send = (key, more = {}, client = stack.client) => client.events.send({ name: 'done', key, value: {}, ...more });
  const eventsOf = async (mission) => (await stack.ledger(mission, 'event')).map(({ value }) => value);

  test('concurrent submissions make one mission, and the key is free again once that has ended', async () => {
    const replies = await times(8, (n) => start('one', stack.client, { input: { note: `${n}` } }));
    const [first, ...others] = replies.toSorted((a, b) => Boolean(a.existing) - Boolean(b.existing));
    expect([first.key, first.existing]).toEqual(['one', undefined]);
    expect(others).toMatchObject(Array(7).fill({ id: first.id, existing: true, input: first.input }));
    const second = { tenant: 'default', key: 'one', agent: 'watcher', id: first.id };
    await expect(transaction(stack.db, (tx) => holdKey(tx, second))).rejects.toThrow(/key_holders_pkey/);

    const again = () => stack.client.missions.submit({ agent: 'watcher', key: 'one' }, { idempotencyKey: 'again' });
    await again();
    expect(await send('one', { value: { n: 1 } })).toEqual({ name: 'done', key: 'one', missionIds: [first.id] });
    expect((await stack.ended(first)).result).toEqual({ key: 'one', input: first.input, value: { n: 1 } });
    expect(await again()).toMatchObject({ id: first.id, existing: true });

    const retry = await stack.client.missions.fork(first.id, { seq: 1 });
    expect(retry.key).toBe('one');
    await expect(stack.client.missions.fork(first.id)).rejects.toThrow(retry.id);
    expect((await stack.client.missions.fork(first.id, { keepKey: false })).key).toBeUndefined();
    expect((await stack.client.missions.fork(retry.id)).key).toBeUndefined();
  });

  test("a key gives no access to someone else's mission, and is apart for each tenant and agent", async () => {
    const callers = [stack.as('ann'), stack.as('bob'), stack.as('sue', ['supplier']), stack.as('ann', ['member'], 'b')];
    const [ann, bob, supplier, foreign] = await Promise.all(callers);
    await send('hers', { value: { from: 'bob' } }, bob);
    await send('hers', { value: { from: 'abroad' }, name: 'note' }, foreign);
    const mission = await start('hers', ann);
    expect(await eventsOf(mission)).toEqual([]);
    const refusal = await start('hers', bob).catch((error) => error);
    expect([refusal.code, JSON.stringify(refusal.problem).includes(mission.id)]).toEqual(['conflict', false]);
    expect(await statusOf(send('hers', {}, bob))).toBe(404);
    const { items } = await foreign.missions.ledger((await start('hers', foreign)).id);
    expect(items.filter(({ kind }) => kind === 'event')).toMatchObject([{ value: { from: 'abroad' } }]);

    const order = await stack.settled(await start('hers', ann, { agent: 'buyer' }));
    // Her own event would do for the watcher, but the buyer refuses it, so neither gets it.
    expect(await statusOf(send('hers', {}, ann))).toBe(403);
    expect((await send('hers', {}, supplier)).missionIds).toEqual([order.id]);
    expect(await stack.settled(mission)).toMatchObject({ status: 'waiting' });
  });

  test('an event that races its mission arrives once', async () => {
    const missions = await times(10, async (n) => {
      const event = { name: 'note', key: `race ${n}`, value: n };
      const sending = () => stack.client.events.send(event, { idempotencyKey: event.key });
      const [, mission] = await Promise.all([sending(), start(event.key), sending()]);
      return mission;
    });
    expect(await Promise.all(missions.map(eventsOf))).toEqual(missions.map((_, n) => [n]));
  });

  test('early events are kept in order, for their agent, until they expire or their key is erased', async () => {
    const { keptUntil } = await send('early', { value: { n: 1 } });
    expect(Date.parse(keptUntil) - Date.now()).toBeGreaterThan(9 * 60_000);
    await send('early', { value: { n: 2 }, agent: 'buyer' });
    await send('early', { value: { n: 3 }, keepFor: '1ms' });
    expect(await send('early', { value: { n: 4 }, keepFor: '0s' })).not.toHaveProperty('keptUntil');
    await send('early', { value: { n: 5 }, agent: 'watcher' });
    await expect(send('early', { agent: 'wotcher' })).rejects.toMatchObject({ code: 'unknown_agent' });
    const mission = await stack.ended(await start('early'));
    expect([mission.result.value, await eventsOf(mission)]).toEqual([{ n: 1 }, [{ n: 1 }, { n: 5 }]]);

    await send('early', { value: { n: 6 } });
    await pruneKeptEvents(stack.db);
    await stack.client.missions.erase(mission.id);
    expect(await stack.sql("select value from kept_events where key = 'early'")).toEqual([{ value: '{"n":2}' }]);
    const expired = await stack.sql("select value from counters where metric = 'godwit_events_expired_total'");
    expect(expired).toEqual([{ value: 1 }]);
  });

  test('a sender who has filled a key is refused, and holds up no other sender', async () => {
    const flood = await stack.as('flood');
    await send('full', {}, flood);
    await stack.sql(`
      insert into kept_events (tenant, key, subject, sender, name, value, expires_at)
      select tenant, key, subject, sender, name, value, expires_at from kept_events, generate_series(2, 100)
      where key = 'full'`);
    await expect(send('full', {}, flood)).rejects.toMatchObject({ status: 409, code: 'too_many_events' });
    expect(await send('full')).toHaveProperty('keptUntil');
  });
}
