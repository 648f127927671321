import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { availableInstallers, findTemporal } from '../../runtime/local/temporal-program.ts';
import { say, tempFolder } from './stack.js';

const installer = (source, script) => ({
  source,
  command: (prefix) => ({ program: '/bin/sh', args: ['-c', `PATH=/bin:/usr/bin; ${script}`, prefix] }),
});
const WRITE = 'mkdir -p "$0/bin"; cd "$0/bin"; printf half >temporal; chmod +x temporal';
const working = installer('a good mirror', `${WRITE}; sleep 0.1; printf ' and half' >>temporal`);
const broken = installer('a bad mirror', `${WRITE}; echo connection lost; exit 1`);

let bin;
let cache;
beforeEach(() => {
  const home = tempFolder();
  [bin, cache] = [join(home, 'bin'), join(home, 'godwit')];
  mkdirSync(bin);
  vi.stubEnv('PATH', process.platform === 'linux' ? bin : `${bin}:/bin`);
  vi.stubEnv('XDG_CACHE_HOME', home);
});
afterEach(() => vi.unstubAllEnvs());

test('a temporal on PATH is used as it is', async () => {
  writeFileSync(join(bin, 'temporal'), '', { mode: 0o755 });
  expect(await findTemporal(say, [broken])).toBe(join(bin, 'temporal'));
});

test("conda-forge is tried through each tool that is present, before Temporal's own download", () => {
  for (const name of ['conda', 'micromamba']) writeFileSync(join(bin, name), '', { mode: 0o755 });
  expect(availableInstallers().map(({ source }) => source)).toEqual([
    'conda-forge (micromamba)',
    'conda-forge (conda)',
    "Temporal's own site",
  ]);
});

test('installs at the same moment each get a whole program, which is then reused', async () => {
  const install = async () => readFileSync(await findTemporal(say, [broken, working]), 'utf8');
  expect(await Promise.all([install(), install(), install()])).toEqual(Array(3).fill('half and half'));
  expect(await findTemporal(say, [])).toContain(cache);
});

test('when every source fails, nothing is cached and the message gives the install command and each cause', async () => {
  await expect(findTemporal(say, [broken])).rejects.toThrow(/brew install temporal.*a bad mirror.*connection lost/s);
  expect(readdirSync(cache, { recursive: true })).toEqual(['installing']);
});
