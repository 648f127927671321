import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';

export const MAIN = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

/**
 * A test's process ends before V8's optimizing compilers pay off: without them, a command takes about half the
 * processor time. The benchmarks also start servers from here, and keep the compilers.
 */
const V8_FLAGS = process.env.VITEST ? ['--no-opt', '--liftoff-only', '--min-semi-space-size=16'] : [];

/** A test's PGlite lives too briefly to repay optimizing its WebAssembly, which would take half of its processor time. */
export const PGLITE_FLAGS = ['--liftoff-only'];

/** Enough for a child to run, and none of the developer's own settings or keys. It downloads no model. */
export function cleanEnv(env = {}) {
  // The last two are the run's settings for Temporal's garbage collector, for a child that starts its own Temporal.
  const { PATH, HOME, TMPDIR, XDG_CACHE_HOME, GOGC, GODEBUG } = process.env;
  return { PATH, HOME, TMPDIR, XDG_CACHE_HOME, GOGC, GODEBUG, GODWIT_DOWNLOAD_MODELS: '0', ...env };
}

/** Runs a command of the built CLI to its end. */
export function runCli(args, env, cwd) {
  return new Promise((resolve) => {
    execFile(
      process.execPath,
      [...V8_FLAGS, MAIN, ...args],
      { env: cleanEnv(env), cwd, maxBuffer: 1e8 },
      (error, stdout, stderr) => resolve({ code: error?.code ?? 0, stdout, stderr }),
    );
  });
}

/** Starts `dev`, `api` or `worker` as a process, and resolves once it says that it is ready. `abort` kills it. */
export async function spawnServer(command, env, cwd, main = MAIN, abort = undefined) {
  const child = spawn(process.execPath, [...V8_FLAGS, main, command, '--json'], { env: cleanEnv(env), cwd });
  abort?.addEventListener('abort', () => child.kill('SIGKILL'));
  let stderr = '';
  child.stderr.on('data', (data) => {
    stderr += data;
  });
  const exited = once(child, 'exit').then(([code, signal]) => code ?? signal);
  const [line] = await Promise.race([
    once(createInterface(child.stdout), 'line'),
    exited.then((code) => Promise.reject(new Error(`godwit ${command} exited with ${code}:\n${stderr}`))),
  ]);
  const end = (signal) => {
    child.kill(signal);
    return exited;
  };
  return {
    ...JSON.parse(line),
    pid: child.pid,
    exited,
    stderr: () => stderr,
    signal: (signal) => child.kill(signal),
    kill: () => end('SIGKILL'),
    stop: () => end('SIGTERM'),
  };
}
