// Steps a second, beside bare Temporal, DBOS and LangGraph.
import { startContender } from './contenders.js';
import { median } from './figures.js';
import { startServers } from './servers.js';

const ROUNDS = 5;
/** A round keeps this many missions going for this long, and is timed until the last has ended. */
const LOAD = { atOnce: 20, seconds: 5 };

const RIVALS = { stepwise: ['Temporal'], blackbox: ['DBOS', 'LangGraph'] };

const CASES = [
  { execution: 'stepwise', kind: 'idempotent', steps: 8 },
  { execution: 'stepwise', kind: 'idempotent', steps: 100 },
  { execution: 'stepwise', kind: 'unsafe', steps: 8 },
  { execution: 'stepwise', kind: 'model', steps: 8 },
  { execution: 'blackbox', kind: 'idempotent', steps: 8 },
  { execution: 'blackbox', kind: 'idempotent', steps: 100 },
  { execution: 'blackbox', kind: 'unsafe', steps: 100 },
  { execution: 'blackbox', kind: 'model', steps: 100 },
];

export const throughput = Object.fromEntries(
  CASES.map((shape) => [`${shape.execution} ${shape.kind} ${shape.steps}`, (teardown) => compare(teardown, shape)]),
);

/** They take turns, so that whatever else the machine does falls on all alike. The first round only warms them up. */
async function compare(teardown, shape) {
  const { environmentFor } = await startServers(teardown);
  const contenders = [];
  for (const name of ['Godwit', ...RIVALS[shape.execution]]) {
    contenders.push({ name, rates: [], ...(await startContender(teardown, name, await environmentFor(name))) });
  }
  for (let round = 0; round <= ROUNDS; round++) {
    for (const { rates, play } of contenders) rates.push(await play({ ...shape, ...LOAD }));
  }
  const [ours, ...theirs] = contenders.map(({ name, rates }) => summarize(name, rates.slice(1)));
  const against = theirs.map(({ name, rate, text }) => `${(ours.rate / rate).toFixed(2)} times ${name}'s ${text}`);
  return `${ours.text} steps a second: ${against.join(', ')}`;
}

function summarize(name, rates) {
  const [rate, least, most] = [median(rates), Math.min(...rates), Math.max(...rates)];
  return { name, rate, text: `${rate.toFixed(0)} (${least.toFixed(0)} to ${most.toFixed(0)})` };
}
