import { setTimeout as sleep } from 'node:timers/promises';
import type { Log } from '../../log.ts';
import { Loop } from '../../loop.ts';
import type { Database } from '../db/database.ts';
import { type Chunk, markWatched, pruneWatched, readChunks, type Wanted } from './text-chunks.ts';

const POLL_MS = 50;
const IDLE_MS = 1000;
/** A worker goes on storing text for up to three of these after the last reader has left. */
const RENEW_MS = 10_000;

/** Serves all of a process's readers of streamed text with one query every 50 ms, and tells workers which missions they read. */
export class TextFeed {
  readonly #waiting = new Map<(chunks: Chunk[]) => void, Wanted>();
  readonly #readers = new Map<string, number>();
  readonly #unmarked = new Set<string>();
  readonly #polling: Loop;
  readonly #marking: Loop;
  #renewedAt = 0;

  constructor(db: Database, log: Log) {
    this.#polling = new Loop('reading streamed text', IDLE_MS, log, async () => {
      const waiting = [...this.#waiting];
      if (waiting.length === 0) return false;
      const read = async () => {
        const found = await readChunks(
          db,
          waiting.map(([, wanted]) => wanted),
        );
        for (const [index, [give]] of waiting.entries()) if (found[index]?.length) give(found[index]);
      };
      await Promise.all([read(), sleep(POLL_MS)]);
      return true;
    });
    this.#marking = new Loop('saying which missions are read', RENEW_MS / 2, log, async () => {
      const renews = Date.now() - this.#renewedAt >= RENEW_MS;
      const ids = [...(renews ? this.#readers.keys() : this.#unmarked)];
      if (ids.length === 0) return;
      await markWatched(db, ids, 3 * RENEW_MS);
      for (const id of ids) this.#unmarked.delete(id);
      if (!renews) return;
      this.#renewedAt = Date.now();
      await pruneWatched(db);
    });
  }

  /** Has workers store this mission's text, until the function that is returned is called. */
  watch(missionId: string): () => void {
    const count = (change: number) => {
      const readers = (this.#readers.get(missionId) ?? 0) + change;
      if (readers > 0) return void this.#readers.set(missionId, readers);
      this.#readers.delete(missionId);
      this.#unmarked.delete(missionId);
    };
    if (!this.#readers.has(missionId)) {
      this.#unmarked.add(missionId);
      this.#marking.nudge();
    }
    count(1);
    return () => count(-1);
  }

  /** The next chunks, or undefined once `until` has resolved. */
  next(wanted: Wanted, until: Promise<void>): Promise<Chunk[] | undefined> {
    return new Promise((resolve) => {
      const give = (chunks?: Chunk[]) => {
        this.#waiting.delete(give);
        resolve(chunks);
      };
      this.#waiting.set(give, wanted);
      void until.then(() => give());
      this.#polling.nudge();
    });
  }

  async stop(): Promise<void> {
    await Promise.all([this.#polling.stop(), this.#marking.stop()]);
  }
}
