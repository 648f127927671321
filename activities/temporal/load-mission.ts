import { Context } from '@temporalio/activity';
import { hasEnded } from '../../domain/mission/mission.ts';
import type { Reply } from '../../domain/workflow.ts';
import { findHalt, halt } from '../../services/missions/halt.ts';
import { countRestart, forgetRestarts } from '../../services/store/deployment/liveness.ts';
import { type Opening, readOpening } from '../../services/store/ledger/read.ts';
import { type LiveMission, MissionGone } from '../cache/live-mission.ts';
import type { MissionCache } from '../cache/mission-cache.ts';
import type { Snapshot } from '../cache/replica.ts';
import { type Engine, withDbRetry } from '../engine.ts';

export const MAX_RESTARTS = 10;
/** A worker that is lost while it loads this much was probably killed by it, so fewer are risked. */
const LARGE = { bytes: 4_000_000, restarts: 3 };

/** A step that begins this soon after this worker's last append starts from that, as the next step of a blackbox does. */
const HANDOVER_MS = 500;

interface Loaded {
  mission: LiveMission;
  snapshot: Snapshot;
}

/**
 * The mission, caught up. Or the reply for one that must not be loaded, or undefined if this worker has no room for it.
 * A retry is counted before anything large is read, and the count is deleted once the load is over.
 */
export async function loadMission(
  engine: Engine,
  cache: MissionCache,
  id: string,
  activity: string,
  seenHead: number,
): Promise<Loaded | Reply | undefined> {
  const { attempt, activityType } = Context.current().info;
  const followsStep = attempt === 1 && (activityType === 'invoke' || activityType === 'turn');
  const load = async (opening?: Opening) => {
    const mission = await cache.get(id, opening);
    const snapshot = await mission.reach(seenHead, followsStep ? HANDOVER_MS : 0).catch((error) => {
      // So that the retry starts from nothing, and is counted.
      cache.drop(id);
      throw error;
    });
    return { mission, snapshot };
  };
  if (cache.find(id)) return load();
  const opening = await withDbRetry(engine, (db) => readOpening(db, id));
  if (!opening) throw new MissionGone(id);
  const { head, status, crashed } = opening;
  const ended = hasEnded(status) ? { head, steps: [], ended: status } : undefined;
  if (crashed && ended) return ended;
  if (crashed && (await withDbRetry(engine, (db) => findHalt(db, id)))) return rest(engine, id, head);

  const bytes = opening.bytes + opening.tailBytes;
  return cache.withRoom(id, bytes, async () => {
    if (attempt === 1) return load(opening);
    const counter = `loading for ${activity}`;
    const restarts = await withDbRetry(engine, (db) => countRestart(db, id, counter, 0));
    const cause = `Workers were lost, or broke down, ${restarts} times in a row while they loaded this mission.`;
    const safe = restarts < (bytes >= LARGE.bytes ? LARGE.restarts : MAX_RESTARTS);
    const outcome = safe ? await load(opening) : (ended ?? (await rest(engine, id, head, cause)));
    await withDbRetry(engine, (db) => forgetRestarts(db, id, counter));
    return outcome;
  });
}

/** Halts the mission if there is a `cause`. The reply has its workflow wait for an operator's answer. */
export async function rest(engine: Engine, id: string, head: number, cause?: string): Promise<Reply> {
  await withDbRetry(engine, (db) => halt(db, id, cause));
  if (cause) engine.log.error({ missionId: id }, 'a mission that kills workers is blocked');
  engine.committed();
  return { head, steps: [] };
}
