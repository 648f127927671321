import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { startPostgres } from '../../dist/runtime/local/postgres.js';
import { startTemporal } from '../../dist/runtime/local/temporal.js';
import { migrateDatabase } from '../../dist/runtime/stores.js';

const here = (path) => fileURLToPath(new URL(path, import.meta.url));

/** Starts a throwaway PostgreSQL and Temporal, and returns the environment that points Godwit at them. */
export async function startStores(teardown, say) {
  const dataDir = await mkdtemp(join(tmpdir(), 'godwit-demo-'));
  teardown.add({ stop: () => rm(dataDir, { recursive: true, force: true }) });
  const env = {
    DATABASE_URL: teardown.add(await startPostgres({ dataDir, port: 0, say })).url,
    TEMPORAL_ADDRESS: teardown.add(await startTemporal({ dataDir, port: 0, say })).address,
    GODWIT_CONFIG: here('godwit.yaml'),
    GODWIT_ADMIN_KEY: randomUUID(),
    GODWIT_LOG_LEVEL: 'error',
    PORT: '0',
  };
  await migrateDatabase(env);
  return env;
}

/** Runs `godwit api` or `godwit worker` as a process, and resolves with what it prints once it is ready. */
export async function startProcess(teardown, command, env) {
  const child = spawn(process.execPath, [here('../../dist/cli/main.js'), command, '--json'], {
    env,
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const exited = once(child, 'exit');
  const kill = async () => {
    child.kill('SIGKILL');
    await exited;
  };
  teardown.add({ stop: kill });
  const [ready] = await Promise.race([
    once(child.stdout, 'data'),
    exited.then(() => Promise.reject(new Error(`godwit ${command} could not start.`))),
  ]);
  return { ...JSON.parse(ready), pid: child.pid, kill };
}
