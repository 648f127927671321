import type { Balance, CapAccount } from '../../domain/limits/cap.ts';
import { hasEnded } from '../../domain/mission/mission.ts';
import { markWarned } from '../store/admission/cap-accounts.ts';
import type { Database } from '../store/db/database.ts';
import { append } from '../store/ledger/append.ts';
import { withMissionLocked } from '../store/ledger/read.ts';

/** Notifications come from entries, so the warning is one in the mission that noticed. Its commit marks the account. */
export function warnOwners(db: Database, missionId: string, account: CapAccount & Balance): Promise<void> {
  const { id, cap, value, period, endsAt: resetsAt, limitUsd } = account;
  const spentUsd = Number((account.spentUsd - account.reservedUsd).toFixed(9));
  const warning = { cap: cap.name, by: cap.by, owners: cap.owners, value, period, resetsAt, spentUsd, limitUsd };
  return withMissionLocked(db, missionId, async (tx, { status }) => {
    if (hasEnded(status) || !(await markWarned(tx, id, limitUsd))) return;
    await append(tx, missionId, [{ kind: 'warning', warning }]);
  });
}
