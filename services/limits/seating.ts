import type { Log } from '../log.ts';
import { Loop } from '../loop.ts';
import { fillSeats, withQueuedMissions } from '../store/admission/seats.ts';
import type { Database } from '../store/db/database.ts';

const POLL_MS = 1000;

/** A mission that leaves its seat passes it on. This fills the rest: after a raised limit, a crash or an erasure. */
export function startSeating(db: Database, log: Log, sizes: () => ReadonlyMap<string, number>, committed: () => void) {
  return new Loop('seating queued missions', POLL_MS, log, async () => {
    const limited = sizes();
    if (limited.size === 0) return;
    for (const agent of await withQueuedMissions(db, [...limited.keys()])) {
      if ((await fillSeats(db, agent, limited.get(agent) ?? 0)).length > 0) committed();
    }
  });
}
