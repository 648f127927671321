import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { expect, onTestFinished, test } from 'vitest';
import { ROOT } from '../../scripts/sources.js';
import { descendantsOf, eventually, stillRunning, tempFolder } from '../local/stack.js';
import { cleanEnv } from '../support/process.js';

/** Runs `npm run demo` to its end, and checks that it leaves no process and no data. */
async function demo(onLine = () => {}) {
  const TMPDIR = tempFolder();
  const options = { cwd: ROOT, env: cleanEnv({ TMPDIR }), detached: true, stdio: ['ignore', 'pipe', 'inherit'] };
  const npm = spawn('npm', ['run', 'demo'], options);
  onTestFinished(() => void npm.kill());
  const exited = once(npm, 'exit');
  const [lines, pids] = [[], []];
  for await (const line of createInterface(npm.stdout)) {
    lines.push(line.trim().replace(/ +/g, ' '));
    pids.push(...descendantsOf(npm.pid));
    onLine(line, npm);
  }
  const [code] = await exited;
  expect(new Set(pids).size).toBeGreaterThan(4);
  await eventually(() => expect(stillRunning(pids)).toEqual([]));
  expect(readdirSync(TMPDIR).filter((name) => name.startsWith('godwit'))).toEqual([]);
  return { code, lines };
}

test('the demo kills a worker under each execution, and the outside server counts only step 9 twice', async () => {
  const { code, lines } = await demo();
  const act = [expect.stringMatching(/^Killed .* SIGKILL/), 'calls 1 1 1 1 1 1 1 1 2 1', 'keys 1 1 1 1 1 1 1 1 1 1'];
  expect(lines.filter((line) => /^(stepwise|blackbox|Killed|calls|keys)/.test(line))).toEqual([
    ...[expect.stringMatching(/^stepwise/), ...act],
    ...[expect.stringMatching(/^blackbox/), ...act],
  ]);
  expect(code).toBe(0);
});

test('Ctrl-C in the middle of the demo leaves nothing behind, and claims no success', async () => {
  const { code, lines } = await demo((line, npm) => line.includes('replaces it') && process.kill(-npm.pid, 'SIGINT'));
  expect(code).not.toBe(0);
  expect(lines.join('\n')).not.toContain('No recorded step ran again');
});
