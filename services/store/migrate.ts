import { type Migration, Migrator, sql } from 'kysely';
import type { Database } from './database.ts';
import { missions } from './migrations/001-missions.ts';
import { documents } from './migrations/002-documents.ts';
import { directory } from './migrations/003-directory.ts';
import { toolListings } from './migrations/004-tool-listings.ts';
import { threads } from './migrations/005-threads.ts';
import { deliveries } from './migrations/006-deliveries.ts';
import { tombstones } from './migrations/007-tombstones.ts';
import { telemetry } from './migrations/008-telemetry.ts';

/** Each is a list of statements. Once released, one is never edited: add another. */
export const MIGRATIONS: Record<string, string[]> = {
  '001-missions': missions,
  '002-documents': documents,
  '003-directory': directory,
  '004-tool-listings': toolListings,
  '005-threads': threads,
  '006-deliveries': deliveries,
  '007-tombstones': tombstones,
  '008-telemetry': telemetry,
};

/** Applies what is missing, all or nothing, and returns its names. Safe to run from several processes at once. */
export async function migrate(db: Database): Promise<string[]> {
  const migrations = Object.fromEntries(Object.entries(MIGRATIONS).map(([name, list]) => [name, toMigration(list)]));
  const migrator = new Migrator({ db, provider: { getMigrations: async () => migrations } });
  const { error, results = [] } = await migrator.migrateToLatest();
  if (error) throw error;
  return results.map((result) => result.migrationName);
}

/** Whether the database has every migration that this release needs. It may have later ones. */
export async function isMigrated(db: Database): Promise<boolean> {
  const table = await sql<{ found: boolean }>`select to_regclass('kysely_migration') is not null as found`.execute(db);
  if (!table.rows[0]?.found) return false;
  const { rows } = await sql<{ name: string }>`select name from kysely_migration`.execute(db);
  return Object.keys(MIGRATIONS).every((name) => rows.some((row) => row.name === name));
}

function toMigration(statements: string[]): Migration {
  return {
    async up(db) {
      for (const statement of statements) await sql.raw(statement).execute(db);
    },
  };
}
