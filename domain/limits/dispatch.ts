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
  /** How long its last call took, if this worker made one lately. */
  callMs?: number;
}

export interface Dispatch {
  /** Each of these waits in an activity, and there is a place for it now. */
  admitted: Ticket[];
  /** These are worth an activity, since their turn has come or is expected within seconds. */
  near: Ticket[];
  dropped: Ticket[];
}

/** A queue's pace is judged by the places that come back within this time of now. A lease must be longer. */
export const TURNOVER_MS = 2000;
/** A turn is near if it comes within three such times. Less parks more calls, each at the cost of two activities. */
const HORIZON = 3;
/** A ticket keeps its turn through this many calls, and then the queue goes on without it. */
const MAX_MISSED = 5;

function isAbsent({ state, overdue }: Ticket): boolean {
  return state !== 'waiting' || overdue;
}

/**
 * Shares out the free places among tickets, which are given oldest first. One that waits for a pool of its own holds up
 * no other queue. At most `maxWaiting` are near without being admitted.
 */
export function dispatch(
  tickets: Ticket[],
  queues: ReadonlyMap<string, Pool[]>,
  use: ReadonlyMap<string, PoolUse>,
  maxWaiting: number,
): Dispatch {
  const freeIn = ({ name, size }: Pool) => size - (use.get(name)?.held ?? 0);
  const turnoverOf = (pool: Pool) => paceOf(pool, use.get(pool.name));
  const isSlow = (pool: Pool) => (pool.windowMs ? pool.windowMs > TURNOVER_MS : turnoverOf(pool) < 4 * pool.size);
  const free = new Room(freeIn);
  const soon = new Room((pool) => freeIn(pool) + HORIZON * turnoverOf(pool));

  const plan: Dispatch = { admitted: [], near: [], dropped: [] };
  for (const ticket of tickets) {
    const pools = queues.get(ticket.queue) ?? [];
    if (ticket.moot || (ticket.overdue && ticket.missed >= MAX_MISSED)) {
      plan.dropped.push(ticket);
      continue;
    }
    // While an absent call is fetched, its place is kept for it, unless the next comes within moments anyway.
    const admitted = free.fits(pools);
    if (admitted) free.take(isAbsent(ticket) ? pools.filter(isSlow) : pools);
    const expected = soon.fits(pools) && plan.near.length < maxWaiting;
    if (admitted && !isAbsent(ticket)) plan.admitted.push(ticket);
    if (!admitted && !expected) continue;
    soon.take(pools);
    plan.near.push(ticket);
  }
  return plan;
}

/**
 * A pool with a free place is held up by waking its calls, and not by its size. Its turnover then understates its pace,
 * and would have ever fewer calls woken. So the length of a call says what it could do.
 */
function paceOf({ size, windowMs }: Pool, { held, turnover, callMs }: PoolUse = { held: 0, turnover: 0 }): number {
  if (windowMs || held >= size || callMs === undefined) return turnover;
  return Math.max(turnover, Math.floor((size * TURNOVER_MS) / Math.max(callMs, 1)));
}

class Room {
  readonly #taken = new Map<string, number>();
  readonly #roomIn: (pool: Pool) => number;

  constructor(roomIn: (pool: Pool) => number) {
    this.#roomIn = roomIn;
  }

  fits(pools: Pool[]): boolean {
    return pools.every((pool) => (this.#taken.get(pool.name) ?? 0) < this.#roomIn(pool));
  }

  take(pools: Pool[]): void {
    for (const { name } of pools) this.#taken.set(name, (this.#taken.get(name) ?? 0) + 1);
  }
}
