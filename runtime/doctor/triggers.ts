import { Problem } from '../../domain/base/problem.ts';
import { type Trigger, toTriggers } from '../../domain/triggers/settings.ts';
import type { Database } from '../../services/store/db/database.ts';
import { findFaults } from '../../services/triggers/faults.ts';
import type { Environment } from '../config/environment.ts';
import { loadConfig } from '../config/load.ts';
import { Config } from '../config/schema.ts';
import { examine, type Finding, failed, ok, type Verdict } from './finding.ts';

const SHORTEST_SECRET = 16;
const OTHER_SECTIONS = Config.keyof().options.filter((section) => section !== 'triggers');

/** Reads the section itself, since only the API has its secrets, and their absence on a worker is no fault. */
export async function checkTriggers(env: Environment, db: Database | undefined): Promise<Finding[]> {
  try {
    const triggers = toTriggers(loadConfig(env, OTHER_SECTIONS).triggers);
    return await Promise.all(triggers.map((trigger) => examine(`Trigger ${trigger.name}`, () => check(trigger, db))));
  } catch (error) {
    const lacksSecrets =
      error instanceof Problem && error.errors?.some(({ message }) => message.endsWith('is not set'));
    const skipped: Verdict = {
      status: 'skipped',
      detail: 'Their secrets are not set here. Run this where the API runs.',
    };
    return [{ subject: 'Triggers', ...(lacksSecrets ? skipped : failed(error, 'Correct that setting.')) }];
  }
}

async function check(trigger: Trigger, db: Database | undefined): Promise<Verdict> {
  const faults = db ? await findFaults(db, trigger) : [];
  if (faults.length > 0) {
    return {
      status: 'warning',
      detail: faults.join(' '),
      fix: 'Start a worker with that agent, or correct `rules` or `as`.',
    };
  }
  if (trigger.verify.secret.some(({ length }) => length < SHORTEST_SECRET)) {
    return { status: 'warning', detail: 'Its secret is short enough to guess.', fix: 'Make one: openssl rand -hex 32' };
  }
  return ok(db ? 'Its expressions are valid, and it may start its agents.' : 'Its expressions are valid.');
}
