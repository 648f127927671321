import { expect, onTestFinished, test } from 'vitest';
import { migrateDatabase } from '../../runtime/stores.ts';
import { createDatabase, query } from '../support/database.js';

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
