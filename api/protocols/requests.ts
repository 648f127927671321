import { z } from 'zod';
import { fieldErrors, Problem } from '../../domain/base/problem.ts';
import { MAX_MEMBERS, safeParseEarly } from '../../domain/base/size.ts';
import { Name } from '../../domain/base/text.ts';

const History = z.array(z.unknown()).max(MAX_MEMBERS);

export const ChatRequest = z.object({
  id: Name.describe("The chat's id, which is its thread's."),
  messages: History.min(1).describe('Only the newest message, or responses to approvals, are read.'),
  messageId: Name.nullish(),
  input: z.unknown().optional().describe("The agent's whole input, in place of the message's text."),
});
export type ChatRequest = z.infer<typeof ChatRequest>;

export const RunAgentInput = z.object({
  threadId: Name,
  runId: Name,
  messages: History.describe("Only the user's newest message is read."),
  resume: z
    .array(z.object({ interruptId: Name, status: z.enum(['resolved', 'cancelled']), payload: z.unknown().optional() }))
    .max(100)
    .nullish(),
  forwardedProps: z
    .unknown()
    .optional()
    .describe("Its `input` is the agent's whole input, in place of the message's text."),
});
export type RunAgentInput = z.infer<typeof RunAgentInput>;

/** Parses a part of a request that its route's schema leaves open, such as the one message of a history that is used. */
export function parsed<Output>(schema: z.ZodType<Output>, value: unknown, root: string): Output {
  const result = safeParseEarly(schema, value);
  if (!result.success) throw Problem.invalid(fieldErrors(result.error, root));
  return result.data;
}

export const Comment = z.string().max(10_000).nullish();
