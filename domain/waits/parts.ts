// Separation of duties: what people have done in a mission, and whom that bars from an approval.

import { approvalsOf, tally } from './tally.ts';
import type { Bar, Wait, WaitTerms } from './wait.ts';

/** Someone's part in a mission, its family or its original. */
export interface Part extends Bar {
  /** Of an approval in the mission itself, or in its original. */
  step?: string;
}

/** A part that a fork takes over. An approval counts only if the fork has reused its original up to `seq`. */
export type InheritedPart = Part & { seq: number };

type Rule = Pick<WaitTerms, 'allowRequester' | 'excludeApproversOf'>;

export function excludes({ excludeApproversOf: labels }: Rule, label = ''): boolean {
  return labels === true || (labels?.includes(label) ?? false);
}

/** One bar for each person. The waits of one step are one approval, which an edit has put to more people. */
export function barsFrom(parts: Part[], rule: Rule, step: string | undefined): Bar[] {
  const barring = parts.filter((part) =>
    part.did === 'approved' ? excludes(rule, part.label) && part.step !== step : !rule.allowRequester,
  );
  return [...new Map(barring.map(({ subject, did, label }) => [subject, { subject, did, label }])).values()];
}

/** Those who approved, and those for whom they did. While the wait is open, a delegate may yet count for anyone of theirs. */
export function approversIn(wait: Wait): Part[] {
  const { status, label, pendingEdit } = wait;
  const given = status === 'open' ? [...approvalsOf(wait), ...(pendingEdit ? [pendingEdit] : [])] : [];
  const subjects = [
    ...given.flatMap(({ by, capacities = [] }) => [by, ...capacities.map(({ subject }) => subject)]),
    ...(status === 'approved' ? tally(wait).flatMap(({ by, onBehalfOf = by }) => [by, onBehalfOf]) : []),
  ];
  return [...new Set(subjects)].map((subject) => ({ subject, did: 'approved', label }));
}
