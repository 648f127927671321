import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startModelServer } from 'godwit/testing';
import { expect, test } from 'vitest';
import { read } from '../docs/support.js';
import { tempFolder } from '../local/stack.js';
import { calling } from '../support/model.js';
import { runCli, spawnServer } from '../support/process.js';
import { worldFor } from '../support/world.js';

test("the manual's YAML, a model's name and a key are enough for an agent that refunds once approved", async (context) => {
  const payments = await worldFor(context);
  const model = await startModelServer([calling('refund', { order: 'A-1', amount: 40 }), 'Refunded 40.']);
  context.onTestFinished(model.close);
  const folder = tempFolder();
  const [, yaml] = /```yaml\n(.*?)```/s.exec(read('docs/agents/turns.md'));
  writeFileSync(join(folder, 'godwit.yaml'), yaml.replace('https://payments.example', payments.url));

  const env = { GODWIT_MODEL: 'gpt-5.6-terra', OPENAI_API_KEY: 'test-key', OPENAI_BASE_URL: model.settings().baseUrl };
  const dev = await spawnServer('dev', { ...env, GODWIT_SAMPLE: '0', PORT: '0' }, folder);
  context.onTestFinished(dev.stop);
  expect(dev.models).toEqual([{ name: 'default', api: 'openai-responses', model: 'gpt-5.6-terra' }]);

  const godwit = async (args, env) => JSON.parse((await runCli([...args, '--json'], env, folder)).stdout);
  const { id, waits } = await godwit(['run', 'support', 'Order A-1 arrived broken. It cost 40.']);
  expect(payments.calls).toEqual([]);
  const { key } = await godwit(['keys', 'create', 'fay', '--role', 'finance']);
  await godwit(['waits', 'approve', waits[0].id], { GODWIT_KEY: key });

  expect((await godwit(['missions', 'follow', id])).result).toEqual({ answer: 'Refunded 40.' });
  expect(payments.calls).toMatchObject([{ name: 'refunds', body: { order: 'A-1', amount: 40 } }]);
  expect(model.requests[0].headers.authorization).toBe('Bearer test-key');
});
