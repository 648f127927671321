import { type Holder, isAmong } from '../identity/identity.ts';
import type { Decider } from './delegation.ts';
import { describeBar, describeNeeded, describeOwners, nameIn } from './describe.ts';
import { type Approval, approvalsOf, place, tally } from './tally.ts';
import type { Bar, Capacity, Wait, WaitTerms } from './wait.ts';

export type Barring = Pick<WaitTerms, 'kind' | 'requester' | 'allowRequester' | 'barred'>;
/** A wait, or the terms of one that is about to open. */
type Asking = WaitTerms & Partial<Pick<Wait, 'decisions' | 'revision'>>;

/** Everyone who has each role. A role that is left out may have any number of holders. */
export type Holders = Map<string, string[]>;

/** Why this person may not approve the wait, in person or through a delegate. */
export function barOn({ kind, requester, allowRequester, barred }: Barring, subject: string): Bar | undefined {
  if (kind !== 'approval') return undefined;
  if (subject === requester && !allowRequester) return { subject, did: 'asked' };
  return barred?.find((bar) => bar.subject === subject);
}

export function isBarred(wait: Barring, subject: string): boolean {
  return barOn(wait, subject) !== undefined;
}

/** The owners whose delegation lets this person decide. A barred person neither lends nor borrows any authority. */
export function standsInFor(wait: WaitTerms, { subject, delegators = [] }: Decider): Holder[] {
  if (isBarred(wait, subject)) return [];
  return delegators.filter((owner) => isAmong(owner, wait.owners) && !isBarred(wait, owner.subject));
}

/** As an owner, or as an owner's delegate. */
export function mayDecide(wait: WaitTerms, decider: Decider): boolean {
  return isAmong(decider, wait.owners) || standsInFor(wait, decider).length > 0;
}

/** Whom this person's approval could count for: themselves first. */
export function capacitiesOf(wait: WaitTerms, decider: Decider): Capacity[] {
  const own = isAmong(decider, wait.owners) && !isBarred(wait, decider.subject) ? [decider] : [];
  return [...own, ...standsInFor(wait, decider)].map((holder) => capacityOf(wait, holder));
}

function capacityOf({ needs = [] }: WaitTerms, holder: Holder): Capacity {
  const fitting = needs.flatMap(({ owners }, index) => (isAmong(holder, owners) ? index : []));
  return { subject: holder.subject, needs: fitting };
}

/** Why this person can make no decision at all, if so. */
export function whyNotDecide(wait: WaitTerms, decider: Decider): string | undefined {
  if (mayDecide(wait, decider)) return undefined;
  const lender = decider.delegators?.find((owner) => isAmong(owner, wait.owners));
  const bar = lender && (barOn(wait, decider.subject) ?? barOn(wait, lender.subject));
  if (!bar) return `Only an owner may decide this wait: ${describeOwners(wait, wait.owners) || 'it has none'}.`;
  return bar.subject === decider.subject
    ? `${whyBarred(wait, decider)} A delegation does not change that.`
    : `You cannot approve this for ${lender.name ?? lender.subject}, who ${describeBar(bar)}.`;
}

export function whyBarred(wait: WaitTerms, { subject }: Decider): string | undefined {
  const bar = barOn(wait, subject);
  if (bar?.did === 'asked') return 'A requester cannot approve their own request.';
  return bar && `You cannot approve this, since you ${describeBar(bar)}.`;
}

/** Why the approval of this person, who may decide the wait, would add nothing to those that it has. */
export function whyRedundant(wait: Wait, decider: Decider): string | undefined {
  const { subject } = decider;
  const capacities = capacitiesOf(wait, decider);
  if (place(wait, [...countedApprovals(wait), { by: subject, capacities }])) return undefined;
  const counted = tally(wait);
  if (counted.some(({ by }) => by === subject)) return 'You have approved this already. It needs someone else.';
  const proxy = counted.find(({ onBehalfOf }) => onBehalfOf === subject);
  if (proxy) return `${nameIn(wait, proxy.by)} has approved this for you. It needs someone else.`;
  const used = counted.flatMap(({ by, onBehalfOf }) => [by, onBehalfOf]);
  if (capacities.every((each) => used.includes(each.subject)))
    return 'The approval of whoever you stand in for is counted already. It needs someone else.';
  return `Your part of the rule is met already. It still needs ${describeNeeded(wait)}.`;
}

export function whyNotApprove(wait: Wait, decider: Decider): string | undefined {
  return whyNotDecide(wait, decider) ?? whyBarred(wait, decider) ?? whyRedundant(wait, decider);
}

export function countedApprovals({ decisions = [], revision = 1, ...terms }: Asking): Approval[] {
  const counted = new Set(tally({ decisions, revision, ...terms }).map(({ by }) => by));
  return approvalsOf({ decisions, revision }).filter(({ by }) => counted.has(by));
}

/** Why the owners could not settle the wait even if all of them approved, or undefined if they could. */
export function whyUndecidable(wait: Asking, holders: Holders = new Map()): string | undefined {
  const { kind, owners, needs, quorum = 1 } = wait;
  if (kind !== 'approval') return undefined;
  const people = peopleAmong(owners, holders, quorum);
  const approvals = countedApprovals(wait);
  for (const person of people) {
    const approval = { by: person.subject, capacities: [capacityOf(wait, person)] };
    if (!isBarred(wait, person.subject) && place(wait, [...approvals, approval])) approvals.push(approval);
    if (approvals.length >= quorum) return undefined;
  }

  const wanted = needs
    ? `a different person for each of ${needs.map((need) => need.owners.join(' or ') || need.from).join('; ')}`
    : `${quorum} of ${owners.join(', ')}`;
  const bars = people.flatMap(({ subject }) => barOn(wait, subject) ?? []).slice(0, 5);
  const excluded = bars.map((bar) =>
    bar.did === 'asked' ? 'the requester' : `${nameIn(wait, bar.subject)} (who ${describeBar(bar)})`,
  );
  return `It needs ${wanted}${excluded.length > 0 ? `, not counting ${excluded.join(' or ')}` : ''}.`;
}

/** A role whose holders are not known gets as many stand-ins as the quorum could use, under names that nobody has. */
function peopleAmong(owners: string[], holders: Holders, quorum: number): Holder[] {
  const roles = new Map<string, string[]>();
  for (const owner of owners) {
    const name = owner.slice(owner.indexOf(':') + 1);
    const unknown = () => Array.from({ length: Math.min(quorum, 1000) }, (_, n) => `\0${n} ${name}`);
    if (owner.startsWith('user:')) roles.set(name, roles.get(name) ?? []);
    else
      for (const subject of holders.get(name) ?? unknown()) roles.set(subject, [...(roles.get(subject) ?? []), name]);
  }
  return Array.from(roles, ([subject, held]) => ({ subject, roles: held }));
}
