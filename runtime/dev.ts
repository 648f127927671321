import { generateKey } from '../services/store/auth/keys.ts';
import { generateToken } from '../services/store/auth/sessions.ts';
import { startApi } from './api.ts';
import { registerAttributes } from './attributes.ts';
import {
  adminKey,
  dataDir,
  downloadsModels,
  type Environment,
  listenAddress,
  logFrom,
  temporalSettings,
} from './config/environment.ts';
import { loadConfig } from './config/load.ts';
import { readDevState, updateDevState } from './dev-state.ts';
import { lockDataFolder } from './local/data-folder.ts';
import { startPostgres } from './local/postgres.ts';
import { startTemporal } from './local/temporal.ts';
import { withBuiltInModels } from './meaning/index.ts';
import { loadModules } from './modules.ts';
import { Reloader } from './reload/index.ts';
import { reloadableHost, reloadableModules } from './reload/reloadables.ts';
import { Sources } from './reload/sources.ts';
import { type SampleOffice, startSampleOffice, withSample } from './sample.ts';
import { migrateDatabase } from './stores.ts';
import { Teardown } from './teardown.ts';
import { type RunningWorker, startWorker } from './worker.ts';

export interface RunningDev extends RunningWorker {
  url: string;
  key: string;
  /** A link that signs in to the portal as the admin. Valid while this process runs. */
  signInUrl: string;
  temporalUi: string;
  dataDir: string;
  /** Whether modules or hosts are configured, and so are reloaded when their files change. */
  reloads: boolean;
  /** The address of the sample company's back office, if its example agents are served. */
  sampleOffice?: string;
}

/** Runs the API and a worker in one process. Starts PostgreSQL and Temporal too, unless the environment names them. */
export async function startDev(given: Environment, say: (text: string) => void): Promise<RunningDev> {
  // Load the configuration first, to report its mistakes before any server starts.
  const config = loadConfig(given);
  const startedAt = Date.now();
  const sources = config.modules.length > 0 ? new Sources(config.modules) : undefined;
  const definitions = await loadModules(given, config);
  const givenKey = adminKey(given);
  const { port } = listenAddress(given);

  return Teardown.onFailure(async (teardown) => {
    const local = { dataDir: dataDir(given), say };
    teardown.add({ stop: (await lockDataFolder(local.dataDir)).release });
    const key = givenKey ?? readDevState(given).key ?? generateKey();
    const env: Environment = { ...given, GODWIT_ADMIN_KEY: key };
    env.GODWIT_PUBLIC_URL ||= readDevState(given).url ?? `http://127.0.0.1:${port}`;

    let office: SampleOffice | undefined;
    await allDone([
      async () => {
        const own = env.DATABASE_URL ? undefined : teardown.add(await startPostgres(local));
        env.DATABASE_URL ||= own?.url;
        // PGlite serves one transaction at a time, so the other connections are silent for as long as that takes.
        if (own?.engine === 'pglite') env.GODWIT_DATABASE_TIMEOUT ||= '10m';
        updateDevState(env, { databaseUrl: given.DATABASE_URL ? undefined : env.DATABASE_URL });
        // In development, fail immediately if the database is down instead of waiting for it.
        await migrateDatabase({ GODWIT_START_TIMEOUT: '0s', ...env });
      },
      async () => {
        if (env.TEMPORAL_ADDRESS) return void (await registerAttributes(env));
        const { address, uiUrl } = teardown.add(await startTemporal(local));
        updateDevState(env, { temporalAddress: address });
        // Drop the TEMPORAL_* variables, such as a key: they are meant for another server.
        for (const name of Object.keys(env)) if (name.startsWith('TEMPORAL_')) delete env[name];
        Object.assign(env, { TEMPORAL_ADDRESS: address, TEMPORAL_UI_URL: uiUrl });
      },
      async () => {
        const fetching = { ...env, GODWIT_DOWNLOAD_MODELS: given.GODWIT_DOWNLOAD_MODELS || '1' };
        downloadsModels(fetching);
        env.GODWIT_DOWNLOAD_MODELS = '0';
        config.documents = await withBuiltInModels(fetching, config.documents, say).catch((error) => {
          say(`${error.message}\nGoing on without them. The next start tries again.`);
          return config.documents;
        });
      },
      async () => {
        office = await startSampleOffice(env, config, local.dataDir);
        if (office) teardown.add(office);
      },
    ]);

    const sample = await withSample(env, config, office?.url);
    const worker = teardown.add(await startWorker(env, sample.config, [...definitions, ...sample.definitions], say));
    const ticket = generateToken();
    // Give the API only a configured URL, not the last run's, whose port may differ.
    const apiEnv = { ...env, GODWIT_PUBLIC_URL: given.GODWIT_PUBLIC_URL };
    const { url } = teardown.add(
      await startApi(apiEnv, sample.config, { anyPort: !env.PORT, dev: { ticket, sampleOffice: office?.url } }),
    );
    env.GODWIT_PUBLIC_URL = given.GODWIT_PUBLIC_URL || url;
    const reloadables = [
      ...(sources ? [reloadableModules(config, sources, worker.redeploy)] : []),
      ...worker.hosts.filter(({ name }) => !config.hosts[name]?.url).map(reloadableHost),
    ];
    for (const code of reloadables) teardown.add(new Reloader(code, startedAt).start(say, logFrom(env)));
    updateDevState(env, { url, key });
    const temporalUi = temporalSettings(env, config).uiUrl;
    return {
      ...worker,
      url,
      key,
      signInUrl: `${env.GODWIT_PUBLIC_URL.replace(/\/+$/, '')}/portal/sign-in#ticket=${ticket}`,
      temporalUi,
      dataDir: local.dataDir,
      reloads: reloadables.length > 0,
      sampleOffice: office?.url,
      stop: () => teardown.stop(),
    };
  });
}

/** Like `Promise.all`, but rejects only after every task has settled, so that teardown misses nothing. */
async function allDone(tasks: (() => Promise<void>)[]): Promise<void> {
  for (const outcome of await Promise.allSettled(tasks.map((task) => task()))) {
    if (outcome.status === 'rejected') throw outcome.reason;
  }
}
