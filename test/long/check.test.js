import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { startModelServer } from 'godwit/testing';
import { expect, onTestFinished, test } from 'vitest';
import { tempFolder } from '../local/stack.js';
import { runCli, spawnServer } from '../support/process.js';
import { stackFor } from '../support/stack.js';
import { worldFor } from '../support/world.js';

const source = ({ version = '1', amount = 5, after = '' } = {}) => `
  import { defineAgent, z } from 'godwit';
  export const payer = defineAgent({
    name: 'payer', version: '${version}', input: z.any(), tools: ['pay'],
    async run(ctx) {
      await ctx.invoke('pay', { amount: ${amount} });
      const asked = ctx.await({ kind: 'approval', label: 'go', from: 'role:finance' });
      ${after}
      await asked;
      return ctx.invoke('pay', { amount: 0 });
    },
  });`;

test('check names the missions that a deploy would break and why, and writes and calls nothing', async (context) => {
  const world = await worldFor(context);
  const model = await startModelServer(() => ({ calls: [{ name: 'refund', input: {} }] }));
  onTestFinished(model.close);
  const tool = { description: 'Pays.', effect: 'idempotent', http: { url: world.url } };
  const config = {
    modules: ['./agents.ts'],
    models: { default: model.settings() },
    tools: { pay: tool, refund: { ...tool, approval: { from: 'role:finance' } } },
    agents: { support: { instructions: 'Help.', tools: ['refund'] } },
  };
  const stack = await stackFor(context, { config, worker: false });
  await writeFile(join(stack.folder, 'agents.ts'), source());
  const worker = await stack.spawn('worker');
  const [waiting, paused, support, cancelled] = [
    await stack.run('payer'),
    await stack.run('payer'),
    await stack.run('support', { goal: 'Refund it.' }),
    await stack.run('payer'),
  ];
  await stack.client.missions.pause(paused.id);
  await stack.ended(await stack.client.missions.cancel(cancelled.id));
  await worker.stop();
  await stack.api.stop();

  const name = new URL(stack.env.DATABASE_URL).pathname.slice(1);
  await stack.sql(`alter database ${name} set default_transaction_read_only = on`);
  const calls = [world.calls.length, model.requests.length];
  let count = 0;
  async function check(code, changes = {}, ...flags) {
    const [module, file] = ['ts', 'yaml'].map((ending) => join(stack.folder, `next-${count}.${ending}`));
    count++;
    await writeFile(module, source(code));
    await writeFile(file, JSON.stringify({ ...config, modules: [module], ...changes }));
    return runCli(['check', ...flags], { DATABASE_URL: stack.env.DATABASE_URL, GODWIT_CONFIG: file });
  }
  async function broken(code, changes) {
    const { code: exit, stdout } = await check(code, changes, '--json');
    expect([exit, JSON.parse(stdout)]).toMatchObject([1, { ok: false, checked: 3 }]);
    return JSON.parse(stdout).broken;
  }
  const each = (missions, ...breakages) => missions.map(({ id }) => ({ missionId: id, breakages }));

  const [same, renamed, edited, throwing, bare] = await Promise.all([
    check(),
    check({ version: '2' }),
    broken({ amount: 6 }),
    broken({ after: 'ctx.nothing();' }),
    broken({}, { models: {}, agents: {}, tools: { pay: tool } }),
  ]);
  expect(same).toEqual({ code: 0, stdout: 'Open missions: 3 checked, 0 would break.\n', stderr: '' });
  expect(renamed.code).toBe(1);
  expect(renamed.stdout).toContain(`${paused.id}  payer, version 1, paused\n  version_missing: Version 1 of payer`);
  expect(edited).toMatchObject(each([waiting, paused], { cause: 'divergence', step: '0:pay:1' }));
  expect(throwing).toMatchObject(each([waiting], { cause: 'would_fail', reason: expect.stringContaining('nothing') }));
  expect(bare).toMatchObject([
    ...each([waiting, paused], { cause: 'model_missing' }),
    ...each(
      [support],
      { cause: 'tool_missing', reason: expect.stringContaining('refund') },
      { cause: 'model_missing' },
    ),
  ]);
  expect([world.calls.length, model.requests.length]).toEqual(calls);
});

test('check finds the database of a data folder, whether dev is running or not', async () => {
  const folder = tempFolder();
  const check = () => runCli(['check'], {}, folder);
  expect(await check()).toMatchObject({ code: 1, stderr: expect.stringContaining('DATABASE_URL is not set') });

  const asker = (label) => `import { defineAgent, z } from 'godwit';
    export const asker = defineAgent({
      name: 'asker', version: '1', input: z.any(),
      run: (ctx) => ctx.await({ kind: 'approval', label: '${label}', from: 'role:finance' }),
    });`;
  await writeFile(join(folder, 'godwit.yaml'), 'modules: [./agents.ts]\nengine: { patience: 2s }');
  await writeFile(join(folder, 'agents.ts'), asker('go'));
  const dev = await spawnServer('dev', { PORT: '0', GODWIT_SAMPLE: '0' }, folder);
  try {
    await runCli(['run', 'asker', '{}'], {}, folder);
    expect(await check()).toMatchObject({ code: 0, stdout: 'Open missions: 1 checked, 0 would break.\n' });
  } finally {
    await dev.stop();
  }
  await writeFile(join(folder, 'agents.ts'), asker('stop'));
  expect(await check()).toMatchObject({ code: 1, stdout: expect.stringMatching(/divergence: .* step 0:go:1/) });
});
