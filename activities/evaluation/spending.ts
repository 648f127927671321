import { sql } from 'kysely';
import pLimit, { type LimitFunction } from 'p-limit';
import { type Budget, METERS, type Usage } from '../../domain/budget/budget.ts';
import { type Need, type Reserved, reserve } from '../../domain/budget/reservation.ts';
import { addUsage, NO_USAGE } from '../../domain/evaluation/observer.ts';
import type { Database } from '../../services/store/db/database.ts';
import { meterColumn } from '../../services/store/db/mission-row.ts';

/** The next model call might take the evaluation past its limit. Nothing is recorded, so it can go on with a higher one. */
export class LimitReached extends Error {}

/** One limit over every model call of an evaluation. All of them are made by this process, on a database of their own. */
export class Spending {
  readonly #db: Database;
  readonly #limit: Budget;
  readonly #stopped: AbortSignal;
  readonly #atOnce: LimitFunction;
  readonly #inTurn = pLimit(1);
  /** The most that each call in flight can cost. */
  readonly #inFlight = new Map<Promise<unknown>, Reserved>();

  constructor(db: Database, limit: Budget, concurrency: number, stopped: AbortSignal) {
    this.#db = db;
    this.#limit = limit;
    this.#stopped = stopped;
    this.#atOnce = pLimit(concurrency);
  }

  /** It includes the reservation of each call that is in flight, or was lost in a crash. */
  async spent(): Promise<Usage> {
    const sums = METERS.map(
      (meter) => sql`coalesce(sum(${sql.ref(meterColumn('usage', meter))}), 0)::float8 as ${sql.ref(meter)}`,
    );
    const { rows } = await sql<Usage>`select ${sql.join(sums)} from missions where parent_id is null`.execute(this.#db);
    return rows[0] as Usage;
  }

  /** Makes the call once its worst case fits. It is never given fewer tokens, which would change what is being measured. */
  within(need: Need, call: () => Promise<unknown>): Promise<unknown> {
    const worst = reserve({}, NO_USAGE, need) as Reserved;
    return this.#atOnce(async () => (await this.#inTurn(() => this.#admit(worst, call))).called);
  }

  async #admit(worst: Reserved, call: () => Promise<unknown>) {
    for (;;) {
      // Noted before the read, so that a call which ends meanwhile is counted twice rather than not at all.
      const others = new Map(this.#inFlight);
      const total = [worst, ...others.values()].reduce<Usage>(addUsage, await this.spent());
      this.#stopped.throwIfAborted();
      if (METERS.every((meter) => total[meter] <= (this.#limit[meter] ?? Infinity))) break;
      if (others.size === 0) throw new LimitReached();
      await Promise.race(others.keys()).catch(() => {});
    }
    const called: Promise<unknown> = call().finally(() => this.#inFlight.delete(called));
    this.#inFlight.set(called, worst);
    return { called };
  }
}
