import { execFileSync, fork } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const PEERS = fileURLToPath(new URL('../peers', import.meta.url));

const PROGRAMS = {
  Godwit: fileURLToPath(new URL('./godwit.js', import.meta.url)),
  'a bare client': join(PEERS, 'bare.js'),
  Temporal: join(PEERS, 'temporal.js'),
  DBOS: join(PEERS, 'dbos.js'),
  LangGraph: join(PEERS, 'langgraph.js'),
};

/** Starts a system as one process. `api` is where it takes missions, and `play` has it run a round by itself. */
export async function startContender(teardown, name, env) {
  if (!existsSync(join(PEERS, 'node_modules/.package-lock.json'))) {
    execFileSync('npm', ['ci', '--no-audit', '--no-fund'], { cwd: PEERS, stdio: ['ignore', 2, 2] });
  }
  const child = fork(PROGRAMS[name], { env });
  const exited = once(child, 'exit');
  teardown.add({ stop: async () => child.kill('SIGKILL') && exited });
  const lost = () => Promise.reject(new Error(`${name} ended before its round did.`));
  const reply = async () => (await Promise.race([once(child, 'message'), exited.then(lost)]))[0];
  const api = await reply();
  return { pid: child.pid, api, play: async (round) => child.send(round) && (await reply()).stepsPerSecond };
}
