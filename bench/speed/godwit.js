// The API and a worker in one process, as the peers have one. Missions are submitted and awaited over HTTP.
import { defineAgent, defineTool, z } from 'godwit';
import { createClient } from 'godwit/client';
import { startApi } from '../../dist/runtime/api.js';
import { parseConfig } from '../../dist/runtime/config/load.js';
import { migrateDatabase } from '../../dist/runtime/stores.js';
import { startWorker } from '../../dist/runtime/worker.js';
import { PROMPT, serveRounds, work } from './contender.js';

const tools = ['idempotent', 'unsafe'].map((effect) =>
  defineTool({
    name: effect,
    effect,
    description: 'Works.',
    input: z.object({ step: z.number() }),
    run: () => work(effect),
  }),
);

const agents = ['stepwise', 'blackbox'].map((execution) =>
  defineAgent({
    ...{ name: execution, version: '1', execution, tools },
    budget: { toolCalls: 1e6, modelCalls: 1e6, inputTokens: 1e9, outputTokens: 1e9 },
    input: z.object({ kind: z.string(), steps: z.number() }),
    async run(ctx, { kind, steps }) {
      const ask = async (step) => (await ctx.turn({ prompt: PROMPT, conversation: `c${step}` })).text;
      let chars = 0;
      for (let step = 0; step < steps; step++) {
        chars += (await (kind === 'model' ? ask(step) : ctx.invoke(kind, { step }))).length;
      }
      return chars;
    },
  }),
);

const env = { ...process.env, PORT: '0', GODWIT_ADMIN_KEY: crypto.randomUUID(), GODWIT_LOG_LEVEL: 'warn' };
const config = parseConfig({ models: { default: { api: 'openai', model: 'scripted', baseUrl: env.MODEL_URL } } }, env);
await migrateDatabase(env);
await startWorker(env, config, agents);
const { missions } = createClient({ url: (await startApi(env, config)).url, key: env.GODWIT_ADMIN_KEY });

serveRounds(async ({ execution, ...input }) => {
  const { id } = await missions.submit({ agent: execution, input });
  return (await missions.get(id, { wait: 3600 })).result;
});
