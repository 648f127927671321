import { z } from 'zod';
import { fingerprint } from '../base/json.ts';
import { Slug } from '../base/text.ts';
import { GROUNDING, type RelatedEntries, type Traced, waitKey } from './entry-to-span.ts';
import { spanIdOf } from './ids.ts';

export const FeedbackRequest = z
  .strictObject({
    value: z.union([z.boolean(), z.number()], 'must be true, false or a number').describe('A thumb, or a rating.'),
    name: Slug.optional().describe('What is being rated, where there is more than one thing.'),
    comment: z.string().max(10_000).optional(),
  })
  .meta({ id: 'FeedbackRequest' });
export type FeedbackRequest = z.infer<typeof FeedbackRequest>;

export const Feedback = FeedbackRequest.extend({ by: z.string(), via: z.string().optional(), at: z.string() }).meta({
  id: 'Feedback',
});
export type Feedback = z.infer<typeof Feedback>;

/** A Langfuse score of a mission, or of one of its spans. Sending the same id again replaces it. */
export interface Score {
  id: string;
  name: string;
  value: boolean | number | string;
  spanId?: string;
  comment?: string;
}

const Grounding = z.object({ checked: z.number().positive(), passed: z.number().min(0) });

/** The share of claims that passed, if this is the observation of a grounding check. */
export function groundingOf({ name, result }: { name: string; result?: unknown }): number | undefined {
  const data = name === GROUNDING ? Grounding.safeParse(result).data : undefined;
  return data && data.passed / data.checked;
}

export function scoreOf(missionId: string, entry: Traced, { waits }: RelatedEntries): Score | undefined {
  const id = fingerprint([missionId, 'score', entry.seq]);
  if (entry.kind === 'observation' && !entry.origin) {
    const value = groundingOf(entry);
    return value === undefined ? undefined : { id, name: GROUNDING, value, spanId: spanIdOf(missionId, entry.step) };
  }
  const wait = entry.kind === 'wait.settled' ? waits.get(entry.waitId) : undefined;
  if (wait?.kind !== 'approval' || wait.status === 'withdrawn') return undefined;
  const value = wait.status === 'approved' && wait.revision > 1 ? 'edited' : wait.status;
  const spanId = spanIdOf(missionId, waitKey(wait.id));
  return { id, name: 'approval', value, spanId, comment: wait.decisions.at(-1)?.comment };
}

/** One score per person and name. The `feedback.` prefix keeps users from forging Godwit's own scores. */
export function feedbackScore(missionId: string, by: string, { name, value, comment }: FeedbackRequest): Score {
  return { id: fingerprint([missionId, by, name]), name: name ? `feedback.${name}` : 'feedback', value, comment };
}
