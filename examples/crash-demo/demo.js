// npm run demo: kills a worker in the middle of a mission, and has an outside server count the repeated calls.
import { createClient } from 'godwit/client';
import { Teardown } from '../../dist/runtime/teardown.js';
import { startProcess, startStores } from './servers.js';
import { startWarehouse } from './warehouse.js';

const PARCELS = 10;
const KILL_AT = 9;
const PATIENCE_SECONDS = 120;
const EXECUTIONS = {
  stepwise: 'each step is a Temporal activity',
  blackbox: 'one Temporal activity runs every step',
};

const say = console.log;
const teardown = new Teardown();
const interruption = new AbortController();
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => interruption.abort());

async function crashOnce(client, env, execution) {
  say(`\n${execution}: ${EXECUTIONS[execution]}`);
  const warehouse = teardown.add(await startWarehouse(KILL_AT, say));
  const startWorker = () => startProcess(teardown, 'worker', { ...env, WAREHOUSE_URL: warehouse.url });

  const first = await startWorker();
  say(`Worker ${first.pid} takes a mission of ${PARCELS} steps. Each ships one parcel.`);
  const { id } = await client.missions.submit({ agent: `shipper-${execution}`, input: { parcels: PARCELS } });
  const outcome = client.missions.get(id, { wait: PATIENCE_SECONDS, signal: interruption.signal });
  await Promise.race([warehouse.stalled, outcome]);

  await first.kill();
  say(`Killed worker ${first.pid} with SIGKILL, before it had the reply to step ${KILL_AT}.`);
  const second = await startWorker();
  say(`Worker ${second.pid} replaces it, and goes on from the ledger once the first has been silent for 5 s.`);
  const { status } = await outcome;
  await second.kill();

  say(`The mission is ${status}. The warehouse's own count:`);
  return countIsRight(warehouse) && status === 'completed';
}

function countIsRight({ keysOf }) {
  const steps = Array.from({ length: PARCELS }, (_, index) => index + 1);
  const calls = (step) => keysOf(step).length;
  const keys = (step) => new Set(keysOf(step)).size;
  for (const [name, count] of Object.entries({ step: (step) => step, calls, keys })) {
    say(`  ${name.padEnd(5)}${steps.map((step) => String(count(step)).padStart(4)).join('')}`);
  }
  return steps.every((step) => keys(step) === 1 && calls(step) === (step === KILL_AT ? 2 : 1));
}

try {
  say('Godwit starts in a temporary folder. The agent is examples/crash-demo/agent.ts.');
  const env = await startStores(teardown, say);
  interruption.signal.throwIfAborted();
  const { url } = await startProcess(teardown, 'api', env);
  const client = createClient({ url, key: env.GODWIT_ADMIN_KEY });
  for (const execution of Object.keys(EXECUTIONS)) {
    if (!(await crashOnce(client, env, execution))) throw new Error(`The ${execution} mission broke the promise.`);
  }
  say(`\nNo recorded step ran again. Step ${KILL_AT} was not yet recorded, so it was repeated under the same key.`);
} catch (error) {
  console.error(interruption.signal.aborted ? 'Interrupted.' : `The demo failed: ${error.message}`);
  process.exitCode = interruption.signal.aborted ? 130 : 1;
} finally {
  await teardown.stop();
}
