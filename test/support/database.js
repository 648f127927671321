import { cp, mkdtemp, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { inject } from 'vitest';
import { startPostgres } from '../../runtime/local/postgres.ts';
import { createLog } from '../../services/log.ts';
import { openDatabase } from '../../services/store/db/database.ts';
import { PGLITE_FLAGS } from './process.js';
import { createDatabaseOn } from './query.js';

/** A fresh, empty database. `drop` ends any connections still open to it. */
export async function createDatabase() {
  if (inject('databaseEngine') === 'pglite') return createPglite(inject('pgliteTemplate'));
  return createDatabaseOn(inject('databaseServerUrl'), 'template0');
}

/** The same, copied from one that the run migrated once. */
export async function createMigratedDatabase() {
  if (inject('databaseEngine') === 'pglite') return createPglite(inject('migratedTemplate'));
  return createDatabaseOn(inject('databaseServerUrl'), inject('migratedTemplate'));
}

/** A fresh database, migrated and open. */
export async function openTestDatabase() {
  const { url, drop } = await createMigratedDatabase();
  const db = openDatabase(url, createLog('silent'));
  async function close() {
    await db.destroy();
    await drop();
  }
  return { db, url, close };
}

async function createPglite(template) {
  const dataDir = await mkdtemp(`${template}-copy-`);
  await cp(template, join(dataDir, 'pglite'), { recursive: true });
  const { url, stop } = await startPostgres({ dataDir, port: 0, say() {}, nodeArgs: PGLITE_FLAGS });
  async function drop() {
    await stop();
    await rm(dataDir, { recursive: true, force: true });
  }
  return { url, drop };
}
