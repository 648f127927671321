import { LRUCache } from 'lru-cache';
import type { EntryOf } from '../../domain/ledger/entry.ts';
import type { Manifest } from '../../domain/mission/manifest.ts';
import { getManifest } from '../../services/store/deployment/manifests.ts';
import { type Engine, withDbRetry } from '../engine.ts';

export interface Pins {
  id: string;
  started: EntryOf<'started'>;
  manifest: Manifest;
  /** The manifest's hash. */
  hash: string;
  /** It has a parent or may have children, with whom it shares a budget. */
  sharesBudget: boolean;
}

/** Keyed by content, so an entry is never out of date. */
const manifests = new LRUCache<string, Manifest>({ max: 200 });

export async function manifestOf(engine: Engine, hash: string): Promise<Manifest> {
  const manifest = manifests.get(hash) ?? (await withDbRetry(engine, (db) => getManifest(db, hash)));
  manifests.set(hash, manifest);
  return manifest;
}

export async function pin(engine: Engine, id: string, started: Pins['started'], hash: string): Promise<Pins> {
  const manifest = await manifestOf(engine, hash);
  return { id, started, manifest, hash, sharesBudget: started.parent !== undefined || manifest.agents.length > 0 };
}
