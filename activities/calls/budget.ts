import type { Failure } from '../../domain/base/failure.ts';
import { type Account, METER_NAMES, remaining, tightest } from '../../domain/budget/budget.ts';
import { type Need, type Reserved, reserve } from '../../domain/budget/reservation.ts';
import { hasCallsInFlight, readLineage } from '../../services/store/ledger/shared-budget.ts';
import { type Attempt, attempts } from '../advance/pending-calls.ts';
import type { LiveMission } from '../cache/live-mission.ts';
import type { Snapshot } from '../cache/replica.ts';
import { type Engine, withDbRetry } from '../engine.ts';
import { claim } from './attempt.ts';
import type { Authorized } from './authorize-tool.ts';

/** The call cannot be made yet: read the ledger and try again. */
export const NOT_YET = Symbol('not yet');

type Offer<Terms> = Terms | { error: Failure } | typeof NOT_YET;

/** Claims a model call and reserves its tokens, or says why the budget cannot. */
export function claimTokens(mission: LiveMission, attempt: Attempt, need: Need) {
  const { engine } = mission;
  return claimOffer<{ reserved: Reserved }>(mission, attempt, async (snapshot) => {
    const account = await accountOf(engine, snapshot);
    const reserved = reserve(account.budget, account.usage, need);
    const short = typeof reserved === 'string' || reserved.outputTokens < need.maxOutputTokens;
    // Calls in flight may release part of what they reserved, so wait for them.
    if (short && reserved !== 'modelCalls' && (await othersInFlight(engine, snapshot, attempt))) return NOT_YET;
    return typeof reserved === 'string' ? spent(account, reserved, 'the next model call') : { reserved };
  });
}

/** Claims a tool call. An attempt that takes over from a lost worker, or waits out an outage, is not charged again. */
export function claimCall(mission: LiveMission, attempt: Attempt, tool: Authorized, exclusiveMs?: number) {
  const { spec, needsGrant: granted, undoes } = tool;
  const usage = attempt.history.claim || attempt.history.failure?.outage || undoes ? undefined : { toolCalls: 1 };
  return claimOffer(mission, attempt, async (snapshot) => {
    const grant = granted && snapshot.state.grants.get(spec.name);
    if (grant && grant.used >= grant.given) return NOT_YET;
    const account = usage && snapshot.sharesBudget && (await accountOf(mission.engine, snapshot));
    if (account && remaining(account.budget, account.usage, 'toolCalls') < 1)
      return spent(account, 'toolCalls', spec.name);
    return { exclusiveMs, usage, granted };
  });
}

async function claimOffer<Terms extends object>(
  mission: LiveMission,
  attempt: Attempt,
  offerAt: (snapshot: Snapshot) => Promise<Offer<Terms>>,
): Promise<Offer<Terms>> {
  let offer = NOT_YET as Offer<Terms>;
  const claimed = await claim(mission, attempt, async (snapshot) => {
    offer = await offerAt(snapshot);
    return offer === NOT_YET || 'error' in offer ? undefined : offer;
  });
  return claimed || (offer !== NOT_YET && 'error' in offer) ? offer : NOT_YET;
}

/** Children spend without appending to their ancestors' ledgers, so a shared budget is read from the rows. */
async function accountOf(engine: Engine, snapshot: Snapshot): Promise<Account> {
  const lineage = snapshot.sharesBudget ? await withDbRetry(engine, (db) => readLineage(db, snapshot.id)) : [];
  const [own = snapshot, ...ancestors] = lineage.map(({ missionRow }) => missionRow);
  return tightest(own, ...ancestors);
}

function spent({ budget, usage }: Account, meter: keyof Account['usage'], what: string): { error: Failure } {
  const message = `The budget has no room for ${what}: ${Number(usage[meter].toFixed(6))} of ${budget[meter]} ${METER_NAMES[meter]} are used.`;
  return { error: { code: 'budget_spent', message } };
}

/** A call whose claim was lost waits only for later claims, so that two such calls cannot deadlock. */
async function othersInFlight(engine: Engine, snapshot: Snapshot, attempt: Attempt): Promise<boolean> {
  const lost = attempt.history.claim;
  if (attempts(snapshot).some(({ history }) => history.claim?.reserved && history.claim.seq > (lost?.seq ?? 0)))
    return true;
  const root = snapshot.started.parent?.ancestors.at(-1) ?? snapshot.id;
  return snapshot.sharesBudget && withDbRetry(engine, (db) => hasCallsInFlight(db, root, snapshot.id, lost?.at));
}
