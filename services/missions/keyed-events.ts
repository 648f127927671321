import { clock } from '../../domain/base/clock.ts';
import { toMs } from '../../domain/base/duration.ts';
import { Problem } from '../../domain/base/problem.ts';
import type { Caller } from '../../domain/identity/identity.ts';
import type { EventSettings, KeyedEvent, SentEvent } from '../../domain/mission/business-key.ts';
import { assertFiles } from '../store/attachments/links.ts';
import { type Database, transaction } from '../store/db/database.ts';
import { lockHolders } from '../store/queries/business-keys.ts';
import { keepEvent } from '../store/queues/kept-events.ts';
import { sendEvent } from './decisions.ts';
import { chooseVersion } from './submit.ts';

/** Sends an event to each open mission with its key that would take it by id. If none is open, the event is kept. */
export function sendKeyedEvent(
  db: Database,
  caller: Caller,
  event: KeyedEvent,
  settings: EventSettings,
): Promise<Pick<SentEvent, 'missionIds' | 'keptUntil'>> {
  const { name, key, agent, value = null } = event;
  return transaction(db, async (tx) => {
    const holders = await lockHolders(tx, caller, key, agent);
    await assertFiles(tx, caller, value, 'value');
    const missionIds: string[] = [];
    for (const { id } of holders) {
      try {
        await sendEvent(tx, caller, id, name, value);
        missionIds.push(id);
      } catch (error) {
        if (!(error instanceof Problem && error.code === 'not_found')) throw error;
      }
    }
    if (missionIds.length > 0) return { missionIds };
    if (holders.length > 0) throw new Problem('not_found', 'You may not send events to the mission with this key.');

    if (agent) await chooseVersion(tx, { agent });
    const keepMs = event.keepFor === undefined ? settings.keepFor : toMs(event.keepFor);
    if (keepMs === 0) return { missionIds };
    const keptUntil = clock.iso(keepMs);
    await keepEvent(tx, caller, event, keptUntil);
    return { missionIds, keptUntil };
  });
}
