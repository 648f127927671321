import { randomUUID } from 'node:crypto';
import { type Engine, withDbRetry } from '../activities/engine.ts';
import type { ScheduleSpec } from '../domain/schedules/settings.ts';
import { Loop } from '../services/loop.ts';
import { addManifests, type Published, wakeVersionMissing } from '../services/store/deployment/manifests.ts';
import {
  heartbeatWorker,
  PRESENCE_INTERVAL_MS,
  type Presence,
  removeWorker,
} from '../services/store/deployment/workers.ts';
import type { Running } from './teardown.ts';

export interface Publisher extends Running {
  /** Announces that this worker now serves these agents. */
  publish(agents: Published[]): Promise<void>;
}

/** Heartbeats this worker's row in the database for as long as it takes work. */
export function startPresence(engine: Engine, schedules: ScheduleSpec[]): Publisher {
  const { db, log } = engine;
  const id = randomUUID();
  let presence: Presence | undefined;
  const loop = new Loop('saying that this worker runs', PRESENCE_INTERVAL_MS, log, async () => {
    if (presence?.since) await heartbeatWorker(db, presence);
  });
  return {
    async publish(agents) {
      const next: Presence = { id, agents, schedules };
      presence = next;
      await withDbRetry(engine, async (db) => {
        await addManifests(db, agents);
        next.since = await heartbeatWorker(db, next);
        await wakeVersionMissing(db, agents);
      });
    },
    async stop() {
      await loop.stop();
      await removeWorker(db, id).catch((err) => log.debug({ err }, 'this worker stays listed until that lapses'));
    },
  };
}
