import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { createClient } from 'godwit/client';
import { startModelServer } from 'godwit/testing';
import { withPorts } from '../../dist/runtime/local/ports.js';
import { startPostgres } from '../../dist/runtime/local/postgres.js';
import { recordedProcess } from '../../dist/runtime/local/process-identity.js';
import { startTemporal } from '../../dist/runtime/local/temporal.js';
import { migrateDatabase } from '../../dist/runtime/stores.js';
import { spawnServer } from '../../test/support/process.js';
import { query } from '../../test/support/query.js';

export async function makeFolder(teardown) {
  const folder = await mkdtemp(join(tmpdir(), 'godwit-bench-'));
  teardown.add({ stop: () => rm(folder, { recursive: true, force: true }) });
  return folder;
}

/** A new PostgreSQL, Temporal and model. By default the model streams 2 KB at once. */
export async function startServers(teardown, script = () => 'word '.repeat(410).slice(0, 2048)) {
  const local = { dataDir: await makeFolder(teardown), port: 0, say() {} };
  const postgres = teardown.add(await startPostgres({ ...local, engine: 'postgres' }));
  const metricsPort = await withPorts((pick) => pick(0));
  const temporal = teardown.add(await startTemporal({ ...local, args: [`--metrics-port=${metricsPort}`] }));
  const model = await startModelServer(script);
  teardown.add({ stop: model.close });
  const pidOf = (name) => recordedProcess(join(local.dataDir, `${name}.pid`));

  return {
    pids: { postgres: pidOf('postgres'), temporal: pidOf('temporal') },
    /** With a database of its own. */
    async environmentFor(name) {
      await query(postgres.url, `create database "${name}"`);
      const DATABASE_URL = Object.assign(new URL(postgres.url), { pathname: name }).href;
      return { DATABASE_URL, TEMPORAL_ADDRESS: temporal.address, MODEL_URL: model.settings().baseUrl };
    },
    /** The server's own count of what Temporal Cloud bills. */
    async actions() {
      const metrics = await (await fetch(`http://127.0.0.1:${metricsPort}/metrics`)).text();
      const lines = metrics.match(/^action\{.*namespace="default".*/gm) ?? [];
      return lines.reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
    },
  };
}

/** Godwit as it is deployed: the API and each worker in a process of its own, with the default settings. */
export async function deploy(teardown, config = {}, script = undefined) {
  const key = crypto.randomUUID();
  const { environmentFor, actions } = await startServers(teardown, script);
  const env = { ...(await environmentFor('godwit')), PORT: '0', GODWIT_ADMIN_KEY: key };
  const folder = await makeFolder(teardown);
  const modules = [fileURLToPath(new URL('./agents.js', import.meta.url))];
  const models = { default: { api: 'openai', model: 'scripted', baseUrl: env.MODEL_URL } };
  await writeFile(join(folder, 'godwit.yaml'), JSON.stringify({ modules, models, ...config }));
  await migrateDatabase(env);

  const spawn = async (command) => teardown.add(await spawnServer(command, env, folder));
  const [api, worker] = await Promise.all([spawn('api'), spawn('worker')]);
  const { url } = api;
  const { missions, keys } = createClient({ url, key });
  const keyFor = async (subject, roles) => (await keys.create({ subject, roles })).key;
  const clientFor = async (subject, roles) => createClient({ url, key: await keyFor(subject, roles) });
  const approver = await clientFor('approver', ['finance']);

  /** The mission, once it has stopped as expected. */
  async function settled({ id }, status = 'completed') {
    const mission = await missions.get(id, { wait: 3600 });
    if (mission.status !== status) throw new Error(`A mission is ${mission.status}, and should be ${status}.`);
    return mission;
  }
  const submit = (agent, input) => missions.submit({ agent, input });
  const run = async (agent, input, status) => settled(await submit(agent, input), status);
  return {
    env,
    url,
    api,
    worker,
    actions,
    missions,
    approver,
    keyFor,
    clientFor,
    spawn,
    submit,
    settled,
    run,
    sql: (...args) => query(env.DATABASE_URL, ...args),
  };
}
