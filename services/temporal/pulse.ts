import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import type { CallInFlight } from '../../domain/mission/mission.ts';
import type { Log } from '../log.ts';
import { Loop } from '../loop.ts';
import type { Database } from '../store/db/database.ts';
import { type Held, renewPulse } from '../store/deployment/pulses.ts';

export const BEATS_PER_TIMEOUT = 5;
const MAX_CALLS_SHOWN = 10;

/** An activity that this worker is running. */
export interface Holding {
  missionId: string;
  calls(): Iterable<CallInFlight>;
  /** Called on every beat. While the worker is `unheard`, only a heartbeat to Temporal shows that it lives. */
  onBeat(unheard: boolean): void;
}

/** A worker's one sign of life for all its activities: a row that it renews five times in each `timeoutMs`. */
export class Pulse {
  /** Its identity in Temporal, which is how another worker finds its activities. */
  readonly id = `${process.pid}@${hostname()} ${randomUUID().slice(0, 8)}`;
  readonly #holdings = new Set<Holding>();
  readonly #beatMs: number;
  readonly #loop: Loop;
  readonly #timer: NodeJS.Timeout;
  #renewedAt = performance.now();

  constructor(db: Database, log: Log, timeoutMs: number) {
    this.#beatMs = timeoutMs / BEATS_PER_TIMEOUT;
    this.#loop = new Loop('saying what this worker holds', this.#beatMs, log, async () => {
      const sentAt = performance.now();
      await renewPulse(db, this.id, this.#held());
      this.#renewedAt = sentAt;
    });
    // Not in the loop, which a silent connection would hold up.
    this.#timer = setInterval(() => {
      const { isUnheard } = this;
      for (const holding of this.#holdings) holding.onBeat(isUnheard);
    }, this.#beatMs);
  }

  /** Two renewals are missing, so others may soon take this worker for dead. */
  get isUnheard(): boolean {
    return performance.now() - this.#renewedAt > 2 * this.#beatMs;
  }

  /** Returns what ends it. */
  hold(holding: Holding): () => void {
    this.#holdings.add(holding);
    return () => this.#holdings.delete(holding);
  }

  /** The row stays, so that whatever a drain left unfinished is taken over. */
  async stop(): Promise<void> {
    clearInterval(this.#timer);
    await this.#loop.stop();
  }

  #held(): Held {
    return new Map(Array.from(this.#holdings, (each) => [each.missionId, [...each.calls()].slice(0, MAX_CALLS_SHOWN)]));
  }
}
