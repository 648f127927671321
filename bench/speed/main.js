// Steps a second, beside bare Temporal, DBOS and LangGraph. Run: npm run bench [-- WORDS OF A CASE]
import { execFileSync, fork } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { startModelServer } from 'godwit/testing';
import pg from 'pg';
import { startPostgres } from '../../dist/runtime/local/postgres.js';
import { startTemporal } from '../../dist/runtime/local/temporal.js';
import { Teardown } from '../../dist/runtime/teardown.js';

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

const titleOf = ({ execution, kind, steps }) => `${execution} ${kind} ${steps}`;
const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

/** One PostgreSQL, one Temporal and one model for all, and a database and a process for each contender. */
async function startContenders(teardown) {
  const dataDir = await mkdtemp(join(tmpdir(), 'godwit-bench-'));
  teardown.add({ stop: () => rm(dataDir, { recursive: true, force: true }) });
  const local = { dataDir, port: 0, say: console.error };
  const postgres = teardown.add(await startPostgres({ ...local, engine: 'postgres' }));
  const temporal = teardown.add(await startTemporal(local));
  const model = await startModelServer(() => 'word '.repeat(410).slice(0, 2048));
  teardown.add({ stop: model.close });

  const admin = new pg.Pool({ connectionString: postgres.url });
  const contenders = {};
  for (const [name, program] of Object.entries(PROGRAMS)) {
    await admin.query(`create database "${name}"`);
    const DATABASE_URL = Object.assign(new URL(postgres.url), { pathname: name }).href;
    const env = { DATABASE_URL, TEMPORAL_ADDRESS: temporal.address, MODEL_URL: model.settings().baseUrl };
    const child = fork(program, { env });
    const exited = once(child, 'exit');
    teardown.add({ stop: () => child.kill('SIGKILL') && exited });
    const reply = async () => (await Promise.race([once(child, 'message'), exited.then(() => fail(name))]))[0];
    await reply();
    contenders[name] = async (round) => child.send(round) && (await reply()).stepsPerSecond;
  }
  await admin.end();
  return contenders;
}

function fail(name) {
  throw new Error(`${name} ended before its round did.`);
}

/** They take turns, so that whatever else the machine does falls on all alike. The first round only warms them up. */
async function measure(contenders, shape) {
  const rates = new Map(['Godwit', ...RIVALS[shape.execution]].map((name) => [name, []]));
  for (let round = 0; round <= ROUNDS; round++) {
    for (const [name, measured] of rates) measured.push(await contenders[name]({ ...shape, atOnce: AT_ONCE }));
  }
  const [[, ours], ...theirs] = Array.from(rates, ([name, measured]) => [name, median(measured.slice(1))]);
  const against = theirs.map(([name, rate]) => `${name} ${rate.toFixed(0)} (${(ours / rate).toFixed(2)} times)`);
  console.log(`${titleOf(shape).padEnd(24)} Godwit ${ours.toFixed(0)}, ${against.join(', ')}`);
}

const words = process.argv.slice(2);
const cases = CASES.filter((shape) => words.every((word) => titleOf(shape).split(' ').includes(word)));
if (cases.length === 0) throw new Error(`No case has those words. The cases are: ${CASES.map(titleOf).join(', ')}.`);
if (!existsSync(join(PEERS, 'node_modules/.package-lock.json'))) {
  execFileSync('npm', ['ci', '--no-audit', '--no-fund'], { cwd: PEERS, stdio: ['ignore', 2, 2] });
}

await Teardown.onFailure(async (teardown) => {
  process.once('SIGINT', () => teardown.stop().finally(() => process.exit(130)));
  const contenders = await startContenders(teardown);
  console.log(`Steps a second: the median of ${ROUNDS} rounds, ${AT_ONCE} missions at once.`);
  for (const shape of cases) await measure(contenders, shape);
  await teardown.stop();
});
