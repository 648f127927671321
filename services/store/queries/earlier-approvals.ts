import { sql } from 'kysely';
import type { Caller } from '../../../domain/identity/identity.ts';
import { outline } from '../../../domain/ledger/outline.ts';
import type { EarlierApproval } from '../../../domain/waits/wait.ts';
import type { Database } from '../db/database.ts';
import { missionVisibleTo } from '../db/visibility.ts';
import { getWait, readWaits } from './waits.ts';

const MAX_READ = 20;

/**
 * The latest approval of each other subject before this wait in its mission, and those of the same call. An owner who
 * may not see the mission learns only who approved and when, unless it was the same call.
 */
export async function listEarlierApprovals(db: Database, caller: Caller, id: string): Promise<EarlierApproval[]> {
  const { missionId, step, label } = await getWait(db, caller, id);
  const { rows } = await sql<{ id: string; visible: boolean }>`
    select waits.id, ${missionVisibleTo(caller)} as visible from waits join missions on missions.id = mission_id
    where mission_id = ${missionId} and waits.status = 'approved'
      and waits.position < (select position from waits where id = ${id})
    order by waits.position desc limit ${MAX_READ}`.execute(db);
  const waits = await readWaits(db, rows, outline);
  const sameCall = waits.filter((wait) => wait.step === step && wait.call);
  const [first] = await readWaits(db, sameCall.slice(-1));
  const isLatest = (wait: (typeof waits)[number]) => waits.find((each) => each.label === wait.label) === wait;

  return waits
    .filter((wait) => sameCall.includes(wait) || (wait.label !== label && isLatest(wait)))
    .reverse()
    .map((wait) => {
      const same = sameCall.includes(wait);
      const standing = wait.decisions.filter(({ revision }) => revision === wait.revision);
      const decisions = standing.map(({ by, onBehalfOf, at, comment, ...rest }) => {
        return { by, onBehalfOf, at, edited: 'input' in rest, comment: same || rows[0]?.visible ? comment : undefined };
      });
      const originalInput = wait.id === first?.id ? first.originalInput : undefined;
      return { label: wait.label, decisions, sameCall: same, originalInput };
    });
}
