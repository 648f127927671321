import { checkpointOf } from '../../domain/ledger/entry.ts';
import type { OpenChild } from '../../domain/mission/child.ts';
import { cancelFamily } from '../../services/missions/controls.ts';
import { cancelVoided, readFacts } from '../../services/missions/corrections.ts';
import type { Decision } from '../cache/live-mission.ts';
import type { Snapshot } from '../cache/replica.ts';
import { type Engine, withDbRetry } from '../engine.ts';

/**
 * Cancels a child that the agent has cancelled or outlived, or whose work a correction has voided. The child's commit
 * marks it as `stopping` in this ledger, so each is cancelled once.
 */
export async function cancelUnwantedChildren(snapshot: Snapshot, engine: Engine): Promise<Decision> {
  const { id, run, state } = snapshot;
  const active = [...state.children].filter(([, { stopping }]) => !stopping);
  if (active.length === 0) return [];
  if (isRestarting(snapshot)) {
    const { voided } = await withDbRetry(engine, (db) => readFacts(db, id));
    if (active.some(([step]) => voided.has(checkpointOf(step)))) return (db) => cancelVoided(db, id);
  }
  const cancelled = new Set(run?.pendingOf('joined').flatMap((join) => (run.hasCancelled(join) ? join.input.of : [])));
  const unwanted = active.filter(([step]) => isEnding(snapshot) || cancelled.has(step));
  if (unwanted.length === 0) return [];
  const order = { by: `mission:${id}`, reason: 'Its parent has gone on without it.' };
  return async (db) => {
    for (const [, { missionId }] of unwanted) await cancelFamily(db, missionId, order);
  };
}

/** The open children that the mission cannot go on, or end, without. */
export function awaitedChildren(snapshot: Snapshot): OpenChild[] {
  const { children } = snapshot.state;
  if (children.size === 0 || isEnding(snapshot) || isRestarting(snapshot)) return outstandingChildren(snapshot);
  return snapshot.run?.pendingOf('joined').flatMap(({ input }) => children.get(input.of) ?? []) ?? [];
}

/** The children that must end before the mission ends, or before it undoes voided work. */
export function outstandingChildren(snapshot: Snapshot): OpenChild[] {
  if (isEnding(snapshot)) return [...snapshot.state.children.values()];
  return isRestarting(snapshot) ? [...snapshot.state.children.values()].filter(({ stopping }) => stopping) : [];
}

export function isReadyToStop(snapshot: Snapshot): boolean {
  return snapshot.state.phase.name === 'stopping' && outstandingChildren(snapshot).length === 0;
}

/** It has been told to stop, or its agent has returned a result or thrown. */
export function isEnding(snapshot: Snapshot): boolean {
  const { state, run } = snapshot;
  return Boolean(state.stopRequest || (run?.ending && !('state' in run.ending))) && !isRestarting(snapshot);
}

function isRestarting({ state: { stopRequest, revised }, run }: Snapshot): boolean {
  return stopRequest ? stopRequest === 'restart' : Boolean(revised && run?.ending && !('error' in run.ending));
}
