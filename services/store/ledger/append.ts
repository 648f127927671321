import { sql } from 'kysely';
import type { Draft, DraftOf } from '../../../domain/ledger/entry.ts';
import { playsRole } from '../../../domain/ledger/kinds.ts';
import { statusAfterCommand, statusOnStart } from '../../../domain/ledger/status.ts';
import { labelsAddedBy } from '../../../domain/mission/label.ts';
import type { Manifest } from '../../../domain/mission/manifest.ts';
import { hasEnded, type MissionStatus } from '../../../domain/mission/mission.ts';
import { termsOfInput } from '../../../domain/mission/terms.ts';
import { linkFiles } from '../attachments/links.ts';
import { type Database, transaction } from '../db/database.ts';
import { isDuplicate } from '../db/errors.ts';
import { insertInGroup } from './group-commit.ts';
import { charges, type ExpectedHead, type Inserted, insert, toInsertion } from './insert.ts';
import { indexLabels, toLabelColumn } from './labels.ts';
import { indexObservations } from './observations.ts';
import { type Slice, withMissionLocked } from './read.ts';
import { chargeAncestors, OverBudget } from './shared-budget.ts';
import { indexWaits, isBlocked } from './wait-index.ts';

export interface NewMission {
  id: string;
  execution: Manifest['execution'];
  readers: string[];
  /** Left out of lists that do not ask for its agent or its parent. */
  unlisted?: boolean;
  started: DraftOf<'started'>;
}

export interface AppendOptions {
  expectedHead?: ExpectedHead;
  /** The mission has a parent or may have children, so its usage and status affect other rows too. */
  sharesBudget?: boolean;
  /** Children that begin in the same commit. */
  starts?: NewMission[];
}

/** Unless the outcome is `appended`, nothing was written. */
export type AppendResult =
  | ({ outcome: 'appended' } & Slice)
  /** `duplicate`: a draft's unique key is taken. `over_budget`: a claim no longer fits a shared budget. */
  | { outcome: 'duplicate' | 'over_budget' | 'head_moved' | 'ended' | 'no_mission' };

/** Adds all of the drafts or none. In the caller's transaction, `duplicate` and `over_budget` are thrown, to roll it back. */
export async function append(
  db: Database,
  missionId: string,
  drafts: Draft[],
  options: AppendOptions = {},
): Promise<AppendResult> {
  try {
    const slice = await write(db, missionId, drafts, options);
    if (slice) return { outcome: 'appended', entries: slice.entries, missionRow: slice.missionRow };
  } catch (error) {
    if (db.isTransaction || !(isDuplicate(error) || error instanceof OverBudget)) throw error;
    return { outcome: error instanceof OverBudget ? 'over_budget' : 'duplicate' };
  }
  const row = await db.selectFrom('missions').select('status').where('id', '=', missionId).executeTakeFirst();
  return { outcome: row ? (hasEnded(row.status) ? 'ended' : 'head_moved') : 'no_mission' };
}

/** Entries that touch only their own mission's row join a group commit. The rest need a transaction of their own. */
async function write(db: Database, missionId: string, drafts: Draft[], options: AppendOptions) {
  const { expectedHead, sharesBudget = false, starts = [] } = options;
  const indexed = drafts.some(
    (draft) => playsRole(draft, 'wait') || draft.kind === 'observation' || labelsAddedBy(draft),
  );
  const shared = sharesBudget && (charges(drafts).length > 0 || updateForParent(drafts, 'running'));
  const insertion = toInsertion(missionId, drafts, expectedHead);
  if (!(db.isTransaction || indexed || shared || insertion.namesFiles || starts.length > 0))
    return insertInGroup(db, insertion);
  return transaction(db, async (tx) => {
    const inserted = await insert(tx, insertion);
    if (!inserted) return undefined;
    await indexWaits(tx, missionId, drafts);
    await indexObservations(tx, missionId, inserted.entries);
    await indexLabels(tx, missionId, drafts);
    if (insertion.namesFiles) await linkFiles(tx, missionId, drafts);
    for (const child of starts) await createMission(tx, child);
    if (sharesBudget) await chargeAncestors(tx, inserted, drafts);
    await updateParent(tx, missionId, inserted, drafts);
    return inserted;
  });
}

export async function createMission(
  tx: Database,
  { id, execution, readers, unlisted, started }: NewMission,
): Promise<void> {
  const { agent, version, manifest, requester, parent, quotes, key } = started;
  await tx
    .with('traced', () => sql`(insert into cursors (mission_id, sink) select ${id}, name from sinks)`)
    .with(
      'indexed',
      () => sql`(insert into mission_terms (mission_id, terms) values (${id}, ${termsOfInput(started.input)}))`,
    )
    .insertInto('missions')
    .values({
      ...{ id, agent, version, manifest, execution, readers, quotes, business_key: key },
      unlisted,
      tenant: requester.tenant,
      thread_id: started.threadId,
      requester: requester.subject,
      labels: toLabelColumn(started.labels),
      status: 'queued',
      budget: JSON.stringify(started.budget),
      ...(parent && {
        parent_id: parent.id,
        parent_step: parent.step,
        ancestors: parent.ancestors,
        leaders: parent.leaders,
      }),
    })
    .execute();
  const insertion = toInsertion(id, parent ? [started, ...statusOnStart('queued')] : [started]);
  await insert(tx, insertion);
  if (insertion.namesFiles) await linkFiles(tx, id, [started]);
}

/** Appends a child's new status to its parent's ledger in the same commit, so that the two never disagree. */
async function updateParent(tx: Database, missionId: string, child: Inserted, drafts: Draft[]): Promise<void> {
  const [parentId] = child.leaders;
  const update = updateForParent(drafts, child.missionRow.status);
  if (!parentId || !child.parentStep || !update) return;
  const entry: Draft[] = [{ kind: 'child', of: child.parentStep, missionId, ...update }];
  await withMissionLocked(tx, parentId, async (_tx, { status }) => {
    const blocked = status === 'blocked' && (await isBlocked(tx, parentId));
    await append(tx, parentId, [...entry, ...statusAfterCommand(status, entry, blocked)]);
  });
}

function updateForParent(drafts: Draft[], status: MissionStatus) {
  if (drafts.some(({ kind }) => kind === 'cancel') && !hasEnded(status)) return { status, stopping: true as const };
  const change = drafts.findLast((draft) => draft.kind === 'status' || draft.kind === 'ended');
  return change && { status, quiet: change.kind === 'status' ? change.quiet : undefined };
}
