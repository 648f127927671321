import type { EntryOf } from '../../domain/ledger/entry.ts';
import type { OutcomeKind } from '../../domain/ledger/kinds.ts';
import type { Fork } from '../../domain/mission/fork.ts';
import type { Manifest } from '../../domain/mission/manifest.ts';
import { modelFrame, turnFrame } from '../../domain/models/prompt.ts';
import { hashOf } from '../../services/store/deployment/manifests.ts';
import { readFamily } from '../../services/store/ledger/family.ts';
import { collectEntries } from '../../services/store/ledger/read.ts';
import { manifestOf } from '../cache/pins.ts';
import type { Snapshot } from '../cache/replica.ts';
import { type Engine, withDbRetry } from '../engine.ts';
import { descendantsOf } from '../steps/spawn.ts';

/**
 * Whether the fork would send a model something else for a step that its agent asks for alike. A step's fingerprint
 * covers only what the agent passed, and not the instructions, tools, model or children that its manifest supplies.
 */
export async function wouldDiffer(snapshot: Snapshot, engine: Engine, fork: Fork, entry: EntryOf<OutcomeKind>) {
  if (entry.kind === 'spawned') return fork.versioned === true && (await hasOtherChild(snapshot, engine, entry));
  if (entry.kind !== 'turn' && entry.kind !== 'fetch') return false;
  const frameOf = (manifest: Manifest) => {
    if (entry.kind === 'turn') return turnFrame(manifest, entry.input);
    return entry.input.configured && modelFrame(manifest, entry.input.configured);
  };
  const filter = { kind: ['started', 'migration'], upTo: entry.seq } as const;
  const pinned = await withDbRetry(engine, (db) => collectEntries(db, fork.of, filter, ({ manifest }) => manifest));
  const then = pinned.at(-1);
  return then === undefined || frameOf(await manifestOf(engine, then)) !== frameOf(snapshot.manifest);
}

/** A detached child is not started again, since its parent took nothing from it. */
async function hasOtherChild({ manifest }: Snapshot, engine: Engine, { agent, result, detached }: EntryOf<'spawned'>) {
  if (!result || detached) return false;
  const own = { ...manifest, agents: manifest.agents.filter(({ name }) => name === agent) };
  const deployed = descendantsOf(engine, own).map(hashOf);
  const family = await withDbRetry(engine, (db) => readFamily(db, result.missionId));
  return family.some(({ pinned }) => !deployed.includes(pinned));
}
