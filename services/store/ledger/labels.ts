// The column `missions.labels` indexes the labels of the `started` entry and those added since, each as KEY:VALUE.
import { storable } from '../../../domain/base/text.ts';
import type { Draft } from '../../../domain/ledger/entry.ts';
import { type Labels, labelsAddedBy } from '../../../domain/mission/label.ts';
import type { Database } from '../db/database.ts';

export function toLabelColumn(labels: Labels): string[] {
  return Object.entries(labels).map(([key, value]) => storable(`${key}:${value}`));
}

export function fromLabelColumn(column: string[]): Labels {
  const labels = column.map((stored): string => JSON.parse(`"${stored}"`));
  return Object.fromEntries(labels.map((label) => label.split(/:(.*)/s, 2)));
}

/** The labels that the mission now has. */
export async function readLabels(db: Database, missionId: string): Promise<Labels> {
  const row = await db.selectFrom('missions').select('labels').where('id', '=', missionId).executeTakeFirst();
  return fromLabelColumn(row?.labels ?? []);
}

/** The mission's row must be locked. A step that a fork reuses may name a key that the fork has, which then stays. */
export async function indexLabels(tx: Database, missionId: string, drafts: Draft[]): Promise<void> {
  const added = drafts.map(labelsAddedBy).filter(Boolean);
  if (added.length === 0) return;
  const present = await readLabels(tx, missionId);
  const labels = toLabelColumn(Object.assign({ ...present }, ...added, present));
  await tx.updateTable('missions').set({ labels }).where('id', '=', missionId).execute();
}
