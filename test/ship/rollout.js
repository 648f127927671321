import { randomUUID } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createClient } from 'godwit/client';
import { expect, inject, onTestFinished } from 'vitest';
import { tempFolder } from '../local/stack.js';
import { createDatabase } from '../support/database.js';
import { gate, worldFor } from '../support/world.js';
import { fromChart, fromCompose, runContainer } from './containers.js';
import { renderChart, renderCompose } from './manifests.js';

const AGENTS = `import { defineAgent, z } from 'godwit';
  export const payer = defineAgent({ name: 'payer', version: '1', input: z.object({}), tools: ['reserve', 'pay'],
    async run(ctx): Promise<unknown[]> {
      return [await ctx.invoke('reserve', { step: 1 }), await ctx.invoke('pay', { step: 2 })];
    } });`;

// Both are unsafe, so a call that a restart cut off would block the mission.
const tool = (name) => ({ description: name, input: { type: 'object' }, http: { url: `\${BANK_URL}/${name}` } });
const CONFIG = {
  modules: ['./agents.ts'],
  tools: { reserve: tool('reserve'), pay: { ...tool('pay'), approval: { from: ['role:finance'], deadline: '1d' } } },
};

export async function deployChart({ databaseUrl, bankUrl }) {
  const objects = await renderChart({
    config: CONFIG,
    temporal: { address: inject('temporalAddress'), taskQueue: randomUUID() },
    api: { replicas: 1 },
    worker: { replicas: 1, env: { BANK_URL: { secretKeyRef: { name: 'bank', key: 'url' } } } },
    check: { enabled: true },
  });
  const secrets = { godwit: { DATABASE_URL: databaseUrl, GODWIT_ADMIN_KEY: randomUUID() }, bank: { url: bankUrl } };
  const names = ['Job/godwit-migrate', 'Job/godwit-check', 'Deployment/godwit-api', 'Deployment/godwit-worker'];
  const [migrate, check, api, worker] = names.map((name) => fromChart(objects, name, secrets));
  return { migrate, check, api, worker, imageFiles: { '/app/agents.ts': AGENTS } };
}

export async function deployCompose({ databaseUrl, bankUrl }) {
  const folder = tempFolder();
  mkdirSync(join(folder, 'agents'));
  writeFileSync(join(folder, 'agents/agents.ts'), AGENTS);
  writeFileSync(join(folder, 'agents/godwit.yaml'), JSON.stringify(CONFIG));
  writeFileSync(
    join(folder, '.env'),
    `GODWIT_PROJECT=./agents\nBANK_URL=${bankUrl}\nTEMPORAL_TASK_QUEUE=${randomUUID()}`,
  );
  const { services } = await renderCompose(folder);
  const { POSTGRES_USER: user, POSTGRES_PASSWORD: password } = services.postgres.environment;

  // The tests' own servers take the place of the two that the file starts.
  const [migrate, api, worker] = ['migrate', 'api', 'worker'].map((name) => {
    const container = fromCompose(services[name]);
    expect(container.env).toMatchObject({
      DATABASE_URL: `postgres://${user}@postgres:5432/${user}`,
      PGPASSWORD: password,
      TEMPORAL_ADDRESS: `temporal:${services.temporal.ports[0].target}`,
    });
    Object.assign(container.env, { DATABASE_URL: databaseUrl, TEMPORAL_ADDRESS: inject('temporalAddress') });
    return container;
  });
  expect(worker.replicas).toBe(2);
  return { migrate, api, worker };
}

/** Starts what `deploy` describes, and replaces every process while one mission waits and another is in a call. */
export async function rollOut(context, deploy, PATH) {
  const database = await createDatabase();
  onTestFinished(database.drop);
  const slowCall = gate();
  const bank = await worldFor(context, (call, count) =>
    count === 2 ? slowCall.opened.then(() => call.body) : call.body,
  );
  const { migrate, check, api, worker, imageFiles } = await deploy({ databaseUrl: database.url, bankUrl: bank.url });
  const run = (container) => runContainer(container, { PATH, imageFiles });
  async function start() {
    const [server, ...workers] = await Promise.all([api, ...Array(worker.replicas).fill(worker)].map(run));
    return { server, workers, client: createClient({ url: server.url, key: api.env.GODWIT_ADMIN_KEY }) };
  }

  expect(await (await run(migrate)).succeeded()).toContain('Applied');
  const old = await start();
  const submit = () => old.client.missions.submit({ agent: 'payer', input: {} });
  const waiting = await old.client.missions.get((await submit()).id, { wait: 60 });
  expect(waiting.status).toBe('waiting');
  const calling = await submit();
  await bank.called(2);

  if (check) expect(await (await run(check)).succeeded()).toContain('2 checked, 0 would break');
  const next = await start();
  await old.server.stop();
  const stopped = Promise.all(old.workers.map((each) => each.stop()));
  for (const each of old.workers) await expect.poll(each.probe, { timeout: 10_000 }).toContain(false);
  slowCall.open();
  await stopped;

  const { key } = await next.client.keys.create({ subject: 'sam', roles: ['finance'] });
  for (const { id } of [waiting, calling]) {
    const { waits } = await next.client.missions.get(id, { wait: 60 });
    await createClient({ url: next.server.url, key }).waits.decide(waits[0].id, { decision: 'approve' });
    expect((await next.client.missions.get(id, { wait: 60 })).result).toEqual([{ step: 1 }, { step: 2 }]);
  }
  expect(bank.calls.map(({ name }) => name)).toEqual(['reserve', 'reserve', 'pay', 'pay']);
  await Promise.all([next.server, ...next.workers].map((each) => each.stop()));
}
