import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { migrateDatabase } from '../../runtime/stores.ts';
import { isMigrated, MIGRATIONS, migrate } from '../../services/store/db/migrate.ts';
import { createDatabase, openTestDatabase } from '../support/database.js';
import { query } from '../support/query.js';
import { breachesOf } from './additive.js';

async function emptyDatabase() {
  const { url, drop } = await createDatabase();
  onTestFinished(drop);
  const column = async (text) => (await query(url, text)).map(({ name }) => name);
  return { migrate: () => migrateDatabase({ DATABASE_URL: url }), column };
}

test('several processes may migrate at once, and each migration is applied by one', async () => {
  const { migrate, column } = await emptyDatabase();
  const applied = (await Promise.all(Array.from({ length: 6 }, migrate))).flat();
  expect(applied).toContain('001-missions');
  expect(applied).toEqual(await column('select name from migrations order by name'));
  expect(await migrate()).toEqual([]);
});

test('a migration that fails leaves nothing of itself, and can be run again', async () => {
  const { migrate, column } = await emptyDatabase();
  await column('create table outbox (theirs text)');
  await expect(migrate()).rejects.toThrow(/"outbox" already exists/);
  const tables = "select tablename as name from pg_tables where schemaname = 'public'";
  expect(await column(tables)).toEqual(['outbox']);
  await column('drop table outbox');
  expect(await migrate()).toContain('001-missions');
});

test('every migration only adds, so the release before it keeps working', async () => {
  const { url, drop } = await createDatabase();
  onTestFinished(drop);
  // No release names that column in a query that has `sinks`.
  const harmless = expect.stringContaining('reuses a name: column sinks.expiry_due_at');
  expect(await breachesOf(url, Object.values(MIGRATIONS))).toEqual([harmless]);
});

describe('a later migration', () => {
  let store;
  beforeAll(async () => {
    store = await openTestDatabase();
  });
  afterAll(() => store.close());

  test('is accepted by this release, and by its migrate, as in a rollback', async () => {
    const later = { ...MIGRATIONS, '999-later': ['create table later (id text)'] };
    expect(await migrate(store.db, later)).toEqual(['999-later']);
    expect([await isMigrated(store.db), await migrate(store.db)]).toEqual([true, []]);
  });

  test.each([
    ['alter table keys add column note text, add column rank int not null default 0', undefined],
    ['create index on keys (created_at)', undefined],
    [
      'create table notes (id text primary key, mission_id text not null references missions on delete cascade)',
      undefined,
    ],
    ['alter table missions add column key text', /reuses a name: column missions.key/],
    ['alter table keys drop column roles', /removes or changes: column keys.roles/],
    ['alter table restarts rename to retries', /removes or changes: column restarts.count/],
    ['alter table entries alter column body type varchar(10)', /removes or changes: column entries.body/],
    ['alter table entries alter column key set not null', /removes or changes: column entries.key/],
    ['drop index entries_once', /removes or changes: unique index .*entries_once/],
    ['alter table keys add column owner text not null', /restricts: column keys.owner/],
    ['create unique index on keys (subject)', /restricts: unique index/],
    ["alter table keys add check (tenant <> '')", /restricts: constraint/],
    ['create table notes (mission_id text references missions)', /restricts: constraint/],
  ])('is judged: %s', async (statement, breach) => {
    const breaches = await breachesOf(store.url, [[statement]]);
    expect(breaches).toEqual(breach ? expect.arrayContaining([expect.stringMatching(breach)]) : []);
  });
});
