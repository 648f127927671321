import { z } from 'zod';
import { Problem } from '../base/problem.ts';
import { Name } from '../base/text.ts';
import type { Actor } from '../identity/identity.ts';
import type { Draft } from '../ledger/entry.ts';

const MAX_LABELS = 32;

export const Labels = z
  .record(Name.regex(/^[^:]*$/, 'must not hold ":"'), z.string().max(200))
  .refine((labels) => Object.keys(labels).length <= MAX_LABELS, `must hold at most ${MAX_LABELS} labels`);
export type Labels = z.infer<typeof Labels>;

export const LabelRequest = z
  .strictObject({ labels: Labels.refine((labels) => Object.keys(labels).length > 0, 'must hold a label') })
  .meta({ id: 'LabelRequest' });
export type LabelRequest = z.infer<typeof LabelRequest>;

/**
 * Those of the labels that the mission lacks, or why it can take none of them. A label never changes, so a mission always
 * shows the labels that its spending caps count it under.
 */
export function newLabels(present: Labels, asked: Labels): Labels | Problem {
  const added: [string, string][] = [];
  for (const [key, value] of Object.entries(asked)) {
    if (!Object.hasOwn(present, key)) added.push([key, value]);
    else if (present[key] !== value)
      return new Problem(
        'conflict',
        `This mission has the label ${key}:${present[key]}, and a label cannot be changed.`,
      );
  }
  const total = Object.keys(present).length + added.length;
  if (added.length > 0 && total > MAX_LABELS)
    return new Problem('mission_full', `A mission has at most ${MAX_LABELS} labels, and this would make ${total}.`);
  return Object.fromEntries(added);
}

/**
 * A person's labels are recorded as an `event`. The previous release stops at a kind of entry that it does not know, so
 * with a kind of their own, labelling a mission during a rollout would halt it. An event that nobody awaits changes nothing.
 */
export function labelEvent(labels: Labels, actor: Actor): Draft {
  return { kind: 'event', name: 'godwit.labels', value: null, principals: [], labels, ...actor };
}

/** The labels that an entry adds to its mission, whether an agent or a person gave them. */
export function labelsAddedBy(draft: Draft): Labels | undefined {
  return draft.kind === 'label' || draft.kind === 'event' ? draft.labels : undefined;
}
