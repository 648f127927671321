import type { Failure } from '../domain/failure.ts';
import { type Need, type Reserved, reserve } from '../domain/reservation.ts';
import { type Attempt, attempts } from './agenda.ts';
import { claim } from './attempt.ts';
import type { LiveMission, View } from './live-mission.ts';

/** The call cannot be made just now: look at the ledger again. */
export const NOT_YET = Symbol('not yet');

/** The reservation, now claimed; or why the budget cannot give one. */
export async function claimBudget(mission: LiveMission, attempt: Attempt<'turn'>, need: Need): Promise<Offer> {
  let offer = NOT_YET as Offer;
  const claimed = await claim(mission, attempt, (view) => {
    offer = offerAt(view, attempt, need);
    return offer !== NOT_YET && 'reserved' in offer ? offer : undefined;
  });
  return claimed || (offer !== NOT_YET && 'error' in offer) ? offer : NOT_YET;
}

type Offer = { reserved: Reserved } | { error: Failure } | typeof NOT_YET;

function offerAt(view: View, attempt: Attempt, need: Need): Offer {
  const reserved = reserve(view.budget, view.usage, need);
  const short = typeof reserved === 'string' || reserved.outputTokens < need.maxOutputTokens;
  // What other calls in flight have reserved may yet come back.
  if (short && othersInFlight(view, attempt)) return NOT_YET;
  if (typeof reserved !== 'string') return { reserved };
  const spent = `${view.usage[reserved]} of ${view.budget[reserved]} ${reserved} are used`;
  return { error: { code: 'budget_spent', message: `The budget has no room for the next model call: ${spent}.` } };
}

/** A turn whose own claim was lost yields only to later claims, so that two such turns cannot wait for each other. */
function othersInFlight(view: View, { history }: Attempt): boolean {
  return attempts(view).some(
    (other) => other.history.claim?.reserved && other.history.claim.seq > (history.claim?.seq ?? 0),
  );
}
