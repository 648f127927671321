import type { Log } from '../log.ts';
import { Loop } from '../loop.ts';
import type { Database } from './database.ts';

interface Watcher {
  missionId: string;
  head: number;
  wake(): void;
}

const POLL_MS = 50;

/** Tells readers when a ledger grows. One query serves them all, and no connection is held for any of them. */
export class Heads {
  readonly #watchers = new Set<Watcher>();
  readonly #loop: Loop;

  constructor(db: Database, log: Log) {
    this.#loop = new Loop('watching ledgers', POLL_MS, log, async () => {
      const watchers = [...this.#watchers];
      if (watchers.length === 0) return;
      const ids = watchers.map((watcher) => watcher.missionId);
      const rows = await db
        .selectFrom('missions')
        .select(['id', 'head'])
        .where((eb) => eb('id', '=', eb.fn.any(eb.val(ids))))
        .execute();
      const heads = new Map(rows.map((row) => [row.id, row.head]));
      for (const watcher of watchers) if (heads.get(watcher.missionId) !== watcher.head) watcher.wake();
    });
  }

  /** Resolves when the mission's head is no longer `head`, after `timeoutMs`, or on the signal: whichever is first. */
  moved(missionId: string, head: number, timeoutMs: number, signal: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      const wake = () => {
        this.#watchers.delete(watcher);
        clearTimeout(timer);
        signal.removeEventListener('abort', wake);
        resolve();
      };
      const watcher = { missionId, head, wake };
      const timer = setTimeout(wake, signal.aborted ? 0 : timeoutMs);
      signal.addEventListener('abort', wake);
      this.#watchers.add(watcher);
    });
  }

  stop(): Promise<void> {
    return this.#loop.stop();
  }
}
