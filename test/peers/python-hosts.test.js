import * as fs from 'node:fs';
import { join } from 'node:path';
import { createClient } from 'godwit/client';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { ROOT } from '../../scripts/sources.js';
import { HOST_FILE, startHostStack, startSurroundings } from '../hosts/stack.js';
import { KIT, lacksPython, SECRET, startSharedHost } from '../hosts/support.js';
import { tempFolder } from '../local/stack.js';
import { cleanEnv, runCli, spawnServer } from '../support/process.js';
import { exec } from '../support/programs.js';
import { gate } from '../support/world.js';

const PATIENTLY = { timeout: 60_000, interval: 200 };

function stopping(running) {
  onTestFinished(running.kill ?? running.stop);
  return running;
}

describe.skipIf(lacksPython())('with Python,', () => {
  test("the wheel, installed outside the checkout, passes a new project's tests and runs its mission under dev", async () => {
    const project = tempFolder();
    const run = (program, ...args) => exec(program, args, { cwd: project });
    expect((await runCli(['init', project, '--python', '--godwit', `file:${ROOT}`])).code).toBe(0);
    await run('python3', '-m', 'venv', '.venv');
    await run('.venv/bin/pip', 'wheel', '--no-deps', '--wheel-dir=wheels', './vendor/godwit-python');
    await run('.venv/bin/pip', 'install', 'wheels/godwit-0.1.0-py3-none-any.whl', 'pytest');
    const { stdout: installed } = await run('.venv/bin/python', '-c', 'import godwit; print(godwit.__path__[0])');
    const filesIn = (folder) => fs.readdirSync(folder).filter((name) => name !== '__pycache__');
    expect(installed).toContain('.venv');
    expect(filesIn(installed.trim())).toEqual(filesIn(join(KIT, 'godwit')));
    const env = cleanEnv({ GODWIT_COMMAND: join(ROOT, 'dist/cli/main.js') });
    expect((await exec('.venv/bin/pytest', [], { cwd: project, env })).stdout).toContain('2 passed');

    const dev = await spawnServer('dev', { PORT: '0', GODWIT_SAMPLE: '0' }, project);
    onTestFinished(dev.stop);
    const { missions } = createClient(dev);
    async function message() {
      const { id } = await missions.submit({ agent: 'refunder', input: { order: 'A-1', amount: 40 } });
      return (await missions.get(id, { wait: 60 })).result.message;
    }
    expect(await message()).toBe('The refund of 40.00 for order A-1 was paid.');

    const source = fs.readFileSync(join(project, 'agents.py'), 'utf8');
    fs.writeFileSync(join(project, 'words.py'), 'PAID = = "sent"');
    fs.writeFileSync(join(project, 'agents.py'), `import words\n${source.replace("'paid'", 'words.PAID')}`);
    await expect.poll(dev.stderr, PATIENTLY).toMatch(/Not reloaded.*SyntaxError/s);
    expect(await message()).toContain('was paid');
    fs.writeFileSync(join(project, 'words.py'), 'PAID = "sent"');
    await expect.poll(dev.stderr, PATIENTLY).toContain('Reloaded: refunder@1');
    expect(await message()).toContain('was sent');
  });

  test('a shared host needs its secret, finishes its calls when it is stopped, and is served as it comes back', async () => {
    const around = stopping(await startSurroundings());
    const first = stopping(await startSharedHost(HOST_FILE, 0, around.env));
    const host = { url: `http://127.0.0.1:${first.port}`, secret: SECRET };
    const stack = stopping(await startHostStack(around, { host }));
    const wrong = { config: { hosts: { main: { ...host, secret: 'another' } } }, agents: [] };
    await expect(stack.startWorker(wrong)).rejects.toThrow('refused the connection. Check hosts.main.secret');
    expect((await stack.cli('doctor')).stdout).toMatch(/ok +Host main: It lists stepwise@1/);

    const stopped = gate();
    const isGivenUp = async () => /^godwit_worker_host_up\S* 0$/m.test(await stack.metrics());
    around.on.draining = async () => {
      stopped.open(first.stop());
      // The call is still in flight when the worker stops using the host.
      await vi.waitUntil(isGivenUp, { timeout: 20_000, interval: 100 });
    };
    const drained = await stack.submit('stepwise', { tool: 'unsafe', tag: 'draining' });
    expect(await stopped.opened).toEqual([0, null]);
    expect(await stack.entry(drained, ({ kind }) => kind === 'tool' || kind === 'failure')).toMatchObject({
      result: '"done"',
    });

    await stack.worker.stop();
    expect((await stack.startWorker()).agents).toContain('stepwise@1');
    const second = stopping(await startSharedHost(HOST_FILE, first.port, around.env));
    expect((await stack.ended(drained)).status).toBe('completed');

    await second.kill();
    around.set('version', '2');
    stopping(await startSharedHost(HOST_FILE, first.port, around.env));
    const versions = async () => (await stack.client.agents.list()).items.filter(({ name }) => name === 'stepwise');
    await expect.poll(versions, PATIENTLY).toMatchObject([{ version: '2' }]);
    expect(await stack.run('stepwise', { tool: 'unsafe', tag: 'new' })).toMatchObject({
      version: '2',
      result: '"done"',
    });
  });

  test('no mission holds a host: an endless loop is ended, a frozen host is replaced, and a killer is blocked', async () => {
    const around = stopping(await startSurroundings());
    const stack = stopping(await startHostStack(around, { engine: { patience: '3s' } }));
    const { pid } = await stack.introspect();
    expect((await stack.run('spinner')).waits).toMatchObject([{ label: 'stalled' }]);
    await expect.poll(stack.introspect, PATIENTLY).toMatchObject({ pid, runs: 0 });

    process.kill(pid, 'SIGSTOP');
    expect(await stack.run('stepwise', { tool: 'unsafe', tag: 'frozen' })).toMatchObject({ result: '"done"' });

    expect((await stack.run('killer')).waits).toMatchObject([{ label: 'crash_loop' }]);
    expect((await stack.run('blackbox', { tool: 'unsafe', tag: 'after' })).result).toBe('"done"');
  });
});
