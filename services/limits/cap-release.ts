import { clock } from '../../domain/base/clock.ts';
import { toMs } from '../../domain/base/duration.ts';
import { Problem } from '../../domain/base/problem.ts';
import { accountOf, type CapSettings, covers, roomIn } from '../../domain/limits/cap.ts';
import { answer } from '../../domain/waits/decision.ts';
import type { Log } from '../log.ts';
import { Loop } from '../loop.ts';
import { runCommand } from '../missions/command.ts';
import { pruneAccounts, readBalances } from '../store/admission/cap-accounts.ts';
import { type BlockGroup, readBlocked, readBlockGroups } from '../store/admission/cap-blocks.ts';
import type { Database } from '../store/db/database.ts';
import { openWaitsOf } from '../store/queries/waits.ts';

/** A worker without caps still looks, for the blocks of one that has been removed. */
const POLL_MS = { withCaps: 1000, without: 30_000 };
const PRUNE_MS = toMs('1h');
const BATCH = 100;

/** Answers each `cap_spent` block with `retry`, once its cap has more room than it had then. */
export function startCapRelease(db: Database, log: Log, caps: CapSettings[], committed: () => void): Loop {
  const intervalMs = caps.length > 0 ? POLL_MS.withCaps : POLL_MS.without;
  let prunedAt = 0;
  return new Loop('releasing missions from caps', intervalMs, log, async () => {
    for (const group of await releasable(db, caps, await readBlockGroups(db))) {
      let released = 0;
      for (const blocked of await readBlocked(db, group, BATCH)) if (await release(db, blocked, group.why)) released++;
      committed();
      // They spend the room as they go, so look again before releasing more.
      if (released === BATCH) return true;
    }
    if (Date.now() - prunedAt < PRUNE_MS) return false;
    await pruneAccounts(db);
    prunedAt = Date.now();
    return false;
  });
}

async function releasable(db: Database, caps: CapSettings[], groups: BlockGroup[]) {
  const accounts = groups.map(({ tenant, block }) => {
    const cap = caps.find(({ name }) => name === block?.cap);
    return block && cap && covers(caps, cap, block.value)
      ? accountOf(cap, tenant, block.value, clock.now())
      : undefined;
  });
  const known = accounts.flatMap((account) => account ?? []);
  const balances = new Map((known.length > 0 ? await readBalances(db, known) : []).map((each) => [each.id, each]));

  return groups.flatMap((group, index) => {
    const balance = balances.get(accounts[index]?.id ?? '');
    if (!balance || !group.block) return { ...group, why: 'The caps have changed.' };
    if (balance.period !== group.block.period) return { ...group, why: `A new ${balance.cap.per} has begun.` };
    return roomIn(balance) > group.block.roomUsd ? { ...group, why: 'The cap has room again.' } : [];
  });
}

async function release(db: Database, { missionId, waitId }: { missionId: string; waitId: string }, comment: string) {
  const entries = await runCommand(db, missionId, async (tx) => {
    const wait = (await openWaitsOf(tx, [missionId], 'blocked')).find(({ id }) => id === waitId);
    const value = { action: 'retry' };
    return wait ? answer(wait, { decision: 'answer', value, comment, revision: wait.revision, by: 'Godwit' }) : [];
  }).catch((error) => {
    // It has ended or been erased since.
    if (!(error instanceof Problem)) throw error;
    return [];
  });
  return entries.length > 0;
}
