import { persist } from '../activities/engine.ts';
import { createActivities } from '../activities/index.ts';
import { startNotifications } from '../services/notifications/index.ts';
import { startRetention } from '../services/retention.ts';
import { publish } from '../services/store/manifests.ts';
import { Counters } from '../services/telemetry/counters.ts';
import { startTracing } from '../services/telemetry/index.ts';
import { connectNatively, createPoller } from '../services/temporal/poller.ts';
import { startSweep } from '../services/temporal/sweep.ts';
import { watchAttributes } from './attributes.ts';
import type { Environment } from './config/environment.ts';
import type { Config } from './config/schema.ts';
import { tracingFrom } from './config/tracing.ts';
import { createEngine } from './engine.ts';
import { type Redeploy, redeployer } from './reload/deployments.ts';
import { openStores, waitFor } from './stores.ts';
import { type Running, Teardown } from './teardown.ts';

export interface RunningWorker extends Running {
  agents: string[];
  models: { name: string; api: string; model: string }[];
  /** Rejects if the worker dies. */
  done: Promise<void>;
  redeploy: Redeploy;
}

/** `definitions` are the agents and tools to serve beside the built-in ones. */
export function startWorker(env: Environment, config: Config, definitions: unknown[]): Promise<RunningWorker> {
  return Teardown.onFailure(async (teardown) => {
    const { db, log, temporal, workflows, relay } = teardown.add(await openStores(env, config));
    const { concurrency, sweepInterval } = config.engine;
    const draining = new AbortController();
    const parts = { env, db, log, teardown, draining: draining.signal, committed: () => relay.nudge() };
    const { engine, registry, models, register } = await createEngine(config, definitions, parts);
    const tracing = tracingFrom(env, config, temporal, engine.redact);
    teardown.add(await persist(engine, (db) => startTracing(db, log, tracing)));
    engine.counters = teardown.add(new Counters(db, log));

    const connection = await waitFor(
      'Temporal',
      log,
      () => true,
      () => connectNatively(temporal, log),
    );
    teardown.add({ stop: () => connection.close().catch((err) => log.debug({ err }, 'Temporal was still in use')) });
    await persist(engine, (db) => publish(db, registry.published));
    engine.indexed = teardown.add(await watchAttributes(workflows, log)).indexed;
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
    teardown.add(startRetention(db, workflows, log));
    teardown.add(startNotifications(db, log, config, env));

    const agents = registry.published.map(({ manifest }) => `${manifest.name}@${manifest.version}`);
    const inUse = Object.entries(models.specs).map(([name, { api, model }]) => ({ name, api, model }));
    return {
      agents,
      models: inUse,
      done,
      redeploy: redeployer(engine, registry, register),
      stop: () => teardown.stop(),
    };
  });
}
