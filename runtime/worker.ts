import { setFlagsFromString } from 'node:v8';
import { withDbRetry } from '../activities/engine.ts';
import { createActivities } from '../activities/index.ts';
import { Slots } from '../activities/temporal/tenant-slots.ts';
import { specsOf } from '../domain/schedules/settings.ts';
import { startBatches } from '../services/batches/worker.ts';
import { openChannels } from '../services/chat/channel.ts';
import { startIndexer } from '../services/docsvc/indexer.ts';
import type { Host } from '../services/hosts/host.ts';
import { providedRoles } from '../services/identity/roles.ts';
import { startNotifications } from '../services/notifications/index.ts';
import { startRetention } from '../services/retention/worker.ts';
import { foreseenFailure } from '../services/schedules/tick.ts';
import { startSchedules } from '../services/schedules/worker.ts';
import { TextWriter } from '../services/store/ledger/text-writer.ts';
import { Counters } from '../services/telemetry/counters.ts';
import { startTracing } from '../services/telemetry/index.ts';
import { isTransportError, openPoller } from '../services/temporal/poller.ts';
import { Pulse } from '../services/temporal/pulse.ts';
import { startSweep } from '../services/temporal/sweep.ts';
import { startTakeover } from '../services/temporal/takeover.ts';
import { TIMED_OUT, withTimeout } from '../services/timeout.ts';
import { startAbsence } from '../services/waits/departures.ts';
import { watchAttributes } from './attributes.ts';
import { concurrency, drainMs, type Environment, probeAddress, publicUrl } from './config/environment.ts';
import type { Config } from './config/schema.ts';
import { tracingFrom } from './config/tracing.ts';
import { createEngine, startHosts } from './engine.ts';
import { startLimits } from './limits.ts';
import { openMeaning } from './meaning/index.ts';
import { startPresence } from './presence.ts';
import { startProbes, type Vitals } from './probes.ts';
import { type DefinitionsBySource, type Redeploy, redeployer } from './reload/deployments.ts';
import { watchRemotes } from './remote-agents.ts';
import { TEMPORAL, waitFor } from './start-up.ts';
import { openStores } from './stores.ts';
import { type Running, Teardown } from './teardown.ts';

export interface RunningWorker extends Running {
  agents: string[];
  models: { name: string; api: string; model: string }[];
  /** The port of its probes and metrics, if it has one. */
  port?: number;
  /** Rejects if the worker dies. */
  done: Promise<void>;
  redeploy: Redeploy;
  hosts: Host[];
}

/** Temporal may go away again between its first answer and the poller's start. */
const POLLING = { ...TEMPORAL, stateOf: (error: unknown) => (isTransportError(error) ? 'out of reach' : undefined) };

/** `definitions` are the agents and tools to serve beside the built-in ones. `print` takes what hosts print. */
export function startWorker(
  env: Environment,
  config: Config,
  definitions: unknown[],
  print?: (line: string) => void,
): Promise<RunningWorker> {
  // By default, on a large machine, V8 lets garbage reach three times the live heap before it collects.
  setFlagsFromString('--heap-growing-percent=40');
  return Teardown.onFailure(async (teardown) => {
    const [address, limits] = [probeAddress(env), { concurrency: concurrency(env, config), drainMs: drainMs(env) }];
    const vitals: Vitals = { phase: 'starting', slots: limits.concurrency, activities: () => 0, dependencies: {} };
    const probes = address && teardown.add(await startProbes(address, vitals));
    const { db, health, log, temporal, workflows, relay } = teardown.add(await openStores(env, config));
    const draining = new AbortController();
    const meaning = teardown.add(await openMeaning(env, config.documents, (text) => log.info(text)));
    const parts = { env, db, log, meaning, teardown, draining: draining.signal, committed: () => relay.nudge() };
    const hosts = await startHosts(config, { ...parts, print });
    const sources: DefinitionsBySource = new Map([[undefined, definitions], ...(hosts?.definitions ?? [])]);
    const { engine, registry, models, register } = await createEngine(config, [...sources.values()].flat(), parts);
    hosts?.attach(engine);
    models.assertKeyed();
    if (config.caps.length > 0) models.assertPriced();
    engine.health = health;
    const tracing = tracingFrom(env, config, temporal, engine.redact);
    teardown.add(await withDbRetry(engine, (db) => startTracing(db, log, tracing)));
    engine.counters = teardown.add(new Counters(db, log));

    await waitFor(TEMPORAL, { env, log }, () => workflows.ping());
    const schedules = specsOf(config.schedules, config.calendars);
    const presence = teardown.add(startPresence(engine, schedules));
    await presence.publish(registry.published);
    for (const spec of schedules) {
      const cause = await withDbRetry(engine, (db) => foreseenFailure(db, spec));
      if (cause) log.warn({ schedule: spec.name, cause }, 'a schedule will not be able to start its mission');
    }
    engine.slots = teardown.add(new Slots(limits.concurrency, db, log));
    await startLimits(engine, config, teardown);
    engine.indexed = teardown.add(await watchAttributes(workflows, log)).indexed;
    const chats = await openChannels(config.channels, log);
    const redeploy = redeployer(engine, presence, { registry, sources }, register);
    if (hosts) teardown.add(hosts.supervise(engine, redeploy));
    const { heartbeatTimeout } = config.engine;
    const pulse = teardown.add(new Pulse(db, log, heartbeatTimeout));
    engine.pulse = pulse;
    engine.texts = teardown.add(new TextWriter(db, log));
    const activities = createActivities(engine);
    const { poller, disconnect } = await waitFor(POLLING, { env, log }, () =>
      openPoller(temporal, activities, { ...limits, identity: pulse.id }, log),
    );
    teardown.add({ stop: disconnect });
    const remotes = await watchRemotes(config, env, engine);
    const done = poller.run();
    const loops = [
      presence,
      ...remotes,
      startSweep(db, workflows, log, config.engine.sweepInterval, () => engine.deployment.limits),
      startTakeover(db, workflows, log, heartbeatTimeout),
      startSchedules(db, workflows.schedules, log, schedules.length > 0),
      startRetention(db, workflows, log),
      startAbsence(db, log, providedRoles(config.auth.oidc)),
      startBatches({ db, log, counters: engine.counters, committed: parts.committed }),
      ...(meaning.embedder ? [startIndexer(db, log, meaning.embedder)] : []),
      startNotifications(db, log, { ...config, chats }, env, () => publicUrl(env)),
    ];
    teardown.add({
      // Stop everything concurrently, so that the calls in flight get the whole drain time.
      async stop() {
        vitals.phase = 'draining';
        draining.abort();
        if (poller.getState() === 'RUNNING') poller.shutdown();
        // Use our own timeout: the SDK's would still wait for each activity to return.
        const polled = withTimeout(limits.drainMs, done).catch(() => {});
        const [drained] = await Promise.all([polled, ...loops.map((loop) => loop.stop())]);
        if (drained === TIMED_OUT) log.warn('stopped with calls in flight, which other workers take over');
      },
    });
    vitals.phase = 'running';
    vitals.hosts = hosts && (() => hosts.samples());
    vitals.activities = () => poller.getStatus().numInFlightActivities;
    vitals.dependencies = { postgresql: () => health.assertWritable(), temporal: () => workflows.ping() };

    const agents = registry.published.map(({ manifest }) => `${manifest.name}@${manifest.version}`);
    const inUse = Object.entries(models.specs).map(([name, { api, model }]) => ({ name, api, model }));
    return {
      agents,
      models: inUse,
      port: probes?.port,
      done,
      redeploy,
      hosts: hosts?.all ?? [],
      stop: () => teardown.stop(),
    };
  });
}
