import type { Pool } from './limit.ts';

/** A call's place in a queue. It outlives the activity that made it, so a long wait holds no worker. */
export interface Ticket {
  position: string;
  queue: string;
  missionId: string;
  step: string;
  /** `waiting` in an activity, `parked` without one, or `called` to come back. */
  state: 'waiting' | 'parked' | 'called';
  /** Its worker has not renewed it, or it has not answered the last call. */
  overdue: boolean;
  /** How often it was called without coming. */
  missed: number;
  /** Its step is no longer to be made: the mission was paused or cancelled, or the step has an outcome. */
  moot: boolean;
}

export interface PoolUse {
  held: number;
  /** The places that came back in the last moments, or will in the next. It estimates how fast the queue moves. */
  turnover: number;
}

export interface Dispatch {
  /** There is a place for each of these now. */
  admitted: Ticket[];
  /** These are worth an activity: the admitted ones, and those whose turn is expected within moments. */
  near: Ticket[];
  dropped: Ticket[];
}

/** A ticket keeps its turn through this many calls, and then the queue goes on without it. */
const MAX_MISSED = 5;

/**
 * Shares out the free places among tickets, which are given oldest first. A parked ticket counts like any other, so
 * that later ones cannot take its place while it is fetched. One that waits for its own pool holds up no other queue.
 */
export function dispatch(
  tickets: Ticket[],
  queues: ReadonlyMap<string, Pool[]>,
  use: ReadonlyMap<string, PoolUse>,
): Dispatch {
  const free = new Room(({ name, size }) => size - (use.get(name)?.held ?? 0));
  const soon = new Room(({ name, size }) => size - (use.get(name)?.held ?? 0) + (use.get(name)?.turnover ?? 0));
  const plan: Dispatch = { admitted: [], near: [], dropped: [] };
  for (const ticket of tickets) {
    const pools = queues.get(ticket.queue) ?? [];
    if (ticket.moot || (ticket.overdue && ticket.missed >= MAX_MISSED)) {
      plan.dropped.push(ticket);
      continue;
    }
    const [admitted, expected] = [free.take(pools), soon.take(pools)];
    if (admitted) plan.admitted.push(ticket);
    if (admitted || expected) plan.near.push(ticket);
  }
  return plan;
}

class Room {
  readonly #taken = new Map<string, number>();
  readonly #roomIn: (pool: Pool) => number;

  constructor(roomIn: (pool: Pool) => number) {
    this.#roomIn = roomIn;
  }

  /** Takes a place in every pool, or in none. */
  take(pools: Pool[]): boolean {
    const taken = ({ name }: Pool) => this.#taken.get(name) ?? 0;
    if (pools.some((pool) => taken(pool) >= this.#roomIn(pool))) return false;
    for (const pool of pools) this.#taken.set(pool.name, taken(pool) + 1);
    return true;
  }
}
