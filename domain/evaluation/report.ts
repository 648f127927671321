import { z } from 'zod';
import { Name, Slug } from '../base/text.ts';
import { Budget, METERS, Usage } from '../budget/budget.ts';
import { Ending, Step } from './case.ts';

export const RUN_LIMITS = { cases: 5000, repeat: 20, shownSteps: 200, shownChars: 600, scorers: 100, checks: 200 };

/** In the order of a report. */
export const Verdict = z.enum(['worse', 'unsteady', 'failing', 'better', 'same']);
export type Verdict = z.infer<typeof Verdict>;

export const Check = z.object({
  name: z.string(),
  passed: z.boolean(),
  value: z.number().optional(),
  detail: z.string().optional(),
});
export type Check = z.infer<typeof Check>;

const Departure = z.object({
  step: z.number().optional().describe("Counted from 1 in the case's steps. Absent if only the result differs."),
  expected: z.string(),
  actual: z.string(),
});
export type Departure = z.infer<typeof Departure>;

const Tally = z.object({ passed: z.number(), runs: z.number() });
export type Tally = z.infer<typeof Tally>;

const Trial = z.object({
  ending: Ending,
  taken: z
    .array(z.object({ step: Step, played: z.number().nullable().optional() }))
    .max(RUN_LIMITS.shownSteps)
    .describe("`played` is the index of the case's step that answered, null if none did, and absent if it ran live."),
  omitted: z.number().optional().describe('Further steps.'),
  departure: Departure.optional(),
  checks: z.array(Check).max(RUN_LIMITS.checks),
});
/** One run of a case, with long values cut short. */
export type Trial = z.infer<typeof Trial>;

export const Side = Tally.extend({
  checks: z.array(Tally.extend({ name: z.string(), detail: z.string().optional() })).max(RUN_LIMITS.checks),
  usage: Usage.describe('Of all its runs.'),
  seconds: z.number(),
  shown: Trial.describe('The first run that failed, or else the first.'),
}).meta({ id: 'EvaluationSide' });
export type Side = z.infer<typeof Side>;

export const CaseResult = z
  .object({
    place: z.int().min(0).max(RUN_LIMITS.cases).describe('Its place in the report, from 0.'),
    name: Name,
    agent: Slug,
    missionId: Name.optional(),
    input: z.unknown().optional(),
    verdict: Verdict,
    baseline: Side.optional().describe('Absent if the baseline has no run of it. It then counts as passing.'),
    candidate: Side,
    traces: z
      .array(z.guid())
      .max(2 * RUN_LIMITS.repeat)
      .optional()
      .describe('The missions of its runs, if they go to Langfuse.'),
  })
  .meta({ id: 'EvaluationCase' });
export type CaseResult = z.infer<typeof CaseResult>;

const Estimate = z.object({ value: z.number(), low: z.number(), high: z.number() }).describe('With a 95% interval.');
export type Estimate = z.infer<typeof Estimate>;

const Totals = Tally.extend({
  label: z.string().max(1000),
  rate: Estimate,
  usage: z.record(z.enum(METERS), z.number()).optional().describe('Of the average run.'),
  seconds: z.number().optional(),
});

export const Summary = z
  .object({
    agents: z.array(Slug).max(100),
    cases: z.int().min(1).max(RUN_LIMITS.cases),
    repeat: z.int().min(1).max(RUN_LIMITS.repeat),
    liveReads: z.boolean(),
    ok: z.boolean().describe('False if the command exited with 1.'),
    conclusion: z.string().max(2000),
    verdicts: z.record(Verdict, z.int().min(0).max(RUN_LIMITS.cases)),
    baseline: Totals,
    candidate: Totals,
    change: Estimate.describe("The candidate's pass rate less the baseline's, with a 95% interval."),
    checks: z.array(z.object({ name: z.string().max(400), baseline: Tally, candidate: Tally })).max(RUN_LIMITS.checks),
    limit: Budget,
    spent: Usage,
  })
  .meta({ id: 'EvaluationSummary' });
export type Summary = z.infer<typeof Summary>;

export const Evaluation = Summary.extend({
  id: z.string(),
  by: z.string(),
  createdAt: z.string(),
  stored: z
    .number()
    .describe('The cases that can be read. The missions of the rest have been erased, or have expired.'),
}).meta({ id: 'Evaluation' });
export type Evaluation = z.infer<typeof Evaluation>;

/** What `godwit eval --json` prints. */
export const Report = Summary.extend({ id: z.string(), results: z.array(CaseResult) });
export type Report = z.infer<typeof Report>;
