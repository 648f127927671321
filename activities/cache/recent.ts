import type { Entry } from '../../domain/ledger/entry.ts';
import { isOutcome } from '../../domain/ledger/kinds.ts';

const KEPT = { entries: 32, bytes: 128_000 };

/** An entry that needs no read. `bytes` is the heap that it takes. */
export interface Held {
  seq: number;
  kind: Entry['kind'];
  bytes: number;
  entry: Entry;
}

/** The last entries that a replica has taken in, without a gap. A turn finds the one before it here, and what that cited. */
export class Recent {
  bytes = 0;
  readonly #held: Held[] = [];

  add(entry: Entry, bytes: number): void {
    const { seq, kind } = entry;
    const follows = this.#held.at(-1)?.seq === seq - 1;
    if (!follows) [this.#held.length, this.bytes] = [0, 0];
    this.#held.push({ seq, kind, bytes, entry });
    this.bytes += bytes;
    while (this.#held.length > KEPT.entries || this.bytes > KEPT.bytes) this.bytes -= this.#held.shift()?.bytes ?? 0;
  }

  /** Undefined unless it holds every entry in that range. */
  between(after: number, upTo: number): Held[] | undefined {
    const [first, last] = [this.#held[0], this.#held.at(-1)];
    if (!first || !last || first.seq > after + 1 || last.seq < upTo) return undefined;
    return this.#held.filter(({ seq }) => seq > after && seq <= upTo);
  }

  /** Undefined unless it holds the outcome of each. */
  outcomesOf(steps: string[]): Held[] | undefined {
    const found = this.#held.filter(({ entry }) => isOutcome(entry) && steps.includes(entry.step));
    return found.length === new Set(steps).size ? found : undefined;
  }
}
