// Counting approvals is bipartite matching: each takes one place, for one person, and nobody is used twice.

import type { Capacity, Counted, Decision, Wait } from './wait.ts';

export type Approval = Pick<Decision, 'by' | 'capacities'>;
export type Places = Pick<Wait, 'needs' | 'quorum'>;

/** Bounds the choice of whom each delegate acts for. An approval that needs a longer search does not count. */
const MAX_TRIES = 5000;

/** The approvals of the current revision. */
export function approvalsOf({ decisions, revision }: Pick<Wait, 'decisions' | 'revision'>): Wait['decisions'] {
  return decisions.filter((each) => each.decision === 'approve' && each.revision === revision && !each.unconfirmed);
}

/** Gives each of these approvals a place of its own. Undefined if there is no way to. */
export function place(places: Places, approvals: Approval[]): Counted[] | undefined {
  const taken = new Set(approvals.map(({ by }) => by));
  if (taken.size < approvals.length || approvals.length > (places.quorum ?? 1)) return undefined;
  const chosen: Capacity[] = [];
  let tries = 0;

  function search(): Counted[] | undefined {
    if (++tries > MAX_TRIES) return undefined;
    const next = approvals[chosen.length];
    if (!next) return match(places, approvals, chosen);
    for (const capacity of next.capacities ?? [ownCapacity(places, next.by)]) {
      const { subject } = capacity;
      if (subject !== next.by && (taken.has(subject) || chosen.some((each) => each.subject === subject))) continue;
      chosen.push(capacity);
      const found = search();
      if (found) return found;
      chosen.pop();
    }
    return undefined;
  }
  return search();
}

/** The approvals that count. Only an earlier release, during a rollout, records one that does not. */
export function tally(wait: Places & Pick<Wait, 'decisions' | 'revision'>): Counted[] {
  const approvals = approvalsOf(wait);
  const all = place(wait, approvals);
  if (all) return all;
  const kept: Approval[] = [];
  for (const approval of approvals) if (place(wait, [...kept, approval])) kept.push(approval);
  return place(wait, kept) ?? [];
}

export function isMet(wait: Wait): boolean {
  return tally(wait).length >= (wait.quorum ?? 1);
}

/** The wait's `needs`, each with the approval that now meets it. */
export function needsOf(wait: Wait): Wait['needs'] {
  const counted = wait.needs ? tally(wait) : [];
  return wait.needs?.map(({ from, owners }, index) => {
    const { by, onBehalfOf } = counted.find(({ need }) => need === index) ?? {};
    return by === undefined ? { from, owners } : { from, owners, metBy: { by, ...(onBehalfOf && { onBehalfOf }) } };
  });
}

/** A decision without capacities does not say what roles its author had. */
function ownCapacity({ needs = [] }: Places, subject: string): Capacity {
  return { subject, needs: needs.flatMap(({ owners }, index) => (owners.includes(`user:${subject}`) ? index : [])) };
}

/** Kuhn's augmenting paths. The places after the needs are the rest of the quorum, which any owner can fill. */
function match({ needs = [], quorum = 1 }: Places, approvals: Approval[], chosen: Capacity[]): Counted[] | undefined {
  const spare = Array.from({ length: Math.min(quorum - needs.length, chosen.length) }, (_, n) => needs.length + n);
  const holders = new Map<number, number>();

  function seat(who: number, seen: Set<number>): boolean {
    const { subject, needs: fitting } = chosen[who] as Capacity;
    // Someone who fits several needs is shown under the one that names them, which is the hardest for others to meet.
    const names = (index: number) => Number(needs[index]?.owners.includes(`user:${subject}`));
    const options = [...fitting.toSorted((a, b) => names(b) - names(a)), ...spare];
    for (const option of options.toSorted((a, b) => rank(a) - rank(b))) {
      if (seen.has(option)) continue;
      seen.add(option);
      const holder = holders.get(option);
      if (holder !== undefined && !seat(holder, seen)) continue;
      holders.set(option, who);
      return true;
    }
    return false;
  }
  /** Needs are filled before spare places, and free ones before any that takes a move. */
  const rank = (option: number) => (option < needs.length ? 0 : 2) + Number(holders.has(option));

  if (!chosen.every((_, who) => seat(who, new Set()))) return undefined;
  const placeOf = new Map([...holders].map(([option, who]) => [who, option]));
  return approvals.map(({ by }, who) => {
    const [{ subject }, option = Infinity] = [chosen[who] as Capacity, placeOf.get(who)];
    return { by, ...(subject !== by && { onBehalfOf: subject }), ...(option < needs.length && { need: option }) };
  });
}
