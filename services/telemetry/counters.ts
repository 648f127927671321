import { sql } from 'kysely';
import type { Entry } from '../../domain/ledger/entry.ts';
import { countsOf, type Sample } from '../../domain/telemetry/metric.ts';
import type { Log } from '../log.ts';
import { Loop } from '../loop.ts';
import type { Database } from '../store/db/database.ts';

const FLUSH_MS = 1000;

/** Counts a worker's appends in memory, and flushes to the database each second, outside any append. */
export class Counters {
  readonly #db: Database;
  readonly #log: Log;
  readonly #loop: Loop;
  #unsaved = new Map<string, Sample>();

  constructor(db: Database, log: Log) {
    this.#db = db;
    this.#log = log;
    this.#loop = new Loop('saving metrics', FLUSH_MS, log, () => this.#flush());
  }

  count(agent: string, entries: Entry[]): void {
    for (const entry of entries) this.add(countsOf(agent, entry));
  }

  async stop(): Promise<void> {
    await this.#loop.stop();
    await this.#flush().catch((err) => this.#log.debug({ err }, 'the last metrics were not saved'));
  }

  add(samples: Sample[]): void {
    for (const sample of samples) {
      const key = sample.metric + sample.series;
      const known = this.#unsaved.get(key);
      if (known) known.value += sample.value;
      else this.#unsaved.set(key, sample);
    }
  }

  async #flush(): Promise<void> {
    const samples = [...this.#unsaved.values()];
    if (samples.length === 0) return;
    this.#unsaved = new Map();
    try {
      await addToCounters(this.#db, samples);
    } catch (error) {
      this.add(samples);
      throw error;
    }
  }
}

export async function addToCounters(db: Database, samples: Sample[]): Promise<void> {
  // Rows are locked in sorted order, so that two workers cannot deadlock.
  await sql`
    insert into counters (metric, series, value)
    select * from json_to_recordset(${JSON.stringify(samples)}) as added (metric text, series text, value float8)
    order by metric, series
    on conflict (metric, series) do update set value = counters.value + excluded.value`.execute(db);
}
