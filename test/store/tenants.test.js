import { randomUUID } from 'node:crypto';
import { sql } from 'kysely';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { countBusyTenants } from '../../services/store/db/fair-queue.ts';
import { findOpenMission } from '../../services/store/deployment/liveness.ts';
import { append, createMission } from '../../services/store/ledger/append.ts';
import { addDeliveries, leaseDeliveries } from '../../services/store/queues/deliveries.ts';
import { leaseMessages } from '../../services/store/queues/outbox.ts';
import { openTestDatabase } from '../support/database.js';
import { query } from '../support/query.js';

const LEASE_MS = 600_000;
const BACKLOG = 40;
const missions = [];
let store;

// One tenant's backlog, and behind it one mission each of two others.
beforeAll(async () => {
  store = await openTestDatabase();
  await store.db.insertInto('manifests').values({ hash: 'm', body: '{}', retention: '1 day' }).execute();
  for (const tenant of [...Array(BACKLOG).fill('busy'), 'calm', 'quiet']) {
    const requester = { tenant, subject: 'ana' };
    const started = { kind: 'started', agent: 'a', version: '1', manifest: 'm', requester, threadId: 't' };
    const id = randomUUID();
    await createMission(store.db, {
      id,
      execution: 'stepwise',
      readers: [],
      started: { ...started, labels: {}, budget: {} },
    });
    missions.push({ id, tenant });
  }
});
afterAll(() => store.close());

const idsOf = (leased) => leased.map(({ missionId }) => missionId);

test("the relay's first batch has every tenant's oldest post, and no post is leased twice", async () => {
  const first = idsOf(await leaseMessages(store.db, 'wake', 4, LEASE_MS));
  expect(first.toSorted()).toEqual([0, 1, BACKLOG, BACKLOG + 1].map((n) => missions[n].id).sort());
  const rest = await Promise.all([1, 2, 3].map(() => leaseMessages(store.db, 'wake', BACKLOG, LEASE_MS)));
  expect([...first, ...idsOf(rest.flat())].sort()).toEqual(missions.map(({ id }) => id).sort());
});

test("a receiver that takes one delivery at a time gets the other tenants' before the backlog ends", async () => {
  for (const { id, tenant } of missions) {
    await addDeliveries(store.db, { tenant, missionId: id, seq: 1, type: 'mission.status' }, [
      { route: 'hook', recipient: '' },
    ]);
  }
  const order = [];
  for (const _ of missions) order.push(...idsOf(await leaseDeliveries(store.db, { name: 'hook' }, 1, LEASE_MS)));
  const backlog = missions.slice(0, BACKLOG).map(({ id }) => id);
  expect(order.filter((id) => backlog.includes(id))).toEqual(backlog);
  expect([order.length, order.at(-1)]).toEqual([missions.length, backlog.at(-1)]);
});

test('a tenant whose missions all wait is not busy', async () => {
  expect(await countBusyTenants(store.db)).toBe(3);
  await query(store.url, "update missions set status = 'waiting' where tenant = 'calm'");
  expect(await countBusyTenants(store.db)).toBe(2);
});

function addMissions(count, tenant, status) {
  return sql`
    insert into missions (id, tenant, status, ended_at, agent, version, manifest, execution, thread_id, requester, readers, labels, budget)
    select gen_random_uuid(), ${tenant}, ${status}, case when ${status === 'completed'} then now() end,
      'a', '1', 'm', 'stepwise', 't', 'ana', '{}', '{}', '{}'
    from generate_series(1, ${count}::int)`.execute(store.db);
}

function missionsReadBy(work) {
  const read = sql`select (seq_tup_read + idx_tup_fetch)::int as count from pg_stat_xact_user_tables where relname = 'missions'`;
  return store.db.transaction().execute(async (tx) => {
    const [before] = (await read.execute(tx)).rows;
    await work(tx);
    const [after] = (await read.execute(tx)).rows;
    return after.count - before.count;
  });
}

test("a backlog is read neither to find a mission nor to count tenants, whatever the planner's statistics say", async () => {
  await query(store.url, 'truncate missions cascade');
  await addMissions(1000, 'calm', 'completed');
  await query(store.url, 'vacuum analyze missions');
  await addMissions(1000, 'busy', 'queued');
  const [{ id }] = await query(store.url, 'select id from missions order by position desc limit 1');
  expect(await missionsReadBy((tx) => findOpenMission(tx, id))).toBe(1);
  expect(await missionsReadBy((tx) => append(tx, id, [{ kind: 'status', status: 'running' }]))).toBeLessThan(10);

  await query(store.url, 'analyze missions');
  expect(await missionsReadBy(countBusyTenants)).toBeLessThan(10);
});
