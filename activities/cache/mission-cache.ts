import { setTimeout as sleep } from 'node:timers/promises';
import { getHeapStatistics } from 'node:v8';
import { LRUCache } from 'lru-cache';
import { MAX_EXPANSION } from '../../domain/base/size.ts';
import { loadRows, SMALL_BYTES } from '../../services/store/ledger/bodies.ts';
import { type Opening, readOpening } from '../../services/store/ledger/read.ts';
import { type Engine, withDbRetry } from '../engine.ts';
import { LiveMission, MissionGone } from './live-mission.ts';
import { pin } from './pins.ts';

/** An unused mission, such as one that other workers have taken over, is evicted after 5 minutes. */
const IDLE_MS = 5 * 60_000;
/** A large mission waits this long for room, before it is left to another worker or a later attempt. */
const ROOM_WAIT = { tries: 40, pauseMs: 50 };
/** A run in a host holds a thread there, so it is kept for only this long between two activities. */
const HOSTED_IDLE_MS = 10_000;

/** A mission that activities are working on. */
interface Use {
  activities: number;
  mission?: LiveMission;
  /** The most that it may take, while it is being loaded. */
  reserved: number;
  keep: boolean;
  /** Each replica of a hosted mission that these activities have used. With the cache off there are several. */
  hosted?: Set<LiveMission>;
}

/**
 * The missions that this worker is running, or has run lately. A miss costs a replay and changes nothing else. Those in
 * use get an eighth of the heap and the rest a sixteenth, since agent code holds copies of what is counted here.
 */
export class MissionCache {
  readonly #engine: Engine;
  readonly #inUse = new Map<string, Use>();
  readonly #idle: LRUCache<string, LiveMission> | undefined;
  readonly #maxBytes: number;
  readonly #releases = new Map<LiveMission, NodeJS.Timeout>();

  constructor(engine: Engine, heapBytes = getHeapStatistics().heap_size_limit) {
    const max = engine.settings.cachedRuns;
    const maxSize = Math.floor(heapBytes / 16);
    // The largest mission is still kept, or each of its steps would replay it.
    const sizeCalculation = ({ bytes }: LiveMission) => Math.min(bytes, Math.floor(maxSize * 0.75));
    this.#engine = engine;
    this.#maxBytes = heapBytes / 8;
    this.#idle = max > 0 ? new LRUCache({ max, maxSize, sizeCalculation, ttl: IDLE_MS }) : undefined;
  }

  /** Counts the mission as in use, until the function that is returned is called. */
  use(id: string): () => void {
    const use = this.#inUse.get(id) ?? { activities: 0, mission: this.#idle?.get(id), reserved: 0, keep: true };
    this.#idle?.delete(id);
    this.#inUse.set(id, use);
    use.activities++;
    use.keep = true;
    if (use.mission) this.#track(use, use.mission);
    return () => {
      if (--use.activities > 0) return;
      this.#inUse.delete(id);
      if (use.keep && use.mission) this.#idle?.set(id, use.mission);
      for (const mission of use.hosted ?? []) this.#release(mission, use.keep && this.#idle?.peek(id) === mission);
    };
  }

  /** A mission in use, if it is loaded. */
  find(id: string): LiveMission | undefined {
    return this.#idle && this.#inUse.get(id)?.mission;
  }

  /** Runs `load` once the missions in use leave room for a ledger of this size. Undefined if they do not in time. */
  async withRoom<Result>(id: string, storedBytes: number, load: () => Promise<Result>): Promise<Result | undefined> {
    const use = this.#inUse.get(id);
    if (!use || storedBytes <= SMALL_BYTES) return load();
    for (let tries = 0; this.#bytesBeside(use) >= this.#maxBytes; tries++) {
      if (tries === ROOM_WAIT.tries) return undefined;
      await sleep(ROOM_WAIT.pauseMs);
    }
    use.reserved = storedBytes * MAX_EXPANSION;
    try {
      return await load();
    } finally {
      use.reserved = 0;
    }
  }

  async get(id: string, known?: Opening): Promise<LiveMission> {
    const cached = this.find(id);
    if (cached) return cached;
    const [started] = await withDbRetry(this.#engine, async (db) => {
      const opening = known ?? (await readOpening(db, id));
      return loadRows(db, opening ? [opening] : [], (entry) => entry);
    });
    if (started?.kind !== 'started') throw new MissionGone(id);
    const pins = await pin(this.#engine, id, started, started.manifest);
    // A parallel step may have loaded it during the reads above.
    const mission = this.find(id) ?? new LiveMission(this.#engine, pins);
    const use = this.#inUse.get(id);
    if (use) this.#track(use, mission);
    return mission;
  }

  /** Forgets the mission once its activities have ended. */
  drop(id: string): void {
    const use = this.#inUse.get(id);
    if (use) use.keep = false;
  }

  #track(use: Use, mission: LiveMission): void {
    use.mission = mission;
    if (!mission.pins.manifest.host) return;
    use.hosted = (use.hosted ?? new Set()).add(mission);
    clearTimeout(this.#releases.get(mission));
    this.#releases.delete(mission);
  }

  #release(mission: LiveMission, later: boolean): void {
    this.#releases.delete(mission);
    if (later) this.#releases.set(mission, setTimeout(() => this.#release(mission, false), HOSTED_IDLE_MS).unref());
    else void mission.release();
  }

  /** No mission counts for more than half, so that a single one cannot keep all others out. */
  #bytesBeside(own: Use): number {
    let bytes = 0;
    for (const use of this.#inUse.values()) {
      if (use !== own) bytes += Math.min(Math.max(use.reserved, use.mission?.bytes ?? 0), this.#maxBytes / 2);
    }
    return bytes;
  }
}
