import { type Engine, persist } from '../activities/engine.ts';
import { createActivities } from '../activities/index.ts';
import { declaredAgent } from '../agents/declared.ts';
import { startNotifications } from '../services/notifications/index.ts';
import { redactor, secretsIn } from '../services/secrets.ts';
import { publish } from '../services/store/manifests.ts';
import { connectNatively, createPoller } from '../services/temporal/poller.ts';
import { startSweep } from '../services/temporal/sweep.ts';
import { builtIns } from './built-ins.ts';
import type { Environment } from './config/environment.ts';
import type { Config } from './config/schema.ts';
import { Models } from './models.ts';
import { outsideTools } from './outside-tools.ts';
import { Registry } from './registry.ts';
import { openStores, waitFor } from './stores.ts';
import { type Running, Teardown } from './teardown.ts';

export interface RunningWorker extends Running {
  agents: string[];
  models: { name: string; api: string; model: string }[];
  /** Rejects if the worker dies. */
  done: Promise<void>;
}

/** `definitions` are the agents and tools to serve beside the built-in ones. */
export function startWorker(env: Environment, config: Config, definitions: unknown[]): Promise<RunningWorker> {
  return Teardown.onFailure(async (teardown) => {
    const { db, log, temporal, workflows } = teardown.add(await openStores(env, config));
    const [draining, stopped] = [new AbortController(), new AbortController()];
    const { cachedRuns, maxLocalSteps, patience, rolloutGrace, concurrency, sweepInterval } = config.engine;
    const models = new Models(config.models, env);
    const declared = Object.entries(config.agents).map(([name, { tools, ...rest }]) =>
      declaredAgent({ name, ...rest }, tools),
    );
    const registry = new Registry(
      builtIns(db, (query) => persist(engine, query)),
      [...definitions, ...declared],
      await outsideTools(config, { env, db, log, teardown }),
      models,
    );
    const engine: Engine = {
      db,
      log,
      deployment: registry,
      policy: config.policy,
      calendars: config.calendars,
      redact: redactor([...secretsIn(env), ...models.keys]),
      settings: { cachedRuns, maxLocalSteps, patienceMs: patience, rolloutGraceMs: rolloutGrace },
      draining: draining.signal,
      stopped: stopped.signal,
      calls: new Map(),
    };
    teardown.add({ stop: async () => stopped.abort() });

    const connection = await waitFor(
      'Temporal',
      log,
      () => true,
      () => connectNatively(temporal, log),
    );
    teardown.add({ stop: () => connection.close().catch((err) => log.debug({ err }, 'Temporal was still in use')) });
    await persist(engine, (db) => publish(db, registry.published));
    const poller = await createPoller(connection, temporal, createActivities(engine), concurrency);
    const done = poller.run().catch((error) => {
      if (!draining.signal.aborted) throw error;
      log.warn('stopped with calls in flight, which other workers take over');
    });
    teardown.add({
      async stop() {
        draining.abort();
        if (poller.getState() === 'RUNNING') poller.shutdown();
        await done.catch(() => {});
      },
    });
    teardown.add(startSweep(db, workflows, log, sweepInterval));
    teardown.add(startNotifications(db, log, config, env));

    const agents = registry.published.map(({ manifest }) => `${manifest.name}@${manifest.version}`);
    const inUse = Object.entries(models.specs).map(([name, { api, model }]) => ({ name, api, model }));
    return { agents, models: inUse, done, stop: () => teardown.stop() };
  });
}
