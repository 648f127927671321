import { type Engine, withDbRetry } from '../activities/engine.ts';
import type { Agent } from '../agents/agent.ts';
import { type DeployedLimits, type Pool, poolsOf } from '../domain/limits/limit.ts';
import { CallQueues } from '../services/limits/call-queues.ts';
import { startCapRelease } from '../services/limits/cap-release.ts';
import { startSeating } from '../services/limits/seating.ts';
import { dropOtherSeats } from '../services/store/admission/seats.ts';
import { dropOtherTickets } from '../services/store/admission/tickets.ts';
import type { Config } from './config/schema.ts';
import type { Models } from './models.ts';
import type { Teardown } from './teardown.ts';
import type { BoundTool } from './toolbox.ts';

/** A limit belongs to a name. Of several tools with one name, the first that has a limit sets it for all. */
export function deployedLimits(agents: Agent[], tools: BoundTool[], models: Models): DeployedLimits {
  const calls = new Map<string, Pool[]>();
  function add(queue: string, pools: Pool[]) {
    if (pools.length > 0 && !calls.has(queue)) calls.set(queue, pools);
  }
  for (const { spec, limit, server, serverLimit } of tools) {
    const queue = `tool:${spec.name}`;
    add(queue, [...poolsOf(queue, limit), ...poolsOf(`server:${server}`, serverLimit)]);
  }
  for (const [name, limit] of models.limits) add(`model:${name}`, poolsOf(`model:${name}`, limit));
  const missions = agents.flatMap(({ name, concurrency }) => (concurrency ? [[name, concurrency] as const] : []));
  return { calls, missions: new Map(missions) };
}

/** Has a worker enforce its limits, and releases what still waits for a limit that has been removed. */
export async function startLimits(engine: Engine, config: Config, teardown: Teardown): Promise<void> {
  const { db, log, draining, committed } = engine;
  const { calls, missions } = engine.deployment.limits;
  await withDbRetry(engine, (db) => dropOtherTickets(db, [...calls.keys()]));
  await withDbRetry(engine, (db) => dropOtherSeats(db, [...missions.keys()]));

  // Twice the time after which a silent worker's steps move, so that a stall does not free a running call's place.
  const leaseMs = 2 * config.engine.heartbeatTimeout;
  const queues = () => engine.deployment.limits.calls;
  // The other half of a worker's slots is for calls that have no limit.
  const maxWaiting = (engine.slots?.size ?? 0) / 2;
  engine.callQueues = teardown.add(new CallQueues(db, log, { queues, leaseMs, maxWaiting, draining, committed }));
  engine.caps = config.caps;
  teardown.add(startCapRelease(db, log, config.caps, committed));
  teardown.add(startSeating(db, log, () => engine.deployment.limits.missions, committed));
}
