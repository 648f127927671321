import { ABORT_KEY } from '../../domain/entry.ts';
import type { Log } from '../log.ts';
import { Loop } from '../loop.ts';
import type { Database } from './database.ts';

const POLL_MS = 200;

/** Tells a worker's calls in flight that their mission was aborted or erased, with one query for all of them. */
export class Aborts {
  readonly #watched = new Map<AbortController, string>();
  readonly #loop: Loop;

  constructor(db: Database, log: Log) {
    this.#loop = new Loop('looking for aborts', POLL_MS, log, async () => {
      if (this.#watched.size === 0) return;
      const ids = [...new Set(this.#watched.values())];
      const rows = await db
        .selectFrom('entries')
        .select('mission_id')
        .where('mission_id', 'in', ids)
        .where('key', '=', ABORT_KEY)
        .unionAll(db.selectFrom('tombstones').select('id as mission_id').where('id', 'in', ids))
        .execute();
      const aborted = new Set(rows.map((row) => row.mission_id));
      for (const [call, id] of this.#watched) if (aborted.has(id)) call.abort(new Error('The mission was aborted.'));
    });
  }

  async during<Result>(missionId: string, call: (signal: AbortSignal) => Promise<Result>): Promise<Result> {
    const controller = new AbortController();
    this.#watched.set(controller, missionId);
    try {
      return await call(controller.signal);
    } finally {
      this.#watched.delete(controller);
    }
  }

  stop(): Promise<void> {
    return this.#loop.stop();
  }
}
