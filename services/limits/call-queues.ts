import { randomUUID } from 'node:crypto';
import { storable } from '../../domain/base/text.ts';
import { dispatch, type Ticket, TURNOVER_MS } from '../../domain/limits/dispatch.ts';
import type { Pool } from '../../domain/limits/limit.ts';
import type { Log } from '../log.ts';
import { Loop } from '../loop.ts';
import { type PlaceRequest, prunePlaces, readPoolUse, setPlaceTerms, takePlaces } from '../store/admission/places.ts';
import {
  callTickets,
  dropTickets,
  type QueuedCall,
  readFronts,
  renewTickets,
  TICKET_LEASE_MS,
} from '../store/admission/tickets.ts';
import type { Database } from '../store/db/database.ts';
import { Place } from './place.ts';

/** How often the queues are read: with a call waiting in this worker, with any ticket at all, and otherwise. */
const POLL_MS = { waiting: 25, parked: 250, idle: 1000 };
/** A call whose turn is not in sight stays this long, since parking it and waking it cost an activity. */
const PATIENCE_MS = 500;
const RENEW_MS = TICKET_LEASE_MS / 4;
const PRUNE_MS = 10_000;
/** After an outage any lease may have lapsed. Live workers get this long to renew theirs before places are given out. */
const RECOVERY_MS = 1500;
/** Node closes an idle connection after 4 s. */
const WARM_MS = 4000;
/** How long one call's length is taken as a guide to the next. */
const MEMORY_MS = 30_000;

const PRESENT = { state: 'waiting', overdue: false } as const;

interface Waiter extends QueuedCall, PlaceRequest {
  nearAt: number;
  resolve(place: Place | undefined): void;
}

export interface QueueOptions {
  queues(): ReadonlyMap<string, Pool[]>;
  /** How long a killed worker's places stay taken. */
  leaseMs: number;
  /** The most calls that wait in an activity, over all queues. */
  maxWaiting: number;
  draining: AbortSignal;
  /** Says that the outbox has been filled. */
  committed(): void;
}

/**
 * One worker's part in the queues of limited calls. A single loop speaks for all of its calls, so its load on the
 * database does not grow with their number. Each worker admits its own calls, and wakes any parked ones whose turn is near.
 */
export class CallQueues {
  readonly #db: Database;
  readonly #options: QueueOptions;
  readonly #leaseMs: number;
  readonly #loop: Loop;
  readonly #waiters = new Map<string, Waiter>();
  readonly #places = new Set<Place>();
  readonly #changed = new Set<Place>();
  /** By pool: the last call that this worker made. */
  readonly #lastCalls = new Map<string, { endedAt: number; tookMs: number }>();
  #sawTickets = false;
  #renewedAt = Date.now();
  #prunedAt = 0;
  #recoveredAt = 0;

  constructor(db: Database, log: Log, options: QueueOptions) {
    this.#db = db;
    this.#options = options;
    this.#leaseMs = Math.max(options.leaseMs, 2 * TURNOVER_MS);
    const interval = () => {
      if (this.#waiters.size > 0) return POLL_MS.waiting;
      return this.#sawTickets || this.#places.size > 0 ? POLL_MS.parked : POLL_MS.idle;
    };
    this.#loop = new Loop('admitting limited calls', interval, log, () => this.#round());
    options.draining.addEventListener('abort', () => {
      for (const waiter of this.#waiters.values()) this.#answer(waiter, undefined);
    });
  }

  /** Waits for the turn of a call that has a ticket. Undefined if that is not in sight, or if the worker is stopping. */
  async awaitTurn(call: QueuedCall, pools: Pool[]): Promise<Place | undefined> {
    if (this.#options.draining.aborted) return undefined;
    return new Promise((resolve) => {
      this.#waiters.set(keyOf(call), { holder: randomUUID(), pools, nearAt: Date.now(), resolve, ...call });
      this.#loop.nudge();
    });
  }

  /** The places of calls that are still running lapse with their lease. */
  async stop(): Promise<void> {
    await this.#loop.stop();
    await this.#report([...this.#changed]).catch(() => {});
  }

  async #round(): Promise<void> {
    const renewing = Date.now() - this.#renewedAt >= RENEW_MS;
    await this.#report([...(renewing ? this.#places : this.#changed)]);
    if (renewing && this.#waiters.size > 0) await renewTickets(this.#db, [...this.#waiters.values()]);
    const queues = this.#options.queues();
    const waiters = new Map(this.#waiters);
    const stored = queues.size > 0 ? await readFronts(this.#db, [...queues.keys()]) : [];
    // A call that waits here is present, even if its renewal is late or another worker has since parked its step.
    const tickets = stored.map((ticket) => (waiters.has(keyOf(ticket)) ? { ...ticket, ...PRESENT } : ticket));
    this.#sawTickets = tickets.length > 0;

    if (Date.now() - this.#renewedAt > this.#leaseMs * 0.75) this.#recoveredAt = Date.now() + RECOVERY_MS;
    if (renewing) this.#renewedAt = Date.now();
    if (Date.now() < this.#recoveredAt) return;

    const readAt = Date.now();
    const near = tickets.length > 0 ? await this.#dispatch(tickets, queues) : new Set();
    for (const [key, waiter] of waiters) {
      if (near.has(key)) waiter.nearAt = Date.now();
      else if (readAt - waiter.nearAt > PATIENCE_MS) this.#answer(waiter, undefined);
    }
    if (this.#sawTickets && Date.now() - this.#prunedAt > PRUNE_MS) {
      this.#prunedAt = Date.now();
      await prunePlaces(this.#db);
    }
  }

  /** Returns the keys of the calls whose turn is near. */
  async #dispatch(tickets: Ticket[], queues: ReadonlyMap<string, Pool[]>): Promise<Set<string>> {
    const pools = new Set(tickets.flatMap(({ queue }) => queues.get(queue)?.map(({ name }) => name) ?? []));
    const use = await readPoolUse(this.#db, [...pools]);
    for (const pool of pools) {
      const callMs = this.#lastCall(pool, MEMORY_MS)?.tookMs;
      use.set(pool, { held: 0, turnover: 0, callMs, ...use.get(pool) });
    }
    const { admitted, near, dropped } = dispatch(tickets, queues, use, this.#options.maxWaiting);

    const own = admitted.flatMap((ticket) => this.#waiters.get(keyOf(ticket)) ?? []);
    const holders = own.length > 0 ? await takePlaces(this.#db, own, this.#leaseMs) : undefined;
    for (const waiter of own) if (holders?.has(waiter.holder)) this.#admit(waiter);

    const absent = near.filter(
      (ticket) => (ticket.state === 'parked' || ticket.overdue) && !this.#waiters.has(keyOf(ticket)),
    );
    if (absent.length > 0) await callTickets(this.#db, absent);
    if (dropped.length > 0) await dropTickets(this.#db, dropped);
    if (absent.length + dropped.length > 0) this.#options.committed();
    if (dropped.length > 0) this.#loop.nudge();
    return new Set(near.map(keyOf));
  }

  #admit(waiter: Waiter): void {
    const { holder, pools } = waiter;
    const admittedAt = Date.now();
    const warm = pools.some(({ name }) => this.#lastCall(name, WARM_MS));
    const place = new Place(holder, pools, warm, () => {
      const call = { endedAt: Date.now(), tookMs: Date.now() - admittedAt };
      if (place.hasEnded && place.wasUsed) for (const { name } of pools) this.#lastCalls.set(name, call);
      this.#changed.add(place);
      this.#loop.nudge();
    });
    this.#places.add(place);
    if (!this.#answer(waiter, place)) place.returnIfUnused();
  }

  #lastCall(pool: string, withinMs: number) {
    const call = this.#lastCalls.get(pool);
    return call && Date.now() - call.endedAt < withinMs ? call : undefined;
  }

  /** False if it has had its answer. */
  #answer(waiter: Waiter, place: Place | undefined): boolean {
    if (this.#waiters.get(keyOf(waiter)) !== waiter) return false;
    this.#waiters.delete(keyOf(waiter));
    waiter.resolve(place);
    return true;
  }

  /** If this fails, the next renewal reports the same places. */
  async #report(places: Place[]): Promise<void> {
    if (places.length === 0) return;
    const ended = places.filter(({ hasEnded }) => hasEnded);
    const terms = places.flatMap((place) => place.terms(this.#leaseMs));
    this.#changed.clear();
    await setPlaceTerms(this.#db, terms);
    for (const place of ended) this.#places.delete(place);
  }
}

function keyOf({ missionId, step }: { missionId: string; step: string }): string {
  return `${missionId} ${storable(step)}`;
}
