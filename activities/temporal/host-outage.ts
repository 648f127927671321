import { Context } from '@temporalio/activity';
import { isRecord } from '../../domain/base/json.ts';
import { clip } from '../../domain/base/text.ts';
import { HostDown } from '../../domain/hosts/down.ts';
import type { Block } from '../../domain/waits/block.ts';
import type { Wait } from '../../domain/waits/wait.ts';
import { uncountRestart } from '../../services/store/deployment/liveness.ts';
import type { LiveMission } from '../cache/live-mission.ts';
import { type Engine, withDbRetry } from '../engine.ts';
import { isInGrace } from './grace.ts';

const MAX_REASON = 4000;

/**
 * What follows when an activity's work throws. For a host that has been down for `rolloutGrace` it returns the block to
 * open. Anything else is thrown again, for Temporal to retry.
 */
export async function blockForOutage(mission: LiveMission, activity: string, error: unknown): Promise<Block> {
  // A host that died during the work counts as a lost worker does, so a mission that kills it ends in `crash_loop`.
  if (!(error instanceof HostDown) || error.since === undefined) throw error;
  const { engine, pins } = mission;
  const { attempt } = Context.current().info;
  if (attempt > 1) await withDbRetry(engine, (db) => uncountRestart(db, pins.id, activity));
  // A stop withdraws every block, so it can only be retried.
  const stopping = await mission.peek(({ state }) => state.stopRequest);
  if (stopping || isInGrace(engine.settings.rolloutGraceMs, Date.now() - error.since, attempt)) throw error;
  return { cause: 'host_down', reason: clip(engine.redact(error.message), MAX_REASON), data: { host: error.host } };
}

/** Whether this is the block of a host that is back, or no longer configured. */
export function isOutageOver(engine: Engine, { label, data }: Wait): boolean {
  return label === 'host_down' && !(isRecord(data) && engine.isHostDown?.(String(data.host)));
}
