import { Problem } from '../../domain/base/problem.ts';
import type { Caller } from '../../domain/identity/identity.ts';
import { assertFiles, attachFiles } from '../store/attachments/links.ts';
import type { Database } from '../store/db/database.ts';
import { createMission, type NewMission } from '../store/ledger/append.ts';
import { holdKey, lockHolders } from '../store/queries/business-keys.ts';
import { listKeptEvents, readKeptValue, removeKeptEvent } from '../store/queues/kept-events.ts';
import { sendEvent } from './decisions.ts';

export interface Accepted {
  id: string;
  /** `id` is the open mission that already had the key. Nothing was started. */
  existing?: true;
}

/** Creates a submitted or forked mission, unless an open one has its key, and gives it the events kept for that key. */
export async function startUnlessOpen(tx: Database, caller: Caller, mission: NewMission): Promise<Accepted> {
  const { id, started } = mission;
  const { key, agent } = started;
  const [open] = key === undefined ? [] : await lockHolders(tx, caller, key, agent);
  // A fork has its original's files already.
  const sent = started.fork && !started.fork.otherInput ? undefined : started.input;
  if (open) await assertFiles(tx, caller, sent, 'input');
  if (open?.visible) return { id: open.id, existing: true };
  if (open) throw new Problem('conflict', `An open mission of ${agent} has this key, and you may not see it.`);

  await createMission(tx, mission);
  await attachFiles(tx, caller, id, sent, 'input');
  if (key === undefined) return { id };
  await holdKey(tx, { tenant: caller.tenant, key, agent, id });
  for (const event of await listKeptEvents(tx, caller.tenant, key, agent)) {
    try {
      await sendEvent(tx, event.sender, id, event.name, await readKeptValue(tx, event.id));
      await removeKeptEvent(tx, event.id);
    } catch (error) {
      // Its sender may not see this mission, or the mission is full. The event stays until it expires.
      if (!(error instanceof Problem)) throw error;
    }
  }
  return { id };
}
