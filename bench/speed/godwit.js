// The API and a worker in one process, as the peers have one. Missions are submitted and awaited over HTTP.
import { createClient } from 'godwit/client';
import { startApi } from '../../dist/runtime/api.js';
import { parseConfig } from '../../dist/runtime/config/load.js';
import { migrateDatabase } from '../../dist/runtime/stores.js';
import { startWorker } from '../../dist/runtime/worker.js';
import { agents } from './agents.js';
import { serveRounds } from './contender.js';

const env = { ...process.env, PORT: '0', GODWIT_ADMIN_KEY: crypto.randomUUID(), GODWIT_LOG_LEVEL: 'warn' };
const models = { default: { api: 'openai', model: 'scripted', baseUrl: env.MODEL_URL } };
const config = parseConfig({ models }, env);
await migrateDatabase(env);
await startWorker(env, config, agents);
const api = { url: (await startApi(env, config)).url, key: env.GODWIT_ADMIN_KEY };
const { missions } = createClient(api);

serveRounds(async ({ execution, ...input }) => {
  const { id } = await missions.submit({ agent: execution, input });
  return (await missions.get(id, { wait: 3600 })).result;
}, api);
