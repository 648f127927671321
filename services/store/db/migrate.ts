import { sql } from 'kysely';
import { missions } from '../migrations/001-missions.ts';
import { documents } from '../migrations/002-documents.ts';
import { directory } from '../migrations/003-directory.ts';
import { toolListings } from '../migrations/004-tool-listings.ts';
import { threads } from '../migrations/005-threads.ts';
import { deliveries } from '../migrations/006-deliveries.ts';
import { tombstones } from '../migrations/007-tombstones.ts';
import { telemetry } from '../migrations/008-telemetry.ts';
import { functions } from '../migrations/009-functions.ts';
import { bounds } from '../migrations/010-bounds.ts';
import { probes } from '../migrations/011-probes.ts';
import { langfuse } from '../migrations/012-langfuse.ts';
import { words } from '../migrations/013-words.ts';
import { history } from '../migrations/014-history.ts';
import { vectors } from '../migrations/015-vectors.ts';
import { businessKeys } from '../migrations/016-keys.ts';
import { limits } from '../migrations/017-limits.ts';
import { batches } from '../migrations/018-batches.ts';
import { schedules } from '../migrations/019-schedules.ts';
import { files } from '../migrations/020-files.ts';
import { approvals } from '../migrations/021-approvals.ts';
import { audit } from '../migrations/022-audit.ts';
import { chat } from '../migrations/023-chat.ts';
import { protocols } from '../migrations/024-protocols.ts';
import { evaluations } from '../migrations/025-evaluations.ts';
import { pulses } from '../migrations/026-pulses.ts';
import { type Database, transaction } from './database.ts';
import { lockTablesNamedIn } from './table-locks.ts';

/** Each migration is a list of statements. Never edit a released one: add another. */
export const MIGRATIONS: Record<string, string[]> = {
  '001-missions': missions,
  '002-documents': documents,
  '003-directory': directory,
  '004-tool-listings': toolListings,
  '005-threads': threads,
  '006-deliveries': deliveries,
  '007-tombstones': tombstones,
  '008-telemetry': telemetry,
  '009-functions': functions,
  '010-bounds': bounds,
  '011-probes': probes,
  '012-langfuse': langfuse,
  '013-words': words,
  '014-history': history,
  '015-vectors': vectors,
  '016-keys': businessKeys,
  '017-limits': limits,
  '018-batches': batches,
  '019-schedules': schedules,
  '020-files': files,
  '021-approvals': approvals,
  '022-audit': audit,
  '023-chat': chat,
  '024-protocols': protocols,
  '025-evaluations': evaluations,
  '026-pulses': pulses,
};

/** The advisory lock's id. Arbitrary, but every release must use the same. */
const LOCK = 4700;

export class NotMigrated extends Error {}

/**
 * Applies the missing migrations in one transaction, and returns their names. Safe to run concurrently. Kysely's
 * migrator does not fit: it takes a session lock, which a transaction pooler does not preserve, and it rejects a
 * database that a later release has migrated.
 */
export function migrate(db: Database, migrations = MIGRATIONS): Promise<string[]> {
  return transaction(db, async (tx) => {
    await sql`select pg_advisory_xact_lock(${LOCK})`.execute(tx);
    await sql`create table if not exists migrations (name text primary key, at timestamptz not null default now())`.execute(
      tx,
    );
    const applied = await listApplied(tx);
    const missing = Object.entries(migrations).filter(([name]) => !applied.includes(name));
    await lockTablesNamedIn(
      tx,
      missing.flatMap(([, statements]) => statements),
    );
    for (const [name, statements] of missing) {
      for (const statement of statements) await sql.raw(statement).execute(tx);
      await sql`insert into migrations (name) values (${name})`.execute(tx);
    }
    return missing.map(([name]) => name);
  });
}

/** Whether the database has every migration that this release needs. It may have later ones. */
export async function isMigrated(db: Database): Promise<boolean> {
  const { rows } = await sql<{ found: boolean }>`select to_regclass('migrations') is not null as found`.execute(db);
  const applied = rows[0]?.found ? await listApplied(db) : [];
  return Object.keys(MIGRATIONS).every((name) => applied.includes(name));
}

export async function assertMigrated(db: Database): Promise<void> {
  if (!(await isMigrated(db))) throw new NotMigrated('it is not migrated; run godwit migrate');
}

async function listApplied(db: Database): Promise<string[]> {
  const { rows } = await sql<{ name: string }>`select name from migrations`.execute(db);
  return rows.map(({ name }) => name);
}
