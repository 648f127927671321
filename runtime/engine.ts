import { type Engine, withDbRetry } from '../activities/engine.ts';
import { declaredAgent } from '../agents/tool-loop/declared.ts';
import { FileReader } from '../services/files/file-reader.ts';
import type { Log } from '../services/log.ts';
import { redactor, secretsIn } from '../services/secrets.ts';
import type { Database } from '../services/store/db/database.ts';
import { AbortWatcher } from '../services/store/ledger/abort-watcher.ts';
import { builtIns } from './built-ins.ts';
import { type Environment, publicUrl } from './config/environment.ts';
import type { Config } from './config/schema.ts';
import type { HostParts, Hosts } from './hosts.ts';
import type { MeaningModels } from './meaning/index.ts';
import { Models } from './models.ts';
import { outsideTools } from './outside-tools.ts';
import { Registry } from './registry.ts';
import type { Teardown } from './teardown.ts';
import type { BoundTool } from './toolbox.ts';

export interface EngineParts extends Pick<Engine, 'draining' | 'committed'> {
  env: Environment;
  db: Database;
  log: Log;
  teardown: Teardown;
  meaning?: MeaningModels;
  /** The database of the documents and the directory, if that is not `db`. */
  knowledge?: Database;
  /** In place of the configured HTTP and MCP tools. */
  outside?: BoundTool[];
}

/** Connects to the configured hosts, whose definitions then go to `createEngine`. Without any, it loads none of their code. */
export async function startHosts(config: Config, parts: HostParts): Promise<Hosts | undefined> {
  if (Object.keys(config.hosts).length === 0) return undefined;
  const hosts = new (await import('./hosts.ts')).Hosts(config, parts);
  await hosts.start();
  return hosts;
}

/** Wires everything that runs missions, except Temporal. `definitions` are the user's agents and tools. */
export async function createEngine(config: Config, definitions: unknown[], parts: EngineParts) {
  const { env, db, log, teardown, draining, committed } = parts;
  const { cachedRuns, maxLocalSteps, patience, rolloutGrace } = config.engine;
  publicUrl(env);
  const stopped = new AbortController();
  const models = new Models(config.models, env);
  const declared = Object.entries(config.agents).map(([name, { tools, agents, ...rest }]) =>
    declaredAgent({ name, ...rest }, tools, agents),
  );
  const builtIn = builtIns(parts, (query) => withDbRetry(engine, query));
  const outside = parts.outside ?? (await outsideTools(config, parts));
  const register = (own: unknown[]) =>
    new Registry(builtIn, [...own, ...declared], outside, models, config.policy.redact);
  const registry = register(definitions);
  const engine: Engine = {
    ...{ db, log, draining, committed },
    deployment: registry,
    policy: config.policy,
    calendars: config.calendars,
    files: config.files,
    fileReader: teardown.add(new FileReader(config.documents)),
    redact: redactor([...secretsIn(env), ...models.keys]),
    settings: { cachedRuns, maxLocalSteps, stallTimeoutMs: patience, rolloutGraceMs: rolloutGrace },
    // A getter, since `dev` learns its port only after its worker has started.
    get publicUrl() {
      return publicUrl(env);
    },
    abortWatcher: teardown.add(new AbortWatcher(db, log)),
    stopped: stopped.signal,
    calls: new Map(),
  };
  teardown.add({ stop: async () => stopped.abort() });
  return { engine, registry, models, register };
}
