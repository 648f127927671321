import { Problem } from '../../domain/base/problem.ts';
import type { Draft, Entry } from '../../domain/ledger/entry.ts';
import { statusAfterCommand } from '../../domain/ledger/status.ts';
import { hasEnded, type MissionRow } from '../../domain/mission/mission.ts';
import { quotaOf } from '../../domain/mission/quota.ts';
import type { Database } from '../store/db/database.ts';
import { append } from '../store/ledger/append.ts';
import { withMissionLocked } from '../store/ledger/read.ts';
import { chargeQuota } from '../store/queries/intake.ts';
import { openWaitsOf } from '../store/queries/waits.ts';

export type Command = (tx: Database, missionRow: MissionRow) => Draft[] | Promise<Draft[]>;

/**
 * How people and outside systems add to a mission: under its row lock, with no worker involved. The outbox then wakes
 * the workflow. Returns the entries as they were committed.
 */
export function runCommand(db: Database, missionId: string, command: Command): Promise<Entry[]> {
  return withMissionLocked(db, missionId, async (tx, missionRow) => {
    const drafts = await command(tx, missionRow);
    if (hasEnded(missionRow.status)) throw hasEndedAs(missionRow);
    if (drafts.length === 0) return [];

    const bytes = Buffer.byteLength(JSON.stringify(drafts));
    const quota = quotaOf(drafts, bytes);
    if (quota) await chargeQuota(tx, missionId, quota, bytes);

    return commit(tx, missionId, missionRow, drafts);
  });
}

/** A command of Godwit's own, which no quota may refuse. It does nothing to a mission that has ended or is gone. */
export async function runOwnCommand(db: Database, missionId: string, command: Command): Promise<void> {
  try {
    await withMissionLocked(db, missionId, async (tx, missionRow) => {
      const drafts = hasEnded(missionRow.status) ? [] : await command(tx, missionRow);
      if (drafts.length > 0) await commit(tx, missionId, missionRow, drafts);
    });
  } catch (error) {
    if (!(error instanceof Problem && error.code === 'not_found')) throw error;
  }
}

async function commit(tx: Database, missionId: string, { status }: MissionRow, drafts: Draft[]): Promise<Entry[]> {
  const settled = new Set(drafts.flatMap((draft) => (draft.kind === 'wait.settled' ? draft.waitId : [])));
  const blocks = status === 'blocked' ? await openWaitsOf(tx, [missionId], 'blocked') : [];
  const blocked = blocks.some(({ id }) => !settled.has(id));
  const result = await append(tx, missionId, [...drafts, ...statusAfterCommand(status, drafts, blocked)]);
  if (result.outcome !== 'appended') throw new Error(`Locked mission ${missionId} refused entries: ${result.outcome}.`);
  return result.entries;
}

export function hasEndedAs({ status }: MissionRow): Problem {
  return new Problem('mission_ended', `This mission has ended: it is ${status}.`);
}
