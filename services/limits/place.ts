import { setImmediate as macrotask, setTimeout as sleep } from 'node:timers/promises';
import type { Pool } from '../../domain/limits/limit.ts';
import type { PlaceTerm } from '../store/admission/places.ts';

/**
 * A server counts a call when it arrives, which we cannot see. It has arrived once it is answered, and is taken to have
 * after this long. More lowers the rate that slow calls reach; less lets a delayed call crowd later ones.
 */
const TRANSIT_MS = { warm: 200, cold: 2000 };

/** What one call holds in its pools, from its admission until it has ended. */
export class Place {
  readonly #holder: string;
  readonly #pools: Pool[];
  readonly #warm: boolean;
  readonly #changed: (place: Place) => void;
  #begun = false;
  #arrivedAt: number | undefined;
  #ended = false;

  /** Unless `warm`, the call may first have to load code and open a connection. */
  constructor(holder: string, pools: Pool[], warm: boolean, changed: (place: Place) => void) {
    this.#holder = holder;
    this.#pools = pools;
    this.#warm = warm;
    this.#changed = changed;
  }

  get hasEnded(): boolean {
    return this.#ended;
  }

  get wasUsed(): boolean {
    return this.#begun;
  }

  /** Call it as the call begins. The place is held until `running` settles. */
  holdDuring(running: Promise<unknown>): void {
    this.#begun = true;
    const end = () => this.#end();
    running.then(end, end);
    if (this.#pools.some(({ windowMs }) => windowMs)) void this.#awaitArrival();
  }

  /** Gives the place back as if it had never been taken, unless its call has begun. */
  returnIfUnused(): void {
    if (!this.#begun) this.#end();
  }

  /** When each part comes back, if the worker says no more. */
  terms(leaseMs: number): PlaceTerm[] {
    return this.#pools.map(({ name, windowMs }) => ({
      holder: this.#holder,
      pool: name,
      freesInMs: this.#freesInMs(windowMs, leaseMs),
    }));
  }

  #freesInMs(windowMs: number | undefined, leaseMs: number): number {
    if (windowMs && this.#arrivedAt !== undefined) return this.#arrivedAt + windowMs - performance.now();
    return this.#ended ? 0 : leaseMs + (windowMs ?? 0);
  }

  async #awaitArrival(): Promise<void> {
    await sleep(this.#warm ? TRANSIT_MS.warm : TRANSIT_MS.cold, undefined, { ref: false });
    // If this process stalled, the request is only now being written.
    await macrotask();
    if (this.#ended) return;
    this.#arrivedAt = performance.now();
    this.#changed(this);
  }

  #end(): void {
    if (this.#begun) this.#arrivedAt ??= performance.now();
    this.#ended = true;
    this.#changed(this);
  }
}
