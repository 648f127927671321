// Whether a step costs more in a long mission than in a short one.
import { Client, Connection } from '@temporalio/client';
import { EXECUTIONS, median } from './figures.js';
import { deploy } from './servers.js';

const [SHORT, LONG] = [200, 2000];
const ROUNDS = 3;
const TURNS = 100;

export const growth = {
  ...Object.fromEntries(EXECUTIONS.map((each) => [`growth ${each}`, (teardown) => compareLengths(teardown, each)])),
  history,
};

async function compareLengths(teardown, execution) {
  const { run, sql } = await deploy(teardown);
  const stored = async () => (await sql("select pg_total_relation_size('entries') as bytes"))[0].bytes;
  async function costOfStep(steps) {
    const before = await stored();
    const { createdAt, updatedAt } = await run(execution, { kind: 'idempotent', steps });
    return { ms: (Date.parse(updatedAt) - Date.parse(createdAt)) / steps, bytes: ((await stored()) - before) / steps };
  }
  await costOfStep(SHORT);
  const rounds = [];
  while (rounds.length < ROUNDS) rounds.push([await costOfStep(SHORT), await costOfStep(LONG)]);

  const figures = ['ms', 'bytes'].map((unit) => {
    const [short, long] = [0, 1].map((length) => median(rounds.map((round) => round[length][unit])));
    return `${long.toFixed(1)} ${unit} (${(long / short).toFixed(2)} times)`;
  });
  return `a step of ${LONG}, against one of ${SHORT}: ${figures.join(', ')}`;
}

async function history(teardown) {
  const { env, run } = await deploy(teardown);
  const connection = await Connection.connect({ address: env.TEMPORAL_ADDRESS });
  teardown.add({ stop: () => connection.close() });
  const figures = [];
  for (const kind of ['idempotent', 'conversation']) {
    const handle = new Client({ connection }).workflow.getHandle((await run('stepwise', { kind, steps: TURNS })).id);
    await handle.result();
    figures.push(((await handle.describe()).historySize / TURNS).toFixed(0));
  }
  return `${figures[0]} bytes a tool step, and ${figures[1]} a turn of a transcript that grows to 200 KB`;
}
