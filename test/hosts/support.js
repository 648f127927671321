import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { ROOT } from '../../scripts/sources.js';
import { cleanEnv } from '../support/process.js';

export const KIT = join(ROOT, 'python');
export const EXAMPLES = join(ROOT, 'examples/python-frameworks');
export const FRAMEWORKS = ['langgraph', 'crewai', 'strands', 'adk', 'pydantic_ai', 'agent_framework', 'openai_agents'];
export const SECRET = 'a-secret-of-the-test';

/** The interpreter of the environment that `.ci/run` makes. */
export const PYTHON = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'godwit/python/dev/bin/python');

/** Whether that environment is missing, which CI does not allow. */
export function lacksPython() {
  if (existsSync(PYTHON)) return false;
  if (!process.env.GODWIT_TEST_NO_SKIP) return true;
  throw new Error('Run scripts/python-env.sh dev python/requirements-dev.txt.');
}

/** A host that a worker starts, on the kit in this checkout. */
export const hostCommand = (file, env = {}) => ({ command: PYTHON, args: [file], env: { PYTHONPATH: KIT, ...env } });

/** A host that listens for workers. */
export async function startSharedHost(file, port, env = {}) {
  const listening = { GODWIT_HOST_LISTEN: `127.0.0.1:${port}`, GODWIT_HOST_SECRET: SECRET, PYTHONHASHSEED: '0' };
  const child = spawn(PYTHON, [file], {
    env: cleanEnv({ PYTHONPATH: KIT, ...listening, ...env }),
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const exited = once(child, 'exit');
  const failed = exited.then(([code]) => Promise.reject(new Error(`The host exited with ${code}.`)));
  const [line] = await Promise.race([once(createInterface(child.stdout), 'line'), failed]);
  const end = (signal) => child.kill(signal) && exited;
  return { port: Number(/\d+/.exec(line)), pid: child.pid, kill: () => end('SIGKILL'), stop: () => end('SIGTERM') };
}

/** The process id of the one host that a worker's process has started. */
export const hostOf = (worker) => Number(execFileSync('pgrep', ['-P', String(worker.pid)]));
