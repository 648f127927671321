import { z } from 'zod';
import type { Context } from '../context.ts';
import { defineObservation } from '../primitives/observation.ts';
import type { Evidence } from './evidence.ts';
import { quoteAnswer, tasksFor } from './extractive/answer.ts';
import { Chooser } from './extractive/chooser.ts';
import { callsLeft } from './gather.ts';
import { Decision, record } from './governance.ts';
import type { Intent } from './intent.ts';
import { methodOf } from './method.ts';
import { toGap } from './model/draft.ts';
import { writeWithModel } from './model/turns.ts';
import { isEmpty, Plan, type SpecialistTasks, untried } from './plan.ts';
import { forDisplay, Redactor } from './redaction.ts';
import { InquiryResult, toResult } from './result.ts';

export const ROUNDS = 3;
const MAX_NEAREST = 3;

/** Counts of claims: checked, passed, and how many fewer failed after the repair turn. */
const Grounding = z.object({ checked: z.int(), passed: z.int(), repaired: z.int() });
const grounding = defineObservation('grounding', Grounding.extend({ mode: InquiryResult.shape.mode }));

/** The best answer that the evidence gives so far, and what to try next if anything. */
export const Review = z.object({
  result: InquiryResult,
  grounding: Grounding,
  /** The model's claims that failed the check, each with the gap that reports it. */
  dropped: z.array(Decision.extend({ gap: z.string() })),
  next: Plan.optional(),
});
export type Review = z.infer<typeof Review>;

export interface Round {
  round: number;
  intent: Intent;
  plan: Plan;
  evidence: Evidence;
  earlier?: Review;
}

const CAUSES: Record<string, string> = {
  invalid_output: 'The model gave nothing usable',
  ungrounded: "The sources did not bear out the model's answer",
  budget_spent: 'The budget had no room for the model',
  cap_spent: 'A spending cap had no room for the model',
  time_limit: 'The time limit passed before the model answered',
};

/** Records the fallback to quoting, and returns its reason. Omits the error's message, which may quote the model. */
export async function fallBack(ctx: Context, code: string): Promise<string> {
  await record(ctx, [{ decision: 'fell_back', rule: code, source: 'model' }]);
  return `${CAUSES[code] ?? `The model failed (${code})`}, so this answer only quotes the sources.`;
}

export async function reviewWithModel(ctx: Context, current: Round): Promise<Review> {
  const { evidence, earlier } = current;
  const turnsLeft = (ctx.mission.budget.modelCalls ?? Infinity) - (await ctx.ledger.read({ kind: 'turn' })).length;
  const mayGatherMore = mayContinue(ctx, current) && turnsLeft > 1;
  const willGatherMore = (more: SpecialistTasks) => mayGatherMore && !isEmpty(untried(more, evidence.tried));
  const written = await writeWithModel(ctx, current, mayGatherMore, willGatherMore);
  if ('failed' in written) {
    if (earlier?.result.answered) return { ...earlier, next: undefined };
    return reviewByQuoting(ctx, current, await fallBack(ctx, written.failed));
  }

  const { report, claims, failures, more, before } = written;
  const result = toResult('model', { ...report, gaps: [...report.gaps, ...evidence.obstacles] });
  const review: Review = {
    result: methodOf(ctx) === 'version 1' ? result : { ...result, nearest: nearest(result, evidence) },
    grounding: {
      checked: claims,
      passed: claims - failures.length,
      repaired: Math.max(0, (before?.failures.length ?? 0) - failures.length),
    },
    dropped: failures.map((failure) => ({
      decision: 'dropped',
      rule: failure.flaw,
      source: 'model',
      gap: toGap(failure),
    })),
    next: more && { ...untried(more, evidence.tried), mode: 'model' },
  };
  if (more || review.result.answered || failures.length === 0) return review;
  return reviewByQuoting(ctx, { ...current, earlier: review }, await fallBack(ctx, 'ungrounded'));
}

export async function reviewByQuoting(ctx: Context, current: Round, fallback = current.plan.fallback): Promise<Review> {
  const { intent, evidence, earlier } = current;
  const { requiredSections = [] } = ctx.mission.constraints;
  const chooser = new Chooser(ctx);
  const { report, open } = await quoteAnswer(intent.parts, evidence, requiredSections, chooser);
  const { obstacles } = chooser.allowance.report();
  const rankedBy = methodOf(ctx) === 'meaning' && obstacles.length === 0 ? 'meaning' : 'words';
  const dropped = earlier?.dropped ?? [];
  const result = toResult('extractive', {
    ...report,
    gaps: [...report.gaps, ...obstacles, ...dropped.map(({ gap }) => gap)],
  });
  const more = untried(tasksFor(open, requiredSections, methodOf(ctx), { widely: true }), evidence.tried);
  const quoted = result.findings.length;
  return {
    result: {
      ...result,
      fallback,
      ...(methodOf(ctx) !== 'version 1' && { rankedBy, nearest: nearest(result, evidence) }),
    },
    // Quoted sentences always pass, so keep the model's score if any of its claims were dropped.
    grounding: earlier && dropped.length > 0 ? earlier.grounding : { checked: quoted, passed: quoted, repaired: 0 },
    dropped,
    next: mayContinue(ctx, current) && !isEmpty(more) ? { ...more, mode: 'extractive', fallback } : undefined,
  };
}

/** Redacts the result once more for display: joined text may match a pattern that none of its pieces did. */
export async function conclude(ctx: Context, review: Review): Promise<InquiryResult> {
  const redactor = new Redactor(ctx.agent.redact);
  const clean = (text: string) => forDisplay(redactor.mask(text, 'result'));
  const cleaned = <Item extends { text: string }>(item: Item) => ({ ...item, text: clean(item.text) });
  const { answer, findings, recommendations, sections, gaps, citations, mode } = review.result;
  const result = {
    ...review.result,
    ...{ answer: clean(answer), findings: findings.map(cleaned), recommendations: recommendations.map(cleaned) },
    ...{ sections: sections?.map(cleaned), gaps: gaps.map(clean) },
    citations: citations.map((each) => ({
      ...each,
      title: forDisplay(each.title),
      headings: each.headings?.map(forDisplay),
    })),
  };
  await Promise.all([
    record(ctx, [...review.dropped, ...redactor.decisions]),
    ctx.analytics.emit(grounding, { ...review.grounding, mode }),
  ]);
  return result;
}

/** Where there is no answer: the documents that search ranked highest. */
function nearest({ answered }: InquiryResult, { passages }: Evidence): InquiryResult['nearest'] {
  if (answered || passages.length === 0) return undefined;
  return passages
    .filter(({ documentId }, index) => passages.findIndex((hit) => hit.documentId === documentId) === index)
    .slice(0, MAX_NEAREST)
    .map(({ documentId, title, url }) => ({ documentId, title: forDisplay(title), url }));
}

function mayContinue(ctx: Context, { round, evidence }: Round): boolean {
  return round < ROUNDS && !evidence.spent && callsLeft(ctx, evidence) > 0;
}
