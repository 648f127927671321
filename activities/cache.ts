import { LRUCache } from 'lru-cache';
import type { Manifest } from '../domain/manifest.ts';
import { readEntries } from '../services/store/ledger.ts';
import { getManifest } from '../services/store/manifests.ts';
import { type Engine, persist } from './engine.ts';
import { LiveMission, MissionGone } from './live-mission.ts';

/** A mission that moved on to other workers is forgotten after this long. */
const IDLE_MS = 5 * 60_000;

/** The missions that this worker is running. A miss costs a replay and changes nothing else. */
export class MissionCache {
  readonly #engine: Engine;
  readonly #missions: LRUCache<string, LiveMission> | undefined;
  readonly #manifests = new LRUCache<string, Manifest>({ max: 200 });

  constructor(engine: Engine) {
    const max = engine.settings.cachedRuns;
    this.#engine = engine;
    this.#missions = max > 0 ? new LRUCache({ max, ttl: IDLE_MS, updateAgeOnGet: true }) : undefined;
  }

  async get(id: string): Promise<LiveMission> {
    const cached = this.#missions?.get(id);
    if (cached) return cached;
    const [started] = await persist(this.#engine, (db) => readEntries(db, id, { upTo: 1 }));
    if (started?.kind !== 'started') throw new MissionGone(id);
    const manifest = await this.#manifest(started.manifest);
    const pooled = started.parent !== undefined || manifest.agents.length > 0;
    // Parallel steps may have been opening it at the same time.
    const mission = this.#missions?.get(id) ?? new LiveMission(this.#engine, { id, started, manifest, pooled });
    this.#missions?.set(id, mission);
    return mission;
  }

  drop(id: string): void {
    this.#missions?.delete(id);
  }

  async #manifest(hash: string): Promise<Manifest> {
    const manifest = this.#manifests.get(hash) ?? (await persist(this.#engine, (db) => getManifest(db, hash)));
    this.#manifests.set(hash, manifest);
    return manifest;
  }
}
