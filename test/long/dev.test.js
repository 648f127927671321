import { existsSync, mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createClient } from 'godwit/client';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { ROOT } from '../../scripts/sources.js';
import { descendantsOf, eventually, pgliteFolder, runInGroup, stillRunning } from '../local/stack.js';
import { cleanEnv, spawnServer } from '../support/process.js';
import { exec, INSTALL_TIMEOUT_MS, installerEnv, removeInstall } from '../support/programs.js';

const SAMPLE_ANSWER = /26 days of annual leave/;

describe.skipIf(!existsSync(join(ROOT, '.git')))('on a fresh clone', () => {
  const env = cleanEnv({ ...installerEnv(), PORT: '0' });
  let clone;
  let first;

  beforeAll(async () => {
    clone = mkdtempSync(join(tmpdir(), 'godwit-clone-'));
    await exec('git', ['clone', '--quiet', ROOT, clone]);
  });
  afterAll(() => removeInstall(clone), INSTALL_TIMEOUT_MS);

  const inClone = async (program, ...args) => (await exec(program, args, { cwd: clone, env })).stdout;
  const godwit = (...args) => inClone('dist/cli/main.js', ...args);
  const missions = async () => JSON.parse(await godwit('missions', '--json')).items.map(({ id }) => id);

  async function npmStart() {
    const npm = runInGroup('npm', ['start'], { cwd: clone, env, stdio: 'pipe' });
    let output = '';
    npm.child.stderr.on('data', (data) => {
      output += data;
    });
    while (!output.includes('npx godwit run')) {
      const line = await npm.nextLine();
      if (line === undefined) throw new Error(`npm start ended:\n${output}`);
      output += `${line}\n`;
    }
    const [url, ui, key] = ['API', 'Temporal UI', 'Admin key'].map((name) => output.match(`  ${name} +(\\S+)`)[1]);
    const pids = [npm.child.pid, ...descendantsOf(npm.child.pid)];
    const gone = () => eventually(() => expect(stillRunning(pids)).toEqual([]));
    async function stop() {
      npm.pressCtrlC();
      await gone();
    }
    onTestFinished(() => stillRunning([npm.child.pid]).length > 0 && stop());
    return { output, url, ui, key, pid: npm.child.pid, stop };
  }

  test('npm start answers the sample question, prints working URLs and a key, and Ctrl-C stops it all', async () => {
    const { output, url, ui, key, stop } = await npmStart();
    expect(output.match(/Installing packages|Building/g)).toEqual(['Installing packages', 'Building']);
    expect(output).toMatch(/started +inquiry.*child +inquiry-documents.*completed/s);
    expect(output).toMatch(SAMPLE_ANSWER);
    expect(output).toContain('[1] Annual leave (sample/policies/annual-leave.md)');
    expect([(await fetch(`${url}/docs`)).status, (await fetch(ui)).status]).toEqual([200, 200]);
    expect(await createClient({ url, key }).me()).toMatchObject({ subject: 'admin' });
    const [, ticket] = output.match(`  Portal +${url}/portal/sign-in#ticket=(\\S+)`);
    const { caller, samplePeople } = await createClient({ url }).session.start({ ticket });
    expect([caller.subject, samplePeople.length]).toEqual(['admin', 13]);
    expect(await inClone('npx', '--no', 'godwit', 'sample', 'remove')).toMatch(
      /^Removed [1-9]\d* documents and [1-9]\d* directory entries/,
    );
    first = { key, missions: await missions() };
    expect(first.missions).toHaveLength(1);

    await stop();
    for (const address of [url, ui]) await expect(fetch(address)).rejects.toThrow();
    expect((await exec('git', ['status', '--porcelain'], { cwd: clone })).stdout).toBe('');
  });

  test('the data survives a restart, and a start after SIGKILL just works', async () => {
    const second = await npmStart();
    expect(second.output).not.toMatch(/Installing|Building|Asking/);
    expect({ key: second.key, missions: await missions() }).toEqual(first);
    expect([await godwit('docs', 'list'), await godwit('directory', 'search', '--json')]).toEqual([
      'No documents.\n',
      expect.stringContaining('"items":[]'),
    ]);
    await godwit('sample', 'add');
    const id = (await godwit('run', 'inquiry', 'How many days of annual leave do I get?', '--detach')).trim();
    process.kill(-second.pid, 'SIGKILL');

    await npmStart();
    expect(await godwit('missions', 'follow', id)).toMatch(SAMPLE_ANSWER);
    await godwit('sample', 'remove');
  });
});

test('on PGlite, dev runs the sample mission, and keeps it through a restart and a kill', async () => {
  const dataDir = await pgliteFolder();
  async function dev() {
    const server = await spawnServer('dev', { GODWIT_DATA_DIR: dataDir, PORT: '0' }, dataDir);
    onTestFinished(server.stop);
    expect(server.stderr()).toContain('Starting PGlite');
    const { missions } = createClient(server);
    return { ...server, missions, results: async () => (await missions.list()).items.map(({ result }) => result) };
  }
  const answered = { answer: expect.stringMatching(SAMPLE_ANSWER) };

  const first = await dev();
  expect(await first.results()).toMatchObject([answered]);
  expect(await first.stop()).toBe(0);

  const second = await dev();
  const [{ agent, input }] = (await second.missions.list()).items;
  const { id } = await second.missions.submit({ agent, input });
  await second.kill();

  const third = await dev();
  await third.missions.get(id, { wait: 120 });
  expect(await third.results()).toMatchObject([answered, answered]);
});
