// What it costs to run an agent in a Python host. It needs: scripts/python-env.sh dev python/requirements-dev.txt
import { readdirSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { hostCommand, hostOf } from '../../test/hosts/support.js';
import { EXECUTIONS, keepBusy, median, megabytes, timed } from './figures.js';
import { deploy } from './servers.js';

const STEPS = { stepwise: 30, blackbox: 200 };
const ROUNDS = 9;
const [AT_ONCE, WARM_UP, WAITING] = [20, 200, 1000];

export const hosts = {
  ...Object.fromEntries(EXECUTIONS.map((execution) => [`host ${execution}`, (teardown) => step(teardown, execution)])),
  'host memory': memory,
};

const deployWithHost = (teardown) =>
  deploy(teardown, { hosts: { bench: hostCommand(fileURLToPath(new URL('./host.py', import.meta.url))) } });

/** The three take turns, so that a change in the machine's load falls on each alike. The first round warms them up. */
async function step(teardown, execution) {
  const { run } = await deployWithHost(teardown);
  const steps = STEPS[execution];
  const cases = [
    [execution, 'idempotent'],
    [`hosted-${execution}`, 'idempotent'],
    [`hosted-${execution}`, 'hosted_work'],
  ];
  const times = cases.map(() => []);
  for (let round = 0; round <= ROUNDS; round++)
    for (const [index, [agent, kind]] of cases.entries())
      times[index].push((await timed(() => run(agent, { kind, steps }))) / steps);
  const [local, agent, both] = times.map((each) => median(each.slice(1)));
  const more = (ms) => `${(ms - local).toFixed(1)} ms`;
  return `${local.toFixed(1)} ms a local step; a hosted agent adds ${more(agent)}, and with a hosted tool ${more(both)}`;
}

async function memory(teardown) {
  const { worker, run } = await deployWithHost(teardown);
  const pid = hostOf(worker);
  async function add(count) {
    let left = count;
    const wait = () => run('hosted-blackbox', { kind: 'gated', steps: 1, url: 'never called' }, 'waiting');
    await keepBusy(AT_ONCE, () => left-- > 0, wait);
    await run('hosted-blackbox', { kind: 'idempotent', steps: 50 });
    const sizeOf = (folder) => readdirSync(`/proc/${pid}/${folder}`).length;
    return `${megabytes(pid, 'VmRSS')} MB, ${sizeOf('task')} threads and ${sizeOf('fd')} descriptors`;
  }
  return `${await add(WARM_UP)} with ${WARM_UP} waiting; ${await add(WAITING)} with ${WAITING} more`;
}
