import { clip } from '../../domain/base/text.ts';
import { createLog, type Log } from '../../services/log.ts';
import { redactor, secretsIn } from '../../services/secrets.ts';
import { type Database, openDatabase } from '../../services/store/db/database.ts';
import { type Environment, temporalSettings } from '../config/environment.ts';
import type { Config } from '../config/schema.ts';
import { readDevState } from '../dev-state.ts';
import { findDatabase, isDevRunning } from '../local/find-database.ts';
import { Models } from '../models.ts';
import { Teardown } from '../teardown.ts';
import { checkChannels } from './channels.ts';
import { examine, type Finding, ok, type Verdict } from './finding.ts';
import { checkConfiguredModels, checkPinnedModels } from './models.ts';
import { checkHost, checkLangfuse, checkMail, checkMcp, checkMeaning, checkRemote } from './services.ts';
import { checkDatabase, checkTemporal } from './stores.ts';
import { checkTriggers } from './triggers.ts';

export interface DoctorReport {
  ok: boolean;
  findings: Finding[];
}

const MAX_DETAIL = 600;

/** Tries everything that a worker with this configuration depends on, all at once. */
export async function diagnose(env: Environment, config: Config): Promise<DoctorReport> {
  const teardown = new Teardown();
  const log = createLog('silent');
  const { mail } = config;
  try {
    const devRuns = await isDevRunning(env);
    const database = tryDatabase(env, log, teardown);
    const groups = await Promise.all([
      database.then(({ finding }) => finding),
      examine('Temporal', () => tryTemporal(env, config, devRuns)),
      tryModels(env, config, database),
      ...Object.entries(config.mcp).map(([name, server]) =>
        examine(`MCP server ${name}`, () => checkMcp(name, server, { env, log })),
      ),
      ...Object.entries(config.a2a).map(([name, agent]) =>
        examine(`A2A agent ${name}`, () => checkRemote(name, agent, env)),
      ),
      ...Object.entries(config.hosts).map(([name, host]) =>
        examine(`Host ${name}`, () => checkHost(name, host, { env, log })),
      ),
      examine('Mail', async () => (mail ? checkMail(mail) : { status: 'skipped', detail: 'It is not configured.' })),
      examine('Search models', () => checkMeaning(config.documents)),
      examine('Langfuse', () => checkLangfuse(env)),
      database.then(({ db }) => checkTriggers(env, db)),
      database.then(({ db }) => checkChannels(env, config, log, db)),
    ]);
    const redact = redactor([...secretsIn(env), mail?.password ?? '']);
    const findings = groups
      .flat()
      .map((each) => ({ ...each, detail: clip(redact(each.detail).replace(/\s+/g, ' '), MAX_DETAIL) }));
    return { ok: findings.every(({ status }) => status !== 'failed'), findings };
  } finally {
    await teardown.stop();
  }
}

function leftToDev(variable: string): Verdict {
  return { status: 'skipped', detail: `${variable} is not set, so godwit dev starts its own.` };
}

/** `db` is set if the database is in order. */
async function tryDatabase(
  env: Environment,
  log: Log,
  teardown: Teardown,
): Promise<{ finding: Finding; db?: Database }> {
  let db: Database | undefined;
  const finding = await examine('PostgreSQL', async () => {
    if (!env.DATABASE_URL && !readDevState(env).databaseUrl) return leftToDev('DATABASE_URL');
    const opened = openDatabase(await findDatabase(env, teardown), log);
    teardown.add({ stop: () => opened.destroy() });
    db = opened;
    return checkDatabase(opened, log);
  });
  return { finding, db: finding.status === 'ok' ? db : undefined };
}

async function tryTemporal(env: Environment, config: Config, devRuns: boolean): Promise<Verdict> {
  if (env.TEMPORAL_ADDRESS) return checkTemporal(temporalSettings(env, config));
  const { temporalAddress } = readDevState(env);
  if (!devRuns || !temporalAddress) return leftToDev('TEMPORAL_ADDRESS');
  return checkTemporal(temporalSettings({ TEMPORAL_ADDRESS: temporalAddress }, config));
}

async function tryModels(env: Environment, config: Config, database: Promise<{ db?: Database }>): Promise<Finding[]> {
  let findings: Finding[] = [];
  const section = await examine('Models', async () => {
    const models = new Models(config.models, env);
    const pinned = database.then(({ db }) => (db ? checkPinnedModels(models, db) : []));
    findings = (await Promise.all([...checkConfiguredModels(models), pinned])).flat();
    const none = 'None is configured. Set GODWIT_MODEL and a key, or models in godwit.yaml.';
    return findings.length > 0 ? ok('') : { status: 'skipped', detail: none };
  });
  return section.status === 'ok' ? findings : [section];
}
