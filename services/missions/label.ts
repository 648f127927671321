import { Problem } from '../../domain/base/problem.ts';
import { actorOf, type Caller } from '../../domain/identity/identity.ts';
import { type LabelRequest, labelEvent, newLabels } from '../../domain/mission/label.ts';
import type { Database } from '../store/db/database.ts';
import { readLabels } from '../store/ledger/labels.ts';
import { runCommand } from './command.ts';
import { assertOperator } from './controls.ts';

/** Adds labels to an open mission. False if it had them all. */
export async function labelMission(db: Database, caller: Caller, id: string, { labels }: LabelRequest) {
  await assertOperator(db, caller, id);
  const entries = await runCommand(db, id, async (tx) => {
    const added = newLabels(await readLabels(tx, id), labels);
    if (added instanceof Problem) throw added;
    return Object.keys(added).length > 0 ? [labelEvent(added, actorOf(caller))] : [];
  });
  return entries.length > 0;
}
