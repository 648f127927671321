import { type Caller, isAmong } from '../../domain/identity/identity.ts';
import type { Decider } from '../../domain/waits/delegation.ts';
import { mayDecide, standsInFor, whyNotApprove, whyUndecidable } from '../../domain/waits/eligibility.ts';
import type { Wait } from '../../domain/waits/wait.ts';
import type { Database } from '../store/db/database.ts';
import { withDelegators } from '../store/queries/delegators.ts';
import { readHolders } from './holders.ts';

/** Adds `you` and `shortfall` to the open waits that need them, so that no client has to know the rules. */
export async function withRights(
  db: Database,
  caller: Caller,
  waits: Wait[],
  providedRoles: string[],
): Promise<Wait[]> {
  if (!waits.some(({ status }) => status === 'open')) return waits;
  const decider = await withDelegators(db, caller);
  const ruled = waits.filter(({ status, needs, barred }) => status === 'open' && (needs || barred?.length));
  const holders = await readHolders(
    db,
    caller.tenant,
    [...new Set(ruled.flatMap(({ owners }) => owners))],
    providedRoles,
  );

  return waits.map((wait) => {
    if (ruled.includes(wait))
      return { ...wait, you: rightsOf(wait, decider), shortfall: whyUndecidable(wait, holders) };
    const delegated =
      decider.delegators?.some((owner) => isAmong(owner, wait.owners)) ||
      wait.decisions.some((each) => each.capacities);
    return wait.status === 'open' && delegated ? { ...wait, you: rightsOf(wait, decider) } : wait;
  });
}

function rightsOf(wait: Wait, decider: Decider): Wait['you'] {
  return {
    subject: decider.subject,
    mayDecide: mayDecide(wait, decider),
    standsInFor: standsInFor(wait, decider).map(({ subject }) => subject),
    whyNot: wait.kind === 'approval' ? whyNotApprove(wait, decider) : undefined,
  };
}
