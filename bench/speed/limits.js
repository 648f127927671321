import { fileURLToPath } from 'node:url';
import { startStrictServer } from '../../test/support/strict-server.js';
import { deploy } from './servers.js';

const [RATE, AT_ONCE, CALLS] = [20, 2, 600];

/** Three missions on two workers share one tool's limit. The rate is taken at the server, over whole windows. */
async function limited(teardown, executions) {
  const server = await startStrictServer({ calls: RATE, atOnce: AT_ONCE });
  teardown.add({ stop: async () => server.close() });
  const limit = { rate: `${RATE}/s`, concurrency: AT_ONCE };
  const { spawn, run } = await deploy(teardown, {
    modules: [fileURLToPath(new URL('../../test/fixtures/limited-agents.ts', import.meta.url))],
    tools: { sync: { description: 'Syncs.', effect: 'idempotent', http: { url: server.url }, limit } },
  });
  await spawn('worker');
  await Promise.all(executions.map((execution) => run(`fan-out-${execution}`, { count: CALLS / executions.length })));

  const { arrivals, refusals } = server;
  const perSecond = ((CALLS - RATE) * 1000) / (arrivals[CALLS - RATE] - arrivals[0]);
  return `${perSecond.toFixed(1)} calls/s of ${RATE} (${Math.round((perSecond * 100) / RATE)}%), ${refusals.length} refused`;
}

export const limits = {
  'limit stepwise': (teardown) => limited(teardown, Array(3).fill('stepwise')),
  'limit blackbox': (teardown) => limited(teardown, Array(3).fill('blackbox')),
};
