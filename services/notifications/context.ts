import { sql } from 'kysely';
import { playsRole } from '../../domain/ledger/kinds.ts';
import { outline } from '../../domain/ledger/outline.ts';
import { type NotificationContext, notificationsOf } from '../../domain/notifications/notification.ts';
import { foldWait } from '../../domain/waits/fold.ts';
import type { Wait } from '../../domain/waits/wait.ts';
import type { Database } from '../store/db/database.ts';
import { loadRows, selectSized } from '../store/ledger/bodies.ts';

/** The notifications that one entry causes. None if the mission has been erased. */
export async function readNotifications(db: Database, missionId: string, seq: number) {
  const context = await readContext(db, missionId, seq);
  return context ? notificationsOf(context) : [];
}

async function readContext(db: Database, missionId: string, seq: number): Promise<NotificationContext | undefined> {
  // An entry about a wait needs that wait whole, and a change of status the outlines of all that are open.
  const found = sql`
    select mission_id, seq, kind, at, body, whole from entries join (
      select seq, bool_or(whole) as whole from (
        values (1, false), (${seq}::int, true)
        union all
        select entries.seq, waits.id = its.wait_id
        from entries as its join waits using (mission_id) join entries on entries.wait_id = waits.id and entries.seq <= ${seq}
        where its.mission_id = ${missionId} and its.seq = ${seq} and (its.kind = 'status' or waits.id = its.wait_id)
          and not exists (select from entries where wait_id = waits.id and kind = 'wait.settled' and seq < ${seq})
      ) as listed (seq, whole) group by seq
    ) as wanted using (seq)
    where mission_id = ${missionId} order by seq`;
  const rows = await selectSized<{ whole: boolean | null }>(db, found, ['whole']);
  const entries = await loadRows(db, rows, (entry, { whole }) => (whole ? entry : outline(entry)));
  const [started, entry] = [entries[0], entries.at(-1)];
  if (started?.kind !== 'started' || entry?.seq !== seq) return undefined;
  const waits = new Map<string, Wait>();
  for (const each of entries) if (playsRole(each, 'wait')) foldWait(waits, missionId, each);
  return { missionId, started, entry, waits: [...waits.values()] };
}
