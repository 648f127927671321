import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { clockOffset, type Sample, sample, toExposition, WORKER_METRICS } from '../domain/telemetry/metric.ts';
import { TIMED_OUT, withTimeout } from '../services/timeout.ts';
import type { Running } from './teardown.ts';

/** The worker state that the probes report. */
export interface Vitals {
  phase: 'starting' | 'running' | 'draining';
  slots: number;
  activities(): number;
  /** The hosts' metrics. A host that is down leaves the worker ready, since other agents still run. */
  hosts?(): Sample[];
  /** Health checks by name. Each rejects if its dependency is unusable. */
  dependencies: Record<string, () => Promise<unknown>>;
}

const CHECK_TIMEOUT_MS = 2000;

/** Serves a worker's probes and metrics. It opens first and closes last, so it can report starting and draining. */
export async function startProbes(address: { host: string; port: number }, vitals: Vitals) {
  const routes: Record<string, () => Promise<Answer>> = {
    '/healthz': async () => json(200, { status: 'ok' }),
    '/readyz': () => readiness(vitals),
    '/metrics': () => metrics(vitals),
  };
  const server = createServer(async (request, response) => {
    const route = routes[request.url?.replace(/\?.*/, '') ?? ''];
    const { status, type, body } = route ? await route() : json(404, { routes: Object.keys(routes) });
    response.writeHead(status, { 'content-type': type }).end(body);
  });
  await once(server.listen(address), 'listening').catch((error) => {
    if (error.code !== 'EADDRINUSE') throw error;
    throw new Error(`Port ${address.port} is in use on ${address.host}. Set GODWIT_WORKER_PORT to another.`);
  });
  const stop: Running['stop'] = async () => {
    server.close().closeAllConnections();
  };
  return { port: (server.address() as AddressInfo).port, stop };
}

interface Answer {
  status: number;
  type: string;
  body: string;
}

function json(status: number, body: object): Answer {
  return { status, type: 'application/json', body: JSON.stringify(body) };
}

async function readiness(vitals: Vitals): Promise<Answer> {
  if (vitals.phase !== 'running') return json(503, { status: vitals.phase });
  const unreachable = (await check(vitals)).filter(({ up }) => !up).map(({ name }) => name);
  return unreachable.length > 0 ? json(503, { status: 'unavailable', unreachable }) : json(200, { status: 'ok' });
}

async function metrics(vitals: Vitals): Promise<Answer> {
  const samples = [
    sample('godwit_worker_activities', {}, vitals.activities()),
    sample('godwit_worker_slots', {}, vitals.slots),
    clockOffset(),
    ...(vitals.hosts?.() ?? []),
    ...(await check(vitals)).map(({ name, up }) => sample('godwit_worker_dependency_up', { name }, Number(up))),
  ];
  return { status: 200, type: 'text/plain; version=0.0.4; charset=utf-8', body: toExposition(samples, WORKER_METRICS) };
}

function check({ dependencies }: Vitals): Promise<{ name: string; up: boolean }[]> {
  return Promise.all(
    Object.entries(dependencies).map(async ([name, ask]) => {
      const answer = await withTimeout(CHECK_TIMEOUT_MS, ask()).catch(() => TIMED_OUT);
      return { name, up: answer !== TIMED_OUT };
    }),
  );
}
