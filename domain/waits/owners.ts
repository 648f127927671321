// Changes of a wait's owners. None of them changes its quorum or the number of its needs.

import { type Barring, type Holders, isBarred, whyUndecidable } from './eligibility.ts';
import type { Need, Wait } from './wait.ts';

export type Ownership = Pick<Wait, 'owners' | 'needs'>;

export const OPERATORS = 'role:operator';

export function union(...lists: string[][]): string[] {
  return [...new Set(lists.flat())];
}

export function ownedBy(needs: Need[]): Ownership {
  return { owners: union(...needs.map(({ owners }) => owners)), needs };
}

/**
 * The ownership after a reassignment to `owners`, or what is wrong with it. Under `require: each` they go to the need
 * that is named; else to the needs that nobody could meet; else to the unmet needs whose owners are not among them.
 */
export function reassigned(wait: Barring & Ownership, owners: string[], named?: string): Ownership | string {
  const { needs } = wait;
  if (!needs) return named === undefined ? { owners } : 'This wait has no separate needs to choose from.';
  const unmet = needs.filter(({ metBy }) => !metBy);
  const choices = `one of those that are not met: ${unmet.map(({ from }) => from).join(', ')}`;
  const give = (targets: Need[], to: string[]) =>
    ownedBy(needs.map((need) => (targets.includes(need) ? { ...need, owners: to } : need)));

  if (named !== undefined) {
    const target = unmet.find(({ from }) => from === named);
    return target ? give([target], owners) : `The need must be ${choices}.`;
  }
  const vacant = unmet.filter((need) => isVacant(wait, need));
  const dropped = unmet.filter((need) => !need.owners.every((owner) => owners.includes(owner)));
  const targets = vacant.length > 0 ? vacant : unmet.length === 1 ? unmet : dropped;
  const staying = needs.filter((need) => !targets.includes(need)).flatMap((need) => need.owners);
  const newcomers = owners.filter((owner) => !staying.includes(owner));
  if (targets.length === 0 || newcomers.length === 0) return `Say which need they take over, ${choices}.`;
  return give(targets, newcomers);
}

function isVacant(wait: Barring, { owners }: Need): boolean {
  return owners.every((owner) => owner.startsWith('user:') && isBarred(wait, owner.slice('user:'.length)));
}

export interface Departure {
  /** The subjects who have left. */
  left: string[];
  /** Whom each entry of the rule's `from` names today. */
  named: Map<string, string[]>;
  holders: Holders;
}

/**
 * The ownership once some people have left. Whoever the rule now names takes their place, and operators are added where
 * that is not enough. Owners whom a reassignment chose keep the wait to themselves, if they can still settle it.
 */
export function handedOver(wait: Wait, { left, named, holders }: Departure): Ownership {
  const gone = left.map((subject) => `user:${subject}`);
  const stays = (owner: string) => !gone.includes(owner);
  const isEnough = (ownership: Ownership) =>
    ownership.owners.length > 0 && !whyUndecidable({ ...wait, ...ownership }, holders);
  const revise = (more: (entries: string[], lost: boolean) => string[]): Ownership => {
    const next = (owners: string[], entries: string[]) =>
      union(owners, more(entries, !owners.every(stays))).filter(stays);
    return wait.needs
      ? ownedBy(wait.needs.map((need) => ({ ...need, owners: next(need.owners, [need.from]) })))
      : { owners: next(wait.owners, [...named.keys()]) };
  };

  const remaining = revise(() => []);
  const chosen = wait.history?.some((event) => event.kind === 'wait.reassigned' && !event.left);
  if (chosen && isEnough(remaining)) return remaining;
  const renamed = revise((entries, lost) => (lost ? entries.flatMap((entry) => named.get(entry) ?? []) : []));
  if (isEnough(renamed)) return renamed;
  if (!renamed.needs) return { owners: union(renamed.owners, [OPERATORS]) };

  // Operators join only the needs that cannot do without them, or two of them could stand in for everybody.
  let needs = renamed.needs.map((need) => (need.metBy ? need : { ...need, owners: union(need.owners, [OPERATORS]) }));
  for (const [index, without] of renamed.needs.entries()) {
    if (isEnough(ownedBy(needs.with(index, without)))) needs = needs.with(index, without);
  }
  return ownedBy(needs);
}
