import { createReadStream } from 'node:fs';
import { join } from 'node:path';
import { sql } from 'kysely';
import type { Engine } from '../../activities/engine.ts';
import { descendantsOf } from '../../activities/steps/spawn.ts';
import { judgeAgent } from '../../agents/judge.ts';
import { toMs } from '../../domain/base/duration.ts';
import { Problem } from '../../domain/base/problem.ts';
import { type Variant, withModels } from '../../domain/evaluation/variant.ts';
import { refsIn } from '../../domain/files/references.ts';
import type { Manifest } from '../../domain/mission/manifest.ts';
import { noModel, usableModels } from '../../domain/models/turn.ts';
import { createLog } from '../../services/log.ts';
import { writeFile } from '../../services/store/attachments/content.ts';
import { type Database, openDatabase } from '../../services/store/db/database.ts';
import { migrate } from '../../services/store/db/migrate.ts';
import { addManifests } from '../../services/store/deployment/manifests.ts';
import { type Environment, logFrom } from '../config/environment.ts';
import { loadConfig } from '../config/load.ts';
import { API_SECTIONS, type Config } from '../config/schema.ts';
import { readDevState } from '../dev-state.ts';
import { createEngine, startHosts } from '../engine.ts';
import { lockDataFolder } from '../local/data-folder.ts';
import { findDatabase } from '../local/find-database.ts';
import { startPostgres } from '../local/postgres.ts';
import { openMeaning } from '../meaning/index.ts';
import { Models } from '../models.ts';
import { loadModules } from '../modules.ts';
import { outsideTools } from '../outside-tools.ts';
import { withSample } from '../sample.ts';
import type { Teardown } from '../teardown.ts';
import { folderOf, type Plan } from './plan.ts';

/** One side of an evaluation: an engine, and the version that it runs of each case's agent. */
export interface Contender {
  label: string;
  engine: Engine;
  agents: Map<string, { manifest: Manifest; hash: string }>;
  /** Those agents, and all that they may start. */
  family: Manifest[];
}

export interface Contenders {
  candidate: Contender;
  /** Absent if the baseline is not run. */
  baseline?: Contender;
  judge?: Contender;
}

/** No part of these is used, so their secrets are not needed. */
const SKIPPED: (keyof Config)[] = [...API_SECTIONS, 'webhooks', 'mail', 'channels', 'schedules', 'caps'];
const CALLED_ONLY_LIVE: (keyof Config)[] = ['tools', 'openapi'];
const BUILT_IN_TOOL = /^(docs_(search|rank|read)|directory_(search|graph))$/;

/**
 * Starts what an evaluation runs on: a database of its own, the working folder's code and its hosts. There is no Temporal,
 * relay or notifier, so nothing in that database is announced, listed or counted anywhere.
 */
export async function openBench(env: Environment, plan: Plan, teardown: Teardown, say: (text: string) => void) {
  const written = loadConfig(env, SKIPPED, plan.liveReads ? [] : CALLED_ONLY_LIVE);
  const { config, definitions: samples } = await withSample(env, written);
  const log = env.GODWIT_LOG_LEVEL ? logFrom(env) : createLog('error');
  const open = (url: string) => {
    const opened = openDatabase(url, log);
    teardown.add({ stop: () => opened.destroy() });
    return opened;
  };
  const dataDir = folderOf(env, plan.id);
  const lock = await lockDataFolder(dataDir).catch(() => {
    throw new Problem('conflict', `The evaluation ${plan.id} is being run by another process.`);
  });
  teardown.add({ stop: lock.release });
  const modules = await loadModules(env, written);
  const db = open(teardown.add(await startPostgres({ dataDir, port: 0, say() {} })).url);
  await migrate(db);
  await importFiles(db, config, plan, dataDir);

  const hasKnowledge = plan.liveReads && (env.DATABASE_URL || readDevState(env).databaseUrl);
  const knowledge = hasKnowledge ? open(await findDatabase(env, teardown)) : undefined;
  // `dev` fetches a reranker by default, and `inquiry` takes other steps without one.
  const reranked = plan.cases.some(({ steps }) => steps?.some((step) => 'tool' in step && step.tool === 'docs_rank'));
  const fetching = { GODWIT_DOWNLOAD_MODELS: reranked ? '1' : '0', ...env };
  const meaning = teardown.add(await openMeaning(fetching, config.documents, say));
  const host = { env, db, log, teardown, readOnly: true };
  const hosts = await startHosts(config, { ...host, print: say });
  const outside = await outsideTools(config, host);
  const parts = { ...host, outside, meaning, knowledge, draining: new AbortController().signal, committed() {} };
  const definitions = [modules, samples, ...(hosts?.definitions.values() ?? [])].flat();
  const configured = new Models(config.models, env).settings;

  async function contender(variant: Variant, flag: string, names: string[], more: unknown[] = []) {
    const models = withModels(configured, variant, flag);
    const made = await createEngine({ ...config, models }, [...definitions, ...more], parts);
    hosts?.attach(made.engine);
    await addManifests(db, made.registry.published);
    const chosen = choose(made, names, variant.version);
    const builtIn = chosen.family.flatMap(({ tools }) => tools).find(({ name }) => BUILT_IN_TOOL.test(name));
    if (!builtIn || !plan.liveReads || knowledge) return chosen;
    throw new Problem(
      'invalid',
      `--live-reads needs DATABASE_URL, for the documents and people that ${builtIn.name} reads.`,
    );
  }

  const names = [...new Set(plan.cases.map(({ agent }) => agent))];
  const judge = plan.cases.some(({ expect }) => expect?.judge) ? judgeAgent(plan.judgeModel) : undefined;
  if (judge && !Object.hasOwn(configured, plan.judgeModel))
    throw Problem.invalid([{ field: '--judge-model', message: noModel(plan.judgeModel) }]);
  const contenders: Contenders = {
    candidate: await contender(plan.candidate, '--candidate', names),
    baseline: plan.baseline && (await contender(plan.baseline, '--baseline', names)),
    judge: judge && (await contender({ models: [] }, '', [judge.name], [judge])),
  };
  return { db, config, contenders };
}

function choose(
  { engine, registry, models }: Awaited<ReturnType<typeof createEngine>>,
  names: string[],
  version?: string,
): Contender {
  const own = names.map((name) => {
    const found = registry.child({ name, version });
    if (found) return found;
    const known = registry.published.map(({ manifest }) => `${manifest.name}@${manifest.version}`).join(', ');
    const wanted = version ? `version ${version} of ${name}` : `agent ${name}`;
    throw new Problem('unknown_agent', `This folder has no ${wanted}. It has: ${known}.`);
  });
  const manifests = own.map(({ manifest }) => manifest);
  const family = [...new Set(manifests.flatMap((manifest) => [manifest, ...descendantsOf(engine, manifest)]))];
  models.assertKeyed(family.flatMap((manifest) => usableModels(manifest).map(([name]) => name)));
  return { label: labelOf(manifests), engine, agents: new Map(own.map((each) => [each.manifest.name, each])), family };
}

function labelOf(manifests: Manifest[]): string {
  const labels = manifests
    .slice(0, 5)
    .map(
      ({ name, version, model = 'default', models }) =>
        `${name}@${version}${models[model] ? ` on ${models[model].model}` : ''}`,
    );
  return labels.join(', ') + (manifests.length > labels.length ? ', and more' : '');
}

/** Under the ids that the cases give them, so that their references stay as recorded. */
async function importFiles(db: Database, config: Config, { cases }: Plan, folder: string): Promise<void> {
  const settings = { ...config.files, unattachedFiles: 2 ** 30, unattachedBytes: 2 ** 50 };
  const owner = { tenant: 'evaluation', uploader: 'evaluation' };
  await sql`delete from files where not complete`.execute(db);
  const { rows } = await sql<{ id: string }>`select id from files`.execute(db);
  for (const { $file: id, name, type } of refsIn(cases).filter(({ $file }) => !rows.some((row) => row.id === $file))) {
    const content = createReadStream(join(folder, 'files', id));
    await writeFile((query) => query(db), settings, owner, { id, name, type, content, withinMs: toMs('1h') });
  }
}
