// Godwit as it is deployed: PostgreSQL, Temporal, the API and the workers, each a process, with the engine's defaults.
import { randomInt, randomUUID } from 'node:crypto';
import { appendFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { withPorts } from '../../dist/runtime/local/ports.js';
import { startPostgres } from '../../dist/runtime/local/postgres.js';
import { recordedProcess } from '../../dist/runtime/local/process-identity.js';
import { startTemporal } from '../../dist/runtime/local/temporal.js';
import { migrateDatabase } from '../../dist/runtime/stores.js';
import { spawnServer } from '../../test/support/process.js';
import { startApiLine, startDatabaseLine } from './lines.js';
import { Part } from './part.js';
import { REPLY_TOKENS, RETRY } from './plans.js';

/** Below the ports that the system hands out, so that nobody is given it while its server is down. */
const lastingPort = () => withPorts((pick) => pick(randomInt(10_000, 30_000)));

/** Announces each `commit` of a Godwit process, and each request that the API has `accepted`, on `moments`. */
export async function startCluster(teardown, { folder, build, workers: count, outside, moments, signal }) {
  const env = { GODWIT_ADMIN_KEY: randomUUID(), WORLD_URL: outside.worldUrl };
  const crashes = [];
  const closing = (line) => teardown.add({ ...line, stop: line.close });

  async function store(name, start, remember) {
    const port = await lastingPort();
    const part = new Part(async () => {
      const server = await start({ dataDir: folder, port, engine: 'postgres', say() {} });
      remember(server);
      return { pid: recordedProcess(join(folder, `${name}.pid`)), stop: server.stop };
    }, signal);
    await teardown.add(part).start();
    return part;
  }

  async function godwit(command, PORT) {
    const url = new URL(env.DATABASE_URL);
    const line = closing(await startDatabaseLine(url.port, (drop) => moments.emit('commit', { part, drop })));
    const DATABASE_URL = Object.assign(url, { port: line.port }).href;
    const part = new Part(async () => {
      const main = join(build, 'cli/main.js');
      const server = await spawnServer(command, { ...env, DATABASE_URL, PORT }, folder, main, signal);
      server.exited.then((code) => {
        appendFileSync(join(folder, `${command}.log`), server.stderr());
        if (part.pid) crashes.push({ command, code, pid: part.pid, at: Date.now() });
        part.forget();
      });
      return { pid: server.pid, stop: server.kill };
    }, signal);
    await teardown.add(part).start();
    return part;
  }

  const postgres = await store('postgres', startPostgres, ({ url }) => (env.DATABASE_URL = url));
  const temporal = await store('temporal', startTemporal, ({ address }) => (env.TEMPORAL_ADDRESS = address));
  await writeFile(join(folder, 'godwit.yaml'), JSON.stringify(configFor(outside)));
  await migrateDatabase(env);

  const port = await lastingPort();
  const front = closing(await startApiLine(port, (path, drop) => moments.emit('accepted', { path, drop })));
  const [api, ...workers] = await Promise.all([
    godwit('api', String(port)),
    ...Array.from({ length: count }, () => godwit('worker')),
  ]);
  return { postgres, temporal, api, workers, crashes, env, url: `http://127.0.0.1:${front.port}` };
}

function configFor({ model }) {
  return {
    modules: [fileURLToPath(new URL('./agents.js', import.meta.url))],
    models: { default: { ...model, maxOutputTokens: REPLY_TOKENS, retry: RETRY } },
  };
}
