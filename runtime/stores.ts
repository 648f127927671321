import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../domain/failure.ts';
import type { Log } from '../services/log.ts';
import type { Loop } from '../services/loop.ts';
import { startRelay } from '../services/relay.ts';
import { type Database, isOutage, openDatabase } from '../services/store/database.ts';
import { isMigrated, migrate } from '../services/store/migrate.ts';
import { wakeCourier } from '../services/temporal/courier.ts';
import type { TemporalSettings } from '../services/temporal/settings.ts';
import { Workflows } from '../services/temporal/workflows.ts';
import { databaseUrl, type Environment, logFrom, temporalSettings } from './config/environment.ts';
import type { Config } from './config/schema.ts';
import type { Running } from './teardown.ts';

/** What the API and a worker both hold: the database, Temporal's client, and a relay from the one to the other. */
export interface Stores extends Running {
  log: Log;
  db: Database;
  temporal: TemporalSettings;
  workflows: Workflows;
  relay: Loop;
}

const RETRY_MS = 1000;

export async function openStores(env: Environment, config: Config): Promise<Stores> {
  const log = logFrom(env);
  const [url, temporal] = [databaseUrl(env), temporalSettings(env, config)];
  const db = openDatabase(url, log);
  await waitFor('the database', log, isNotReady, async () => {
    if (!(await isMigrated(db))) throw new NotMigrated('it is not migrated; run godwit migrate');
  }).catch(async (error) => {
    await db.destroy();
    throw error;
  });
  const workflows = new Workflows(temporal);
  const relay = startRelay(db, log, wakeCourier(db, workflows));
  async function stop() {
    await relay.stop();
    await Promise.all([workflows.close(), db.destroy()]);
  }
  return { log, db, temporal, workflows, relay, stop };
}

/** Returns the names of the migrations that it applied. */
export async function migrateDatabase(env: Environment): Promise<string[]> {
  const db = openDatabase(databaseUrl(env), logFrom(env));
  try {
    return await migrate(db);
  } catch (cause) {
    throw isOutage(cause) ? new Error('The database at DATABASE_URL is out of reach', { cause }) : cause;
  } finally {
    await db.destroy();
  }
}

/** Processes start in any order, so a dependency that is not there yet is waited for. */
export async function waitFor<Result>(
  what: string,
  log: Log,
  mayPass: (error: unknown) => boolean,
  attempt: () => Promise<Result>,
): Promise<Result> {
  for (let said = ''; ; await sleep(RETRY_MS)) {
    try {
      return await attempt();
    } catch (error) {
      if (!mayPass(error)) throw error;
      if (said !== messageOf(error)) log.warn(`waiting for ${what}: ${messageOf(error)}`);
      said = messageOf(error);
    }
  }
}

class NotMigrated extends Error {}

function isNotReady(error: unknown): boolean {
  return error instanceof NotMigrated || isOutage(error);
}
