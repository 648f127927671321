// How long people and missions wait: for a takeover, after an approval, and for a start.
import { EventEmitter, once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { spawnServer } from '../../test/support/process.js';
import { EXECUTIONS, spreadOf, timed } from './figures.js';
import { deploy, makeFolder } from './servers.js';

const [KILLS, APPROVALS, STARTS] = [20, 200, 5];

export const latency = { takeover, approval, start };

/** What the tools that report call. `next` resolves with the caller's process id, and a function that answers it. */
async function listen(teardown) {
  const calls = new EventEmitter();
  const server = createServer(async (request, reply) =>
    calls.emit('call', Number(await text(request)), () => reply.end()),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  teardown.add({ stop: async () => server.close().closeAllConnections() });
  return { url: `http://127.0.0.1:${server.address().port}`, next: () => once(calls, 'call') };
}

/** From SIGKILL of the worker that is in a step, to that step's call from the other. */
async function takeover(teardown) {
  const [{ worker, spawn, submit, settled }, { url, next }] = [await deploy(teardown), await listen(teardown)];
  const workers = [worker];
  const times = [];
  while (times.length < KILLS) {
    workers.push(await spawn('worker'));
    const [[pid], mission] = await Promise.all([
      next(),
      submit(EXECUTIONS[times.length % 2], { kind: 'report', steps: 1, url }),
    ]);
    const again = next();
    times.push(await timed(() => Promise.all([again, workers.find((each) => each.pid === pid).kill()])));
    (await again)[1]();
    await settled(mission);
  }
  return spreadOf(times);
}

/** From sending the decision, to the approved tool's call. */
async function approval(teardown) {
  const [{ approver, run, settled }, { url, next }] = [await deploy(teardown), await listen(teardown)];
  const times = [];
  while (times.length < APPROVALS) {
    const mission = await run(EXECUTIONS[times.length % 2], { kind: 'gated', steps: 1, url }, 'waiting');
    const [called, began] = [next(), performance.now()];
    const decided = approver.waits.decide(mission.waits[0].id, { decision: 'approve' });
    const [, answer] = await called;
    times.push(performance.now() - began);
    answer();
    await decided;
    await settled(mission);
  }
  return spreadOf(times);
}

/** Of `godwit dev` on a new data folder, the slowest kind: it makes both stores, and runs the sample mission. */
async function start(teardown) {
  const times = [];
  while (times.length < STARTS) {
    const folder = await makeFolder(teardown);
    const starting = spawnServer('dev', { PORT: '0' }, folder);
    times.push(await timed(() => starting));
    await (await starting).stop();
  }
  return spreadOf(times);
}
