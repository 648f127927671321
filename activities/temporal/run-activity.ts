import { ApplicationFailure, Context } from '@temporalio/activity';
import { clock } from '../../domain/base/clock.ts';
import { HostDown } from '../../domain/hosts/down.ts';
import { isFinal } from '../../domain/ledger/phase.ts';
import { isMoving } from '../../domain/mission/mission.ts';
import { type Block, isHalt } from '../../domain/waits/block.ts';
import { type Wait, withdrawal } from '../../domain/waits/wait.ts';
import type { ActivityInput, Reply } from '../../domain/workflow.ts';
import { countRestart } from '../../services/store/deployment/liveness.ts';
import { isServed } from '../../services/store/deployment/workers.ts';
import { isErased } from '../../services/store/queries/tombstones.ts';
import { openBlock } from '../advance/open-wait.ts';
import { type LiveMission, MissionGone } from '../cache/live-mission.ts';
import type { MissionCache } from '../cache/mission-cache.ts';
import type { Snapshot } from '../cache/replica.ts';
import { type Engine, withDbRetry } from '../engine.ts';
import { unknownKind, unreachable } from '../recovery/replay-check.ts';
import { withChildren } from '../steps/spawn.ts';
import { displayOf } from './display.ts';
import { isInGrace } from './grace.ts';
import { Heartbeats } from './heartbeats.ts';
import { blockForOutage, isOutageOver } from './host-outage.ts';
import { loadMission, MAX_RESTARTS, rest } from './load-mission.ts';
import type { Slot } from './tenant-slots.ts';

/** What one activity attempt works with. */
export interface ActivityRun {
  mission: LiveMission;
  launched: number;
  /** Temporal has given up on this activity, or the worker is shutting down: start nothing new. */
  shouldStop(): boolean;
  slot?: Slot;
}

/** What every activity does around its work: heartbeat, catch up, check that it is safe to go on, and hide errors. */
export async function runActivity(
  engine: Engine,
  cache: MissionCache,
  input: ActivityInput,
  name: string,
  work: (activityRun: ActivityRun) => Promise<Reply>,
): Promise<Reply> {
  if (engine.health?.isUnsettled) throw tryAgain('database_unreachable');
  const activity = Context.current();
  const temporalAheadMs = temporalLead(activity.info.currentAttemptScheduledTimestampMs);
  const { missionId } = input;
  let activityRun: ActivityRun | undefined;
  let slot: Slot | undefined;
  const heartbeats = new Heartbeats(engine, activity, input, () => activityRun?.mission);
  const { earlier } = heartbeats;
  const leave = cache.use(missionId);
  try {
    const loaded = await loadMission(engine, cache, missionId, name, Math.max(input.head, earlier.head));
    if (!loaded) throw tryAgain('worker_full', 500 + Math.round(Math.random() * 1500));
    if ('steps' in loaded) return loaded;
    const { mission, snapshot } = loaded;
    slot = engine.slots?.take(mission.pins.started.requester.tenant);
    const block = await findBlocker(mission, snapshot, name, earlier.at);
    // A stop runs no agent code and withdraws every block, so only a halt keeps it from killing more workers.
    if (snapshot.state.blocks.some(isHalt) || (block?.cause === 'crash_loop' && snapshot.state.stopRequest)) {
      cache.drop(missionId);
      return await rest(engine, missionId, snapshot.head, block?.cause === 'crash_loop' ? lostAt(name) : undefined);
    }
    await syncBlocker(mission, block);
    activityRun = {
      mission,
      slot,
      launched: input.launched,
      shouldStop: () => heartbeats.letGo || engine.draining.aborted || activity.cancellationSignal.aborted,
    };
    const reply = await withChildren(engine, mission.pins, input.launched, await workOrBlock(activityRun, name, work));
    const [display, status] = await activityRun.mission.peek(
      (now) => [displayOf(now, engine.indexed?.() ?? false), now.status] as const,
    );
    if (display.digest !== input.shown) reply.display = display;
    // Stay cached if another activity follows at once, or if a child's end will wake the mission. A hosted mission
    // holds a thread in its host, and so does not stay for children that are themselves waiting.
    const forChildren = snapshot.state.children.size > 0 && (!snapshot.manifest.host || isMoving(status));
    const returns = reply.steps.length > 0 || (reply.wakeAt ?? Infinity) <= clock.now() || forChildren;
    if (!returns) cache.drop(missionId);
    if (reply.wakeAt !== undefined) reply.wakeAt += temporalAheadMs;
    return snapshot.head < input.head || reply.head < input.head ? { ...reply, rewound: true } : reply;
  } catch (error) {
    if (error instanceof ApplicationFailure) throw error;
    if (error instanceof HostDown) {
      // The host may come back with other versions, so the retry looks the agent up again.
      cache.drop(missionId);
      throw tryAgain('host_down');
    }
    // An erasure makes reads and writes fail in many ways, so check for one after any error.
    if (error instanceof MissionGone || (await isErased(engine.db, missionId).catch(() => false))) {
      cache.drop(missionId);
      return { head: input.head, steps: [], rewound: true, ended: 'gone' };
    }
    engine.log.error({ err: error, missionId }, 'an activity failed, and will be retried');
    throw tryAgain('internal_error');
  } finally {
    heartbeats.stop();
    slot?.release();
    leave();
  }
}

/** Once the mission is blocked, the same work runs no agent code, and only reports the status. */
async function workOrBlock(activityRun: ActivityRun, name: string, work: (activityRun: ActivityRun) => Promise<Reply>) {
  try {
    return await work(activityRun);
  } catch (error) {
    await syncBlocker(activityRun.mission, await blockForOutage(activityRun.mission, name, error));
    return work(activityRun);
  }
}

/**
 * How far Temporal's clock, which the workflow's timers follow, is ahead of PostgreSQL's. Time in the task queue makes
 * this too low, so a timer may fire early, and is then set again. Under a second, that is all that it shows.
 */
function temporalLead(scheduledAt: number): number {
  const leadMs = scheduledAt - clock.now();
  return leadMs > 0 || leadMs < -1000 ? leadMs : 0;
}

/** An error that makes Temporal retry the activity. It has only a code, since its message enters the history. */
export function tryAgain(code: string, afterMs?: number): ApplicationFailure {
  const failure = ApplicationFailure.create({ type: code, message: code, nextRetryDelay: afterMs });
  failure.stack = '';
  return failure;
}

/** Why this worker must block the mission, if so. No agent code has run yet, since that may be what kills workers. */
async function findBlocker(
  mission: LiveMission,
  snapshot: Snapshot,
  name: string,
  since: number,
): Promise<Block | undefined> {
  const { engine } = mission;
  const { phase, stopRequest, undoing } = snapshot.state;
  if (phase.name === 'ended') return undefined;
  const { attempt } = Context.current().info;
  const inGrace = isInGrace(engine.settings.rolloutGraceMs, clock.now() - since, attempt);
  if (inGrace && (await isForAnother(engine, mission))) throw tryAgain('other_release');
  if (inGrace && phase.name === 'unreadable') throw tryAgain('other_release');
  if (phase.name === 'unreadable') return unknownKind(phase.kind);
  // A stop, and the compensations before an end, need no agent.
  if (!mission.agent && !stopRequest && !isFinal(undoing)) {
    if (inGrace) throw tryAgain('version_missing');
    const { name: agent, version } = snapshot.manifest;
    return { cause: 'version_missing', reason: `No worker has version ${version} of ${agent}. Deploy it to continue.` };
  }
  if (attempt === 1) return undefined;
  const restarts = await withDbRetry(engine, (db) => countRestart(db, snapshot.id, name, snapshot.state.progress));
  return restarts < MAX_RESTARTS ? undefined : { cause: 'crash_loop', reason: `${lostAt(name)} See their logs.` };
}

function lostAt(activity: string): string {
  return `Workers were lost, or broke down, ${MAX_RESTARTS} times in a row at ${activity}.`;
}

/** In mid-rollout, this worker may lack a version, a tool or a model that one of the other release has. */
async function isForAnother(engine: Engine, { agent, pins: { manifest, hash } }: LiveMission): Promise<boolean> {
  const { deployment } = engine;
  if (deployment.child(manifest)?.hash === hash) return false;
  if (agent && unreachable(deployment, manifest).length === 0) return false;
  return withDbRetry(engine, (db) => isServed(db, hash));
}

async function syncBlocker(mission: LiveMission, block: Block | undefined): Promise<void> {
  await mission.update(
    ({ state }) => {
      const isOver = (wait: Wait) => wait.label === 'version_missing' || isOutageOver(mission.engine, wait);
      if (!block) return state.blocks.filter(isOver).map(withdrawal);
      return state.phase.name === 'ended' || state.isBlockedBy(block.cause) ? [] : [openBlock(block)];
    },
    { replay: false },
  );
}
