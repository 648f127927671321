import { setMaxListeners } from 'node:events';
import { sql } from 'kysely';
import { ABORT_KEY } from '../../../domain/ledger/kinds.ts';
import type { Log } from '../../log.ts';
import { Loop } from '../../loop.ts';
import type { Database } from '../db/database.ts';

const POLL_MS = 150;

/** Watches the missions that a worker has calls in flight for, with one query for all of them. */
export class AbortWatcher {
  /** A signal is slow to create, so a mission keeps its own from one call to the next. */
  readonly #missions = new Map<string, { controller: AbortController; calls: number }>();
  readonly #loop: Loop;
  #heads = new Map<string, number | null>();

  constructor(db: Database, log: Log) {
    this.#loop = new Loop('watching the missions in a call', POLL_MS, log, async () => {
      for (const [id, { calls }] of this.#missions) if (calls === 0) this.#missions.delete(id);
      const ids = [...this.#missions.keys()];
      const seen = ids.length > 0 ? await look(db, ids) : [];
      this.#heads = new Map(seen.map(({ id, head }) => [id, head]));
      for (const { id, aborted } of seen)
        if (aborted) this.#missions.get(id)?.controller.abort(new Error('The mission was aborted.'));
    });
  }

  /** The signal fires if the mission is aborted or erased. */
  async during<Result>(missionId: string, call: (signal: AbortSignal) => Promise<Result>): Promise<Result> {
    let mission = this.#missions.get(missionId);
    if (!mission) {
      mission = { controller: new AbortController(), calls: 0 };
      setMaxListeners(0, mission.controller.signal);
      this.#missions.set(missionId, mission);
    }
    mission.calls++;
    try {
      return await call(mission.controller.signal);
    } finally {
      mission.calls--;
    }
  }

  /** Whether the last poll covered this mission, and found its ledger ending at `head`. */
  sawAt(missionId: string, head: number): boolean {
    return this.#heads.get(missionId) === head;
  }

  stop(): Promise<void> {
    return this.#loop.stop();
  }
}

async function look(db: Database, ids: string[]) {
  const { rows } = await sql<{ id: string; head: number | null; aborted: boolean }>`
    select wanted as id, (select head from missions where id = wanted),
      exists (
        select from entries where mission_id = wanted and key = ${ABORT_KEY}
        union all select from tombstones where id = wanted
      ) as aborted
    from unnest(${ids}::text[]) as wanted`.execute(db);
  return rows;
}
