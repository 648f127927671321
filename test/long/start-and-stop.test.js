import { once } from 'node:events';
import { createServer } from 'node:http2';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, inject, onTestFinished, test, vi } from 'vitest';
import { withPorts } from '../../runtime/local/ports.ts';
import { migrateDatabase } from '../../runtime/stores.ts';
import { sequence } from '../fixtures/world-agents.ts';
import { createDatabase } from '../support/database.js';
import { runCli } from '../support/process.js';
import { startProxy } from '../support/proxy.js';
import { EXECUTIONS, fixture, stackFor } from '../support/stack.js';
import { gate, worldFor } from '../support/world.js';

const PATIENTLY = { timeout: 60_000, interval: 100 };

async function probe(port, path) {
  const response = await fetch(`http://127.0.0.1:${port}${path}`);
  return path === '/metrics' ? response.text() : { code: response.status, ...(await response.json()) };
}

/** The same address, through a line that is cut to begin with. */
async function cutOff(address) {
  const url = new URL(address);
  const line = await startProxy(url.hostname, url.port);
  onTestFinished(line.close);
  line.cut();
  url.port = line.port;
  return { url, line };
}

test('processes wait for what is not there yet and say so, and readiness follows both stores', async (context) => {
  const stack = await stackFor(context, { agents: sequence, worker: false });
  const { url, drop } = await createDatabase();
  onTestFinished(drop);
  const [database, temporal] = [await cutOff(url), await cutOff(`grpc://${stack.env.TEMPORAL_ADDRESS}`)];
  const port = await withPorts((pick) => pick(0));
  const env = { DATABASE_URL: database.url.href, TEMPORAL_ADDRESS: temporal.url.host, GODWIT_LOG_LEVEL: 'warn' };
  const stderr = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  onTestFinished(() => stderr.mockRestore());
  const said = (text) => expect.poll(() => stderr.mock.calls.join(), PATIENTLY).toMatch(text);
  const readiness = () => expect.poll(() => probe(port, '/readyz'), PATIENTLY);

  const starting = Promise.all([
    stack.startApi({ env }),
    stack.startWorker({ env: { ...env, GODWIT_WORKER_PORT: `${port}` } }),
  ]);
  await said(/DATABASE_URL is out of reach, and is being waited for/);
  expect([await probe(port, '/healthz'), await probe(port, '/readyz')]).toEqual([
    { code: 200, status: 'ok' },
    { code: 503, status: 'starting' },
  ]);
  database.line.restore();
  await said(/run godwit migrate/);

  database.line.cut();
  const migrating = migrateDatabase({ ...env, GODWIT_START_TIMEOUT: '1s' });
  await expect(migrating).rejects.toThrow('DATABASE_URL is out of reach');
  const patient = migrateDatabase(env);
  database.line.restore();
  expect(await patient).toContain('001-missions');
  await said(/TEMPORAL_ADDRESS is not ready, and is being waited for/);
  temporal.line.restore();
  const [api, worker] = await starting;
  onTestFinished(() => Promise.all([api.stop(), worker.stop()]));
  await readiness().toEqual({ code: 200, status: 'ok' });

  for (const [name, { line }] of Object.entries({ postgresql: database, temporal })) {
    line.cut();
    await readiness().toEqual({ code: 503, status: 'unavailable', unreachable: [name] });
    expect(await probe(port, '/metrics')).toContain(`godwit_worker_dependency_up{name="${name}"} 0`);
    expect(await probe(port, '/healthz')).toMatchObject({ code: 200 });
    line.restore();
    await readiness().toMatchObject({ code: 200 });
  }
  const { id } = await api.client.missions.submit({ agent: 'sequence-stepwise', input: { count: 0 } });
  expect(await api.client.missions.get(id, { wait: 300 })).toMatchObject({ status: 'completed' });
});

test('what waiting cannot mend is refused, and the variable is named', async (context) => {
  const stack = await stackFor(context, { worker: false });
  await expect(stack.startApi({ env: { GODWIT_ADMIN_KEY: '' } })).rejects.toThrow('GODWIT_ADMIN_KEY is not set');
  await stack.as('ana');
  await stack.startApi({ env: { GODWIT_ADMIN_KEY: '' } });

  const config = { models: { default: { api: 'openai', model: 'some-model' } } };
  await expect(stack.startWorker({ config })).rejects.toThrow('models.default.apiKey');

  if (inject('databaseEngine') !== 'pglite') {
    const changed = (change) => ({ DATABASE_URL: Object.assign(new URL(stack.env.DATABASE_URL), change).href });
    for (const env of [changed({ password: 'wrong' }), changed({ pathname: '/absent' })]) {
      for (const start of [stack.startApi, stack.startWorker, () => migrateDatabase(env)]) {
        await expect(start({ env })).rejects.toThrow('DATABASE_URL refused the connection');
      }
    }
    // In a process, since pg leaves this login open, and that holds up every `drop database` for a minute.
    const { code, stderr } = await runCli(['migrate'], changed({ password: '' }), stack.folder);
    expect([code, stderr]).toEqual([1, expect.stringContaining('DATABASE_URL refused the connection')]);
  }

  const unauthenticated = { ':status': 200, 'content-type': 'application/grpc', 'grpc-status': 16 };
  const refusing = createServer().on('stream', (stream) =>
    stream.resume().respond(unauthenticated, { endStream: true }),
  );
  await once(refusing.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => refusing.close());
  const env = { TEMPORAL_ADDRESS: `127.0.0.1:${refusing.address().port}` };
  await expect(stack.startWorker({ env })).rejects.toThrow(/refused the connection.*TEMPORAL_API_KEY/);
});

describe.concurrent('on SIGTERM', () => {
  const HEARTBEAT_MS = 3000;
  const config = { modules: [fixture('world-agents.ts')], engine: { heartbeatTimeout: `${HEARTBEAT_MS}ms` } };

  test('a worker is unready, sees its unsafe calls through and hands over, and no mission notices', async (context) => {
    const { expect } = context;
    const stack = await stackFor(context, { config, agents: sequence, worker: false });
    const held = gate();
    const world = await worldFor(context, ({ body }) => (body === 2 ? held.opened.then(() => body) : body));
    const leaving = await stack.spawn('worker', {
      GODWIT_WORKER_PORT: '0',
      GODWIT_CONCURRENCY: '7',
      GODWIT_DRAIN_TIME: '5m',
    });
    const input = { url: world.url, tool: 'pay', count: 4 };
    const missions = await Promise.all(EXECUTIONS.map((execution) => stack.submit(`sequence-${execution}`, input)));
    await world.called(4);
    expect(await probe(leaving.port, '/metrics')).toMatch(/^godwit_worker_activities 2$.*^godwit_worker_slots 7$/ms);

    const exited = leaving.stop();
    await expect.poll(() => probe(leaving.port, '/readyz'), PATIENTLY).toEqual({ code: 503, status: 'draining' });
    // A worker that fell silent while it drained would lose its steps in this time.
    await sleep(1.5 * HEARTBEAT_MS);
    held.open();
    expect(await exited).toBe(0);
    expect(world.calls).toHaveLength(4);

    await stack.startWorker();
    for (const mission of missions) {
      expect(await stack.settled(mission)).toMatchObject({ status: 'completed', result: [1, 2, 3, 4] });
      expect([...(await stack.ledger(mission, 'failure')), ...(await stack.ledger(mission, 'wait.opened'))]).toEqual(
        [],
      );
    }
    expect(world.calls).toHaveLength(8);
    expect(await stack.sql('select * from restarts')).toEqual([]);
  });

  test('a call that outlasts the drain time does not hold the worker, and is made again by another', async (context) => {
    const stack = await stackFor(context, { config, agents: sequence, worker: false });
    const world = await worldFor(context, (_, count) => (count === 1 ? gate().opened : 'second'));
    const leaving = await stack.spawn('worker', { GODWIT_DRAIN_TIME: '300ms', GODWIT_LOG_LEVEL: 'warn' });
    const mission = await stack.submit('sequence-stepwise', { url: world.url, tool: 'write_once' });
    await world.called();
    context.expect(await leaving.stop()).toBe(0);
    context.expect(leaving.stderr()).toContain('stopped with calls in flight');
    await stack.startWorker();
    context.expect(await stack.settled(mission)).toMatchObject({ status: 'completed', result: ['second'] });
    context.expect(world.calls[1].key).toBe(world.calls[0].key);
  });
});
