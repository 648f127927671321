import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, mkdtempSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { inject, onTestFinished, vi } from 'vitest';
import { startPostgres } from '../../runtime/local/postgres.ts';
import { findPostgres } from '../../runtime/local/postgres-programs.ts';
import { ROOT } from '../../scripts/sources.js';
import { PGLITE_FLAGS } from '../support/process.js';

export const hasPostgres = findPostgres() !== undefined;
export const say = () => {};
export const eventually = (check) => vi.waitFor(check, { timeout: 60_000, interval: 25 });

/** Private to its owner, so as root it stands for a project under /root. */
export function tempFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'godwit local é-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  return folder;
}

/** A data folder with an empty PGlite. Making one takes seconds, so a run makes one and copies it. */
export async function pgliteFolder() {
  const made = join(inject('sharedFolder'), 'empty-pglite');
  if (!existsSync(made)) {
    const dataDir = tempFolder();
    await (await startPostgres({ dataDir, port: 0, say, engine: 'pglite', nodeArgs: PGLITE_FLAGS })).stop();
    if (!existsSync(made)) renameSync(join(dataDir, 'pglite'), made);
  }
  const dataDir = tempFolder();
  cpSync(made, join(dataDir, 'pglite'), { recursive: true });
  return dataDir;
}

/** An empty PGlite that stops with the test. */
export async function emptyPglite() {
  return stoppedAfterTest(startPostgres({ dataDir: await pgliteFolder(), say, port: 0, nodeArgs: PGLITE_FLAGS }));
}

export async function stoppedAfterTest(starting) {
  const server = await starting;
  onTestFinished(server.stop);
  return server;
}

export function pidOf(dataDir, name) {
  const file = join(dataDir, `${name}.pid`);
  return existsSync(file) ? Number.parseInt(readFileSync(file, 'utf8'), 10) || undefined : undefined;
}

function processes() {
  const { stdout } = spawnSync('ps', ['-A', '-o', 'pid=', '-o', 'ppid=', '-o', 'state='], { encoding: 'utf8' });
  const rows = stdout.trim().split('\n');
  return rows.map((row) => row.trim().split(/\s+/)).filter(([, , state]) => !state.startsWith('Z'));
}

export function stillRunning(pids) {
  return processes()
    .map(([pid]) => Number(pid))
    .filter((pid) => pids.includes(pid));
}

export function childrenOf(parent, all = processes()) {
  return all.filter(([, ppid]) => Number(ppid) === parent).map(([pid]) => Number(pid));
}

/** From one listing: one for each process would leave a test seconds behind the program that it watches. */
export function descendantsOf(parent, all = processes()) {
  return childrenOf(parent, all).flatMap((pid) => [pid, ...descendantsOf(pid, all)]);
}

/** Runs a program in a process group of its own, as a shell would. */
export function runInGroup(program, args, options) {
  const child = spawn(program, args, { detached: true, stdio: ['pipe', 'pipe', 'inherit'], ...options });
  const exited = once(child, 'exit');
  onTestFinished(async () => {
    child.kill('SIGKILL');
    await exited;
  });
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const nextLine = async () => (await lines.next()).value;
  return { child, exited, nextLine, pressCtrlC: () => process.kill(-child.pid, 'SIGINT') };
}

/** A process that holds the folder and the named servers as `godwit dev` does. Its first line lists their addresses. */
export function runHolder(dataDir, ...servers) {
  return runInGroup(process.execPath, [join(ROOT, 'test/local/holder.js'), dataDir, ...servers]);
}
