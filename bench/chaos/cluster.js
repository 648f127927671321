// Godwit as it is deployed: PostgreSQL, Temporal, the API and the workers, each a process, with the engine's defaults.

import { execFile } from 'node:child_process';
import { randomInt, randomUUID } from 'node:crypto';
import { appendFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { withPorts } from '../../dist/runtime/local/ports.js';
import { recordedProcess } from '../../dist/runtime/local/process-identity.js';
import { startTemporal } from '../../dist/runtime/local/temporal.js';
import { builtRelease } from '../../test/release/build.js';
import { RELEASES } from '../../test/release/releases.js';
import { skewedBy } from '../../test/support/clock.js';
import { cleanEnv, spawnServer } from '../../test/support/process.js';
import { startProxy } from '../../test/support/proxy.js';
import { releasedConfig, todaysConfig } from './config.js';
import { startApiLine, startDatabaseLine } from './lines.js';
import { Part } from './part.js';
import { Postgres } from './postgres.js';

/** Below the ports that the system hands out, so that nobody is given it while its server is down. */
const lastingPort = () => withPorts((pick) => pick(randomInt(10_000, 30_000)));

/** Announces each `commit` of a Godwit process, and each request that the API has `accepted`, on `moments`. */
export async function startCluster(teardown, { folder, build, upgrade, workers: count, outside, moments, signal }) {
  const env = { GODWIT_ADMIN_KEY: randomUUID(), WORLD_URL: outside.worldUrl };
  const crashes = [];
  const closing = (line) => teardown.add({ ...line, stop: line.close });

  const postgres = new Postgres(folder, [await lastingPort(), await lastingPort()], signal);
  await teardown.add(postgres).start();
  const temporalPort = await lastingPort();
  const temporal = new Part(async () => {
    const { stop } = await startTemporal({ dataDir: folder, port: temporalPort, say() {} });
    return { pid: recordedProcess(join(folder, 'temporal.pid')), stop };
  }, signal);
  await teardown.add(temporal).start();
  temporal.line = closing(await startProxy('127.0.0.1', temporalPort));
  env.TEMPORAL_ADDRESS = `127.0.0.1:${temporal.line.port}`;

  /** Writes its configuration, and applies its migrations. */
  async function install(name, dist, config) {
    const [main, GODWIT_CONFIG] = [join(dist, 'cli/main.js'), join(folder, `${name}.yaml`)];
    await writeFile(GODWIT_CONFIG, JSON.stringify(config));
    const own = cleanEnv({ GODWIT_CONFIG, DATABASE_URL: postgres.url });
    await promisify(execFile)(process.execPath, [main, 'migrate'], { env: own, signal });
    return { main, GODWIT_CONFIG };
  }
  const installToday = () => install('today', build, todaysConfig(outside));
  const installRelease = async () =>
    install('release', join(await builtRelease(RELEASES.at(-1).commit), 'dist'), releasedConfig(outside));
  const first = await (upgrade ? installRelease() : installToday());

  /** Its `line` leads to PostgreSQL. Its `installed` and its `skewMs` take effect when it next starts. */
  async function godwit(command, PORT) {
    const url = new URL(postgres.url);
    const line = closing(await startDatabaseLine(url.port, (drop) => moments.emit('commit', { part, drop })));
    const DATABASE_URL = Object.assign(url, { port: line.port }).href;
    const part = new Part(async () => {
      const { main, GODWIT_CONFIG } = part.installed ?? first;
      const own = { ...env, DATABASE_URL, PORT, GODWIT_CONFIG, ...(part.skewMs && skewedBy(part.skewMs)) };
      const server = await spawnServer(command, own, folder, main, signal);
      server.exited.then((code) => {
        appendFileSync(join(folder, `${command}.log`), server.stderr());
        if (part.pid) crashes.push({ command, code, pid: part.pid, at: Date.now() });
        part.forget();
      });
      return { pid: server.pid, stop: server.kill, exited: server.exited };
    }, signal);
    await teardown.add(part).start();
    return Object.assign(part, { line });
  }

  const port = await lastingPort();
  const front = closing(await startApiLine(port, (path, drop) => moments.emit('accepted', { path, drop })));
  const [api, ...workers] = await Promise.all([
    godwit('api', String(port)),
    ...Array.from({ length: count }, () => godwit('worker')),
  ]);

  /** One process at a time, with the API between the workers, so that each release meets the other's API. */
  async function rollOut(installed) {
    for (const part of workers.toSpliced(1, 0, api)) {
      while (!part.isUp) await sleep(100, undefined, { signal });
      await Object.assign(part, { installed }).redeploy();
    }
  }
  return {
    postgres,
    temporal,
    api,
    workers,
    crashes,
    env,
    installToday,
    rollOut,
    url: `http://127.0.0.1:${front.port}`,
  };
}
