import { z } from 'zod';
import { Name, Slug } from '../base/text.ts';
import { Budget, Usage } from '../budget/budget.ts';
import { FileRef, MAX_FILES } from '../files/file.ts';
import { DEFAULT_TENANT } from '../identity/identity.ts';
import { Constraints } from '../mission/constraints.ts';
import { Labels } from '../mission/label.ts';
import { WaitTerms } from '../waits/wait.ts';

export const CASE_LIMITS = { bytes: 8_000_000, steps: 5000, missions: 1000 };

const Fault = z.strictObject({ code: z.string(), message: z.string() });
const answer = { result: z.unknown().optional(), error: Fault.optional() };
const child = z.string().optional().describe("If a child took the step: its parent's step that started it.");

const ToolStep = z.strictObject({
  tool: Slug,
  input: z.unknown().optional().describe('Without it, any input matches.'),
  ...answer,
  callback: z.strictObject(answer).optional().describe('What an async call sent later.'),
  child,
});

const WaitStep = z.strictObject({
  wait: z.string().describe("Its label. A gated call's is the tool's name."),
  kind: WaitTerms.shape.kind.optional(),
  input: z.unknown().optional().describe('Of the gated call. Without it, any input matches.'),
  decision: z.enum(['approve', 'reject', 'answer', 'expire']),
  by: z.array(z.string()).min(1).max(100).optional(),
  answer: z.unknown().optional(),
  edit: z.unknown().optional().describe('The input that the approver gave the call instead.'),
  comment: z.string().optional(),
  error: Fault.optional().describe('What the agent was told of a rejection or an expiry.'),
  child,
});

const ValueStep = z.strictObject({
  value: z.string().describe('`now`, `random`, `uuid`, or the name of a `ctx.step`.'),
  ...answer,
  child,
});

const MessageStep = z.strictObject({
  message: z.string(),
  files: z.array(FileRef).max(MAX_FILES).optional(),
  by: z.string().optional(),
  at: z.iso.datetime({ offset: true }).optional(),
  early: z.literal(true).optional().describe('It came while the mission was at work, and not while it waited.'),
});

/** One thing that a mission was given by the world. Model calls are not steps of a case, since they are what is tried. */
export const Step = z.union([ToolStep, WaitStep, ValueStep, MessageStep]).meta({ id: 'CaseStep' });
export type Step = z.infer<typeof Step>;
export type ToolStep = z.infer<typeof ToolStep>;
export type WaitStep = z.infer<typeof WaitStep>;
export type ValueStep = z.infer<typeof ValueStep>;
export type MessageStep = z.infer<typeof MessageStep>;

export const Ending = z.strictObject({
  version: z.string(),
  status: z.enum(['completed', 'failed', 'cancelled', 'blocked']),
  ...answer,
  usage: Usage,
  seconds: z.number().describe('The time that its model calls took, added up.'),
  grounding: z.number().optional().describe('The share of its claims that passed the grounding check.'),
});
export type Ending = z.infer<typeof Ending>;

const Texts = z.array(z.string().min(1)).max(100);

export const Expectation = z
  .strictObject({
    status: z.enum(['completed', 'failed']).describe('Default: completed.'),
    record: z.boolean().describe("False lets it leave the case's steps."),
    result: z.unknown().describe('An object needs only the fields that are given.'),
    contains: Texts,
    excludes: Texts,
    calls: z.array(z.strictObject({ tool: Slug, input: z.unknown().optional() })).max(1000),
    never: z.array(Slug).max(100),
    approval: z.union([z.boolean(), Name], 'must be true, false or a label'),
    grounding: z.number().min(0).max(1),
    maxCostUsd: z.number().min(0),
    maxSeconds: z.number().min(0),
    judge: z.string().min(1).max(10_000).describe('What a model is to check the result for.'),
  })
  .partial()
  .meta({ id: 'Expectation' });
export type Expectation = z.infer<typeof Expectation>;

const Requester = z.strictObject({
  tenant: Name.default(DEFAULT_TENANT),
  subject: Name.default('evaluation'),
  name: z.string().optional(),
  roles: z.array(Name).default(['member']),
});

const Thread = z.strictObject({
  earlier: z.array(z.strictObject({ role: z.enum(['user', 'agent']), text: z.string() })),
  open: z
    .array(z.strictObject({ missionId: z.string(), agent: z.string(), request: z.string(), standing: z.string() }))
    .default([]),
});

export const Case = z
  .strictObject({
    name: Name,
    agent: Slug,
    input: z.unknown().optional(),
    expect: Expectation.optional(),
    steps: z.array(Step).max(CASE_LIMITS.steps).optional().describe('The record, which answers its calls and waits.'),
    recorded: Ending.optional().describe('How the mission ended.'),
    missionId: Name.optional().describe('The mission that it was made from.'),
    requester: Requester.optional(),
    createdAt: z.iso.datetime({ offset: true }).optional(),
    threadId: Name.optional(),
    thread: Thread.optional(),
    key: Name.optional(),
    labels: Labels.optional(),
    budget: Budget.optional(),
    constraints: Constraints.optional(),
  })
  .meta({ id: 'Case' });
export type Case = z.infer<typeof Case>;

export const NOBODY = Requester.parse({});

export const CaseRequest = z
  .strictObject({
    missionId: Name,
    set: Slug.optional().describe("Default: the agent's name."),
    name: Name.optional().describe("Default: the mission's id."),
    expect: Expectation.optional(),
  })
  .meta({ id: 'CaseRequest' });
export type CaseRequest = z.infer<typeof CaseRequest>;

/** A mission that is marked as a case. Its steps are read from its ledger, so it lasts as long as the mission does. */
export const SavedCase = CaseRequest.required({ set: true, name: true })
  .extend({ id: z.string(), agent: z.string(), by: z.string(), createdAt: z.string() })
  .meta({ id: 'SavedCase' });
export type SavedCase = z.infer<typeof SavedCase>;

export const CaseFilter = z.object({ set: Slug.optional(), missionId: Name.optional() });
export type CaseFilter = z.infer<typeof CaseFilter>;

const CHANCE = ['now', 'random', 'uuid'];

/** Whether a `value` step of this name is only time or chance. Any other may read the world, or depend on the input. */
export function isChance(name: string): boolean {
  return CHANCE.includes(name);
}

/** Time, chance and sleeps. They are played back, but an agent that asks for others has not left its record. */
export function isIncidental(step: Step): boolean {
  return ('value' in step && isChance(step.value)) || ('wait' in step && step.kind === 'time');
}

export function isApproval(step: Step): step is WaitStep {
  return 'wait' in step && (step.kind ? step.kind === 'approval' : ['approve', 'reject'].includes(step.decision));
}

/** The input that the agent gave a gated call, before its tool's defaults and transforms. */
export function askedIn({ call }: WaitTerms): unknown {
  return call?.asked ?? call?.input;
}

/** A mission has another id in each run, so its id in a value is written as `$mission`. */
export function withoutIds<Value>(value: Value, missionIds: string[]): Value {
  const text = JSON.stringify(value);
  const blanked = text && missionIds.reduce((rest, id) => rest.replaceAll(id, () => '$mission'), text);
  return blanked === text ? value : JSON.parse(blanked);
}
