import { expect, onTestFinished, test } from 'vitest';
import { createLog } from '../../services/log.ts';
import { openDatabase } from '../../services/store/db/database.ts';
import { MIGRATIONS, migrate } from '../../services/store/db/migrate.ts';
import { indexMissions, isIndexing } from '../../services/store/queries/mission-terms.ts';
import { listMissions } from '../../services/store/queries/missions.ts';
import { idsOf, problemOf } from '../api/support.js';
import { createDatabase } from '../support/database.js';
import { query } from '../support/query.js';
import { worldFor } from '../support/world.js';

export function filterTests(stack) {
  test('has filters that combine, and that show a caller only what they may see', async (context) => {
    const { url } = await worldFor(context, () => ({ status: 500 }));
    const [ada, audit, outsider] = await Promise.all([
      stack.as('ada'),
      stack.as('aud', ['audit']),
      stack.as('ada', ['admin'], 'acme'),
    ]);
    const submissions = {
      paid: [ada, { agent: 'note', key: 'INV-2041', input: { text: 'Pay INV-2041 to Müller' } }],
      stuck: [ada, { agent: 'caller', input: { url, body: 'INV-2042 to Müller' } }],
      boss: [stack.client, { agent: 'boss', input: { url, tool: 'pay' } }],
      asking: [ada, { agent: 'asker', input: { from: 'role:finance' } }],
      late: [
        stack.client,
        { agent: 'asker', input: { from: 'role:legal', escalate: { after: '1ms', to: 'role:hr' } } },
      ],
      newer: [stack.client, { agent: 'sleeper', version: '2' }],
    };
    const all = {};
    for (const [name, [client, submission]] of Object.entries(submissions))
      all[name] = await stack.settled(await client.missions.submit(submission));
    await stack.entry(all.late, ({ kind }) => kind === 'wait.escalated');
    const nameOf = (id) => Object.keys(all).find((name) => all[name].id === id) ?? 'child';
    const found = async (filter, client = stack.client) =>
      idsOf(await client.missions.list(filter))
        .map(nameOf)
        .join(' ');

    for (const [filter, expected, client] of [
      [{ key: 'INV-2041' }, 'paid'],
      [{ key: 'inv-2041' }, ''],
      [{ requester: 'ada' }, 'asking stuck paid'],
      [{ version: '2' }, 'newer'],
      [{ from: all.late.createdAt }, 'newer late'],
      [{ to: all.stuck.createdAt }, 'paid'],
      [{ from: '2020-01-01', to: '2020-01-02T00:00:00+02:00' }, ''],
      [{ blocked: 'retries_spent' }, 'stuck'],
      [{ blocked: 'outcome_unknown' }, 'child boss'],
      [{ owner: 'role:finance' }, 'asking'],
      [{ overdue: true }, 'late'],
      [{ overdue: true, owner: 'role:finance' }, ''],
      [{ q: 'muller' }, 'stuck paid'],
      [{ q: 'inv-2041' }, 'paid'],
      [{ q: 'muller', status: 'blocked', requester: 'ada', owner: 'role:operator' }, 'stuck'],
      [{ owner: 'role:operator' }, 'stuck', ada],
      [{ requester: 'admin' }, '', ada],
      [{ requester: 'ada' }, 'asking', audit],
      [{ q: 'muller' }, '', audit],
      [{ q: 'muller' }, '', outsider],
      [{ blocked: 'retries_spent' }, '', outsider],
    ]) {
      expect(await found(filter, client), JSON.stringify(filter)).toBe(expected);
    }
    const { nextCursor: cursor } = await stack.client.missions.list({ q: 'muller', limit: 1 });
    expect(await found({ q: 'muller', cursor })).toBe('paid');

    await stack.client.missions.erase(all.paid.id);
    expect(await stack.sql("select from mission_terms where terms @> '{2041}'")).toEqual([]);
  });

  test.each(['q=%3F!', 'q=', 'from=yesterday', 'to=2026-03-01T09:00', 'blocked=tired', 'owner=ada', 'key='])(
    'refuses %s',
    async (filter) => {
      const [field] = filter.split('=');
      expect(await problemOf(stack.fetch(`/v1/missions?${filter}`))).toMatchObject({
        status: 422,
        errors: [{ field }],
      });
    },
  );

  test('finds by their words the missions that the previous release stores, before and after the migration', async () => {
    const { url, drop } = await createDatabase();
    const db = openDatabase(url, createLog('silent'));
    onTestFinished(() => db.destroy().then(drop));
    const store = (first, last) =>
      query(
        url,
        `with stored as (
        insert into missions (id, tenant, agent, version, manifest, execution, thread_id, requester, readers, labels, status, budget, head)
        select n, 'default', 'note', '1', 'm', 'stepwise', n, 'ada', '{}', '{}', 'queued', '{}', 1 from generate_series(${first}, ${last}) as n
        returning id
      )
      insert into entries (mission_id, seq, kind, at, body, marked)
      select id, 1, 'started', now(), format('{"requester":{"subject":"ada"},"input":"Pay INV-%s"}', id), false from stored`,
      );
    const ada = { tenant: 'default', subject: 'ada', roles: [] };
    const found = async (q) => idsOf(await listMissions(db, ada, { q, limit: 1000 }));
    const indexing = () => Promise.all(['default', 'acme'].map((tenant) => isIndexing(db, tenant)));

    await migrate(db, Object.fromEntries(Object.entries(MIGRATIONS).filter(([name]) => name < '016')));
    await query(url, "insert into manifests values ('m', '{}', '1 day')");
    await store(1, 450);
    await migrate(db);
    expect(await indexing()).toEqual([true, true]);
    while (await indexMissions(db));
    expect([await found('INV-7'), (await found('pay')).length]).toEqual([['7'], 450]);

    await store(451, 451);
    expect(await indexing()).toEqual([true, false]);
    while (await indexMissions(db));
    expect([await found('INV-451'), await indexing()]).toEqual([['451'], [false, false]]);
  });
}
