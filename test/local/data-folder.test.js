import { statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { endRecorded } from '../../runtime/local/child.ts';
import { lockDataFolder } from '../../runtime/local/data-folder.ts';
import { runHolder, runInGroup, stillRunning, tempFolder } from './stack.js';

test('a data folder is private, and has one holder at a time', async () => {
  const dataDir = join(tempFolder(), 'nested/data');
  const attempts = await Promise.allSettled([1, 2, 3].map(() => lockDataFolder(dataDir)));
  expect(attempts.map(({ status }) => status).sort()).toEqual(['fulfilled', 'rejected', 'rejected']);
  expect(statSync(dataDir).mode & 0o777).toBe(0o700);
  await attempts.find(({ value }) => value).value.release();
  await expect(lockDataFolder(dataDir)).resolves.toBeDefined();
});

test('a second process is told who holds the folder, and gets it once the holder is killed', async () => {
  const dataDir = tempFolder();
  const holder = runHolder(dataDir);
  await holder.nextLine();
  await expect(lockDataFolder(dataDir)).rejects.toThrow(`already running on ${dataDir} (process ${holder.child.pid})`);
  holder.child.kill('SIGKILL');
  await holder.exited;
  await expect(lockDataFolder(dataDir)).resolves.toBeDefined();
});

test("a process that was given a dead one's id neither holds the folder nor is ended", async () => {
  const dataDir = tempFolder();
  await (await lockDataFolder(dataDir)).release();
  const { pid } = runInGroup('sleep', ['600']).child;
  for (const file of ['lock/old', 'temporal.pid']) writeFileSync(join(dataDir, file), `${pid}\nan earlier start`);
  await lockDataFolder(dataDir);
  await endRecorded(join(dataDir, 'temporal.pid'));
  expect(stillRunning([pid])).toEqual([pid]);
});

test('a file where the folder should be is named as the cause', async () => {
  const file = join(tempFolder(), 'file');
  writeFileSync(file, '');
  await expect(lockDataFolder(file)).rejects.toThrow(`Cannot use ${file} as a data folder`);
});
