// Steps a second, beside bare Temporal, DBOS and LangGraph.
import { execFileSync, fork } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { median } from './figures.js';
import { startServers } from './servers.js';

const ROUNDS = 5;
const AT_ONCE = 20;
const PEERS = fileURLToPath(new URL('../peers', import.meta.url));

const PROGRAMS = {
  Godwit: fileURLToPath(new URL('./godwit.js', import.meta.url)),
  Temporal: join(PEERS, 'temporal.js'),
  DBOS: join(PEERS, 'dbos.js'),
  LangGraph: join(PEERS, 'langgraph.js'),
};

const RIVALS = { stepwise: ['Temporal'], blackbox: ['DBOS', 'LangGraph'] };

const CASES = [
  { execution: 'stepwise', kind: 'idempotent', steps: 8, missions: 40 },
  { execution: 'stepwise', kind: 'idempotent', steps: 100, missions: 20 },
  { execution: 'stepwise', kind: 'unsafe', steps: 8, missions: 40 },
  { execution: 'stepwise', kind: 'model', steps: 8, missions: 40 },
  { execution: 'blackbox', kind: 'idempotent', steps: 8, missions: 100 },
  { execution: 'blackbox', kind: 'idempotent', steps: 100, missions: 40 },
  { execution: 'blackbox', kind: 'unsafe', steps: 100, missions: 20 },
  { execution: 'blackbox', kind: 'model', steps: 100, missions: 20 },
];

export const throughput = Object.fromEntries(
  CASES.map((shape) => [`${shape.execution} ${shape.kind} ${shape.steps}`, (teardown) => compare(teardown, shape)]),
);

/** They take turns, so that whatever else the machine does falls on all alike. The first round only warms them up. */
async function compare(teardown, shape) {
  if (!existsSync(join(PEERS, 'node_modules/.package-lock.json'))) {
    execFileSync('npm', ['ci', '--no-audit', '--no-fund'], { cwd: PEERS, stdio: ['ignore', 2, 2] });
  }
  const environmentFor = await startServers(teardown);
  const contenders = [];
  for (const name of ['Godwit', ...RIVALS[shape.execution]]) {
    contenders.push({ name, rates: [], play: await startContender(teardown, name, await environmentFor(name)) });
  }
  for (let round = 0; round <= ROUNDS; round++) {
    for (const { rates, play } of contenders) rates.push(await play({ ...shape, atOnce: AT_ONCE }));
  }
  const [[, ours], ...theirs] = contenders.map(({ name, rates }) => [name, median(rates.slice(1))]);
  const against = theirs.map(([name, rate]) => `${(ours / rate).toFixed(2)} times ${name}'s ${rate.toFixed(0)}`);
  return `${ours.toFixed(0)} steps a second: ${against.join(', ')}`;
}

async function startContender(teardown, name, env) {
  const child = fork(PROGRAMS[name], { env });
  const exited = once(child, 'exit');
  teardown.add({ stop: async () => child.kill('SIGKILL') && exited });
  const lost = () => Promise.reject(new Error(`${name} ended before its round did.`));
  const reply = async () => (await Promise.race([once(child, 'message'), exited.then(lost)]))[0];
  await reply();
  return async (round) => child.send(round) && (await reply()).stepsPerSecond;
}
