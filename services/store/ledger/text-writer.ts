import { setTimeout as sleep } from 'node:timers/promises';
import type { Log } from '../../log.ts';
import { Loop } from '../../loop.ts';
import type { Database } from '../db/database.ts';
import { deleteChunks, findWatched, insertChunks } from './text-chunks.ts';

export interface TextStream {
  write(text: string): void;
  /** Call it once the turn's entry is recorded. */
  close(): void;
}

interface Stream {
  missionId: string;
  step: string;
  attempt: number;
  place: number;
  unwritten: string;
  /** Undefined until it has been looked up. */
  watched?: boolean;
}

const BATCH_MS = 50;
/** How soon a reader who comes in mid-turn gets the text so far. */
const LOOK_MS = 250;

/** Stores the text of all of a worker's turns in one statement every 50 ms, and none of a mission that nobody is reading. */
export class TextWriter {
  readonly #db: Database;
  readonly #loop: Loop;
  readonly #open = new Set<Stream>();
  readonly #closed: Stream[] = [];
  #lookedAt = 0;

  constructor(db: Database, log: Log) {
    this.#db = db;
    this.#loop = new Loop('storing streamed text', LOOK_MS, log, async () => {
      await Promise.all([this.#flush(), this.#open.size > 0 && sleep(BATCH_MS)]);
      return [...this.#open].some(({ watched }) => watched);
    });
  }

  open(missionId: string, step: string, attempt: number): TextStream {
    const stream: Stream = { missionId, step, attempt, place: 0, unwritten: '' };
    let begun = false;
    return {
      write: (text) => {
        stream.unwritten += text;
        if (begun) return;
        begun = true;
        this.#open.add(stream);
        this.#loop.nudge();
      },
      close: () => {
        begun = true;
        this.#open.delete(stream);
        if (stream.place > 0 || attempt > 1) this.#closed.push(stream);
      },
    };
  }

  async stop(): Promise<void> {
    await this.#loop.stop();
    await this.#flush().catch(() => {});
  }

  /** A chunk that fails leaves a gap, at which its readers wait for the turn's entry. */
  async #flush(): Promise<void> {
    const all = [...this.#open];
    if (
      all.some(({ watched }) => watched === undefined) ||
      (all.length > 0 && Date.now() - this.#lookedAt >= LOOK_MS)
    ) {
      this.#lookedAt = Date.now();
      const watched = await findWatched(
        this.#db,
        all.map(({ missionId }) => missionId),
      );
      for (const stream of all) stream.watched = watched.has(stream.missionId);
    }
    const chunks = [...this.#open].flatMap((stream) => {
      const { watched, unwritten: text, ...place } = stream;
      if (!watched || !text) return [];
      Object.assign(stream, { unwritten: '', place: stream.place + 1 });
      return { text, ...place };
    });
    if (chunks.length > 0) await insertChunks(this.#db, chunks);
    if (this.#closed.length > 0) await deleteChunks(this.#db, this.#closed.splice(0));
  }
}
