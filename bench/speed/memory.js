// What a worker holds while missions wait, and while they run.
import { execFileSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { EXECUTIONS, keepBusy, median, spreadOf, timed } from './figures.js';
import { deploy } from './servers.js';

const AT_ONCE = 20;
const [FEW, MANY] = [1000, 10_000];
const INBOX_READS = 200;
const [SOAK_MINUTES, SAMPLES_A_MINUTE] = [10, 12];

export const memory = { waiting, soak };

const residentMb = ({ pid }) => Math.round((execFileSync('ps', ['-o', 'rss=', '-p', String(pid)]) * 1024) / 1e6);

/** All of them wait for one approver, whose inbox is read as the portal reads it. */
async function waiting(teardown) {
  const { worker, approver, run } = await deploy(teardown);
  const input = { kind: 'gated', steps: 1, url: 'never called' };
  async function add(count) {
    let left = count;
    await keepBusy(
      AT_ONCE,
      () => left-- > 0,
      () => run('blackbox', input, 'waiting'),
    );
    return residentMb(worker);
  }
  const [few, many] = [await add(FEW), await add(MANY - FEW)];

  const times = [];
  const inbox = () => approver.waits.list({ mine: true, status: 'open', order: 'urgent', limit: 50 });
  while (times.length < INBOX_READS) times.push(await timed(inbox));
  return `${many} MB with ${MANY}, ${(many / few).toFixed(2)} times that with ${FEW}; inbox ${spreadOf(times)}`;
}

async function soak(teardown) {
  const { worker, run } = await deploy(teardown);
  const minutes = [];
  let count = 0;
  const runOne = () => run(EXECUTIONS[count % 2], { kind: 'idempotent', steps: count++ % 2 ? 100 : 8 });

  async function watch() {
    while (minutes.length < SOAK_MINUTES) {
      const samples = [];
      while (samples.length < SAMPLES_A_MINUTE)
        samples.push(await sleep(60_000 / SAMPLES_A_MINUTE).then(() => residentMb(worker)));
      minutes.push(samples);
    }
  }
  await Promise.all([watch(), keepBusy(AT_ONCE, () => minutes.length < SOAK_MINUTES, runOne)]);
  return `at most ${Math.max(...minutes.flat())} MB over ${count} missions; by the minute ${minutes.map(median).join(', ')}`;
}
