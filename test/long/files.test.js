import { mkdir, readdir, readFile, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { runAgent, testFile } from 'godwit/testing';
import { expect, test, vi } from 'vitest';
import { samplesIn } from '../docs/support.js';
import { collector, desk, payer } from '../files/agents.ts';
import { stackFor } from '../support/stack.js';

test("the manual's agent is given a file and saves its report from the command line", async (context) => {
  const stack = await stackFor(context, { config: { modules: ['./counter.ts'] }, worker: false });
  const at = (...path) => join(stack.folder, ...path);
  await writeFile(at('counter.ts'), samplesIn('docs/agents/files.md').find(({ language }) => language === 'ts').code);
  await writeFile(at('orders.csv'), 'id\nA-1\nA-2\n');
  await mkdir(at('out'));
  await symlink(at('outside.txt'), at('out', 'report.txt'));
  await stack.spawn('worker');

  const run = (...more) => stack.cli('run', 'counter', '--file', 'orders.csv', ...more);
  const waiting = await run();
  const [, id] = /orders\.csv \(11 bytes\): godwit files get (\S+)/.exec(waiting.stdout);
  expect([waiting.code, (await stack.cli('files', 'get', id, '--stdout')).stdout]).toEqual([3, 'id\nA-1\nA-2\n']);

  const fay = await stack.as('fay', ['finance']);
  const [wait] = (await fay.waits.list()).items;
  await fay.waits.decide(wait.id, { decision: 'approve' });
  await stack.ended({ id: wait.missionId });
  expect((await stack.cli('files', 'list', wait.missionId)).stdout).toMatch(
    /8 +text\/plain +report\.txt\n.* text\/csv +orders\.csv/,
  );

  const saving = run('--save', 'out', '--follow');
  const next = await vi.waitUntil(async () => (await fay.waits.list({ status: 'open' })).items[0], { timeout: 60_000 });
  await fay.waits.decide(next.id, { decision: 'approve' });
  expect(await saving).toMatchObject({ code: 0, stderr: expect.stringContaining('Saved out/report (2).txt') });
  expect(await readFile(at('out', 'report (2).txt'), 'utf8')).toBe('3 lines\n');

  const { $file } = JSON.parse((await stack.cli('files', 'put', 'orders.csv', '--name', '../outside.txt')).stdout);
  expect((await stack.cli('files', 'get', $file, '--save', 'out')).stdout).toBe('out/__outside.txt\n');
  expect(await readdir(stack.folder)).not.toContain('outside.txt');
});

test('a test gives files in every way, and reads them as each person may', async () => {
  const [invoice, contract, other] = ['Invoice', 'Contract', 'Other'].map((content) =>
    testFile({ name: `${content}.pdf`, type: 'application/pdf', content }),
  );
  // Two tests at once, which share the files.
  const [paying] = await Promise.all([1, 2].map(() => runAgent(payer, { invoice, contract }, { people: { fay: {} } })));
  expect(String(await paying.readFile(invoice, { as: 'fay' }))).toBe('Invoice');
  await expect(paying.readFile(contract, { as: 'fay' })).rejects.toThrow('There is no file');
  expect((await paying.approve({ input: { invoice: other } })).result).toBe('Other');

  const collecting = await runAgent(collector, {});
  await collecting.answer(invoice);
  await collecting.sendEvent('signed', contract);
  expect((await collecting.callBack({ result: other })).result).toEqual([invoice, contract, other]);
  expect(String(await collecting.readFile(other))).toBe('Other');

  const talking = await runAgent(desk, { goal: 'Listen' });
  expect((await talking.sendMessage('Here', { files: [invoice] })).result).toEqual([invoice]);
});
