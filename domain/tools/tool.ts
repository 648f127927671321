import { z } from 'zod';
import { Duration, toMs } from '../base/duration.ts';
import { JsonSchema } from '../base/schema.ts';
import { Slug } from '../base/text.ts';
import type { MissionFiles } from '../files/file.ts';
import type { Caller } from '../identity/identity.ts';
import { Limit } from '../limits/limit.ts';
import { CompensationRule } from '../mission/compensation.ts';
import { ApprovalRule } from '../waits/rule.ts';
import { DEFAULT_RETRY, Retry } from './retry.ts';

/** Whether an interrupted call may be repeated: `read` and `idempotent` are retried, `unsafe` never is. */
export const Effect = z.enum(['read', 'idempotent', 'unsafe']);
export type Effect = z.infer<typeof Effect>;

export const Timeout = Duration.pipe(
  z.string().refine((text) => toMs(text) > 0 && toMs(text) <= toMs('1d'), 'must be above 0 and at most 1d'),
);

/** How a tool may be called, whether code or configuration declares it. */
export const ToolRules = z.object({
  effect: Effect.default('unsafe'),
  retry: Retry.prefault(DEFAULT_RETRY),
  timeout: Timeout.default('60s'),
  limit: Limit.optional(),
  approval: ApprovalRule.required({ from: true }).optional(),
  compensate: z
    .preprocess((rule) => (typeof rule === 'string' ? { tool: rule } : rule), CompensationRule.omit({ computed: true }))
    .optional(),
});

/** The part of a tool that a mission pins. Its code, address, secrets and limit are always the deployed ones. */
export const ToolSpec = z.object({
  name: Slug,
  description: z.string(),
  input: JsonSchema,
  ...ToolRules.omit({ limit: true }).shape,
  /** Without `from`, the tool's code computes it. */
  approval: ApprovalRule.optional(),
  compensate: CompensationRule.optional(),
  /** A call may only begin the work. Its mission then waits for the result, with no process, for up to `deadline`. */
  longRunning: z.object({ deadline: z.string() }).optional(),
});
export type ToolSpec = z.infer<typeof ToolSpec>;

/** A tool's code, as deployed on a worker. */
export interface ToolCode {
  /** Checks more than the pinned JSON Schema can, and fills in defaults. */
  input?: z.ZodType;
  /** The computed parts of its approval rule, or false if this input needs no approval. */
  gate?(input: never, context: { requester: Caller }): Promise<object | false>;
  /** The input for its compensation. */
  undo?(input: never, result: never): unknown;
  run(input: never, context: ToolContext): unknown;
}

/** What a tool is told about the call. None of it can be set by an agent or a model. */
export interface ToolContext {
  /** The same for every attempt of one step, and different for every other step. */
  idempotencyKey: string;
  missionId: string;
  /** The name of the mission's agent. */
  agent: string;
  requester: Caller;
  /** The attempt number: 1 plus the recorded earlier attempts. */
  attempt: number;
  /** W3C Trace Context for this step's span. Forward it so that downstream calls join the mission's trace. */
  traceparent: string;
  /** Under `ctx.invokeAsync`: where to POST `{ result }` or `{ error }`, once. Whoever has it can complete the call. */
  callbackUrl?: string;
  /** Reads the mission's files, and creates new ones. */
  files: MissionFiles;
  /** Fires at the tool's timeout, and when the mission is aborted. */
  signal: AbortSignal;
}
