import { clock } from '../../domain/base/clock.ts';
import { Problem } from '../../domain/base/problem.ts';
import { actorOf, type Caller, DEFAULT_TENANT, managedTenant, requireRole } from '../../domain/identity/identity.ts';
import {
  accountOf,
  type Cap,
  type CapFilter,
  type CapSettings,
  covers,
  type RaiseRequest,
} from '../../domain/limits/cap.ts';
import { listAccounts, openAccounts, raiseAccount, readBalances } from '../store/admission/cap-accounts.ts';
import { type BlockGroup, readBlockGroups } from '../store/admission/cap-blocks.ts';
import type { Database } from '../store/db/database.ts';
import { recordChanges } from '../store/queries/changes.ts';

const MAX_ACCOUNTS = 100;

export async function listCaps(db: Database, caller: Caller, caps: CapSettings[], filter: CapFilter): Promise<Cap[]> {
  requireRole(caller, 'operator', 'admin');
  const tenant = managedTenant(caller, filter.tenant);
  const blocks = await readBlockGroups(db, tenant);
  const listed: Cap[] = [];
  for (const cap of caps.filter((each) => concerns(caps, each, tenant)))
    listed.push(await withUse(db, cap, { tenant, value: filter.value }, blocks));
  return listed;
}

async function withUse(
  db: Database,
  cap: CapSettings,
  { tenant, value }: CapFilter & { tenant: string },
  blocks: BlockGroup[],
): Promise<Cap> {
  const like = accountOf(cap, tenant, '', clock.now());
  const accounts = (await listAccounts(db, like, value, MAX_ACCOUNTS)).map((account) => {
    const own = blocks.filter(({ block }) => block?.cap === cap.name && block.value === account.value);
    return { ...account, blocked: own.reduce((sum, { missions }) => sum + missions, 0) };
  });
  return { ...cap, period: like.period, resetsAt: like.endsAt, accounts };
}

/** Raises one account's limit until its period ends, and returns the cap with that account. Workers release what it blocks. */
export async function raiseCap(
  tx: Database,
  caller: Caller,
  caps: CapSettings[],
  name: string,
  request: RaiseRequest,
): Promise<Cap> {
  requireRole(caller, 'admin');
  const tenant = managedTenant(caller, request.tenant);
  const cap = caps.find((each) => each.name === name && concerns(caps, each, tenant));
  if (!cap) throw new Problem('not_found', `There is no cap ${name}.`);
  if (cap.by === 'tenant' && caller.tenant !== DEFAULT_TENANT)
    throw new Problem('forbidden', `Only an admin of the tenant "${DEFAULT_TENANT}" may raise a tenant's cap.`);

  const refuse = (field: string, message: string) => Problem.invalid([{ field, message }]);
  const { value = cap.by === 'tenant' ? tenant : cap.only, costUsd, reason } = request;
  if (value === undefined) throw refuse('value', `is required: it says whose limit to raise, by ${cap.by}`);
  if (!covers(caps, cap, value) || (cap.by === 'tenant' && value !== tenant))
    throw refuse('value', `is not counted under the cap ${name}`);

  const account = accountOf(cap, tenant, value, clock.now());
  await openAccounts(tx, [account]);
  if (await raiseAccount(tx, account, costUsd, { by: caller.subject, at: clock.iso(), reason })) {
    const details = { value, costUsd, reason };
    await recordChanges(tx, tenant, actorOf(caller), [{ kind: 'cap.raised', target: name, details }]);
    return withUse(tx, cap, { tenant, value }, await readBlockGroups(tx, tenant));
  }
  const [balance] = await readBalances(tx, [account]);
  throw refuse('costUsd', `must be above the present limit of ${balance?.limitUsd}`);
}

/** A cap on one tenant is none of another's business. */
function concerns(caps: CapSettings[], cap: CapSettings, tenant: string): boolean {
  return cap.by !== 'tenant' || covers(caps, cap, tenant);
}
