import { visible } from '../base/text.ts';
import { tally } from './tally.ts';
import type { Bar, Counted, Need, Wait, WaitTerms } from './wait.ts';

type Named = Pick<WaitTerms, 'names'>;

/** A person's display name, or their subject if they were not in the directory. */
export function nameIn({ names = {} }: Named, subject: string): string {
  return (Object.hasOwn(names, subject) && names[subject]) || subject;
}

export function describeOwners(wait: Named, owners: string[]): string {
  const words = owners.map((owner) => {
    const id = owner.slice(owner.indexOf(':') + 1);
    if (owner === 'manager') return "the requester's manager";
    return owner.startsWith('role:') ? `someone with the role ${id}` : nameIn(wait, id);
  });
  return words.join(' or ');
}

/** Who has yet to approve. */
export function describeNeeded(wait: Pick<WaitTerms, 'names' | 'needs' | 'owners'>): string {
  const unmet = wait.needs?.filter(({ metBy }) => !metBy) ?? [];
  return (unmet.length > 0 ? unmet : [wait]).map(({ owners }) => describeOwners(wait, owners)).join(', and ');
}

export function describeNeed(wait: Named, { owners, metBy }: Need): string {
  const who = describeOwners(wait, owners) || 'someone who has left';
  return `${who}: ${metBy ? `approved by ${describeApprover(wait, metBy)}` : 'still needed'}`;
}

export function describeApprover(wait: Named, { by, onBehalfOf }: Counted): string {
  return nameIn(wait, by) + (onBehalfOf ? ` for ${nameIn(wait, onBehalfOf)}` : '');
}

/** What someone did, to follow "who" or "you". */
export function describeBar({ did, label }: Bar): string {
  return {
    asked: 'asked for it',
    forked: 'changed its input in a fork',
    corrected: 'corrected a fact of its mission',
    approved: `approved ${label}`,
  }[did];
}

/** To the minute, and in UTC, since the reader's zone is not known. */
export function describeTime(iso: string): string {
  return `${iso.slice(0, 10)} ${iso.slice(11, 16)} UTC`;
}

/** One sentence: who is awaited, until when, and why. */
export function describeTerms(terms: WaitTerms): string {
  const { kind, label, deadline, reason } = terms;
  const who = describeNeeded(terms);
  const until = deadline ? ` until ${describeTime(deadline)}` : '';
  const awaited = {
    approval: `approval of ${label} by ${who}`,
    answer: `an answer from ${who}`,
    event: `the event ${label}`,
    message: `a message from ${who}`,
    time: 'time to pass',
    callback: `${label} to call back`,
    blocked: `an operator (${label})`,
  }[kind];
  return visible(`Waiting for ${awaited}${until}: ${reason}`);
}

/** One sentence: how a wait ended, and by whose decision. */
export function describeSettled(wait: Wait): string {
  const { label, status, decisions } = wait;
  if (status === 'expired' || status === 'withdrawn')
    return `${label} ${status === 'expired' ? status : `was ${status}`}.`;
  const { comment } = decisions.at(-1) ?? {};
  const deciders = status === 'approved' ? tally(wait) : decisions.slice(-1);
  const who = deciders.map((decider) => describeApprover(wait, decider)).join(', ');
  return visible(`${label} was ${status}${who ? ` by ${who}` : ''}${comment ? `: ${comment}` : '.'}`);
}

/** What a wait needs, as a heading. */
export const NEEDED: Record<Wait['kind'], string> = {
  approval: 'Approval needed',
  answer: 'Answer needed',
  event: 'Event awaited',
  message: 'Reply awaited',
  blocked: 'Operator needed',
  time: 'Waiting',
  callback: 'A result is awaited',
};
