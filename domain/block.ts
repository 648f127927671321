import { z } from 'zod';
import { Budget } from './budget.ts';
import { toJsonSchema } from './schema.ts';
import type { Wait, WaitTerms } from './wait.ts';

const ANSWERS = {
  retry: z.strictObject({ action: z.literal('retry') }),
  giveUp: z.strictObject({ action: z.literal('giveUp') }),
  raiseBudget: z.strictObject({ action: z.literal('raiseBudget'), budget: Budget }),
  /** States what the call did: its `result`, or an `error` for the agent to see. */
  outcome: z
    .strictObject({ action: z.literal('outcome'), result: z.unknown().optional(), error: z.string().optional() })
    .refine((answer) => 'result' in answer !== 'error' in answer, 'must give either result or error'),
};
export type BlockAnswer = z.infer<(typeof ANSWERS)[keyof typeof ANSWERS]>;

/** Why a mission may need an operator, and what an operator may answer besides `giveUp`. */
const CAUSES = {
  retries_spent: ['retry', 'outcome'],
  outcome_unknown: ['retry', 'outcome'],
  tool_missing: ['retry', 'outcome'],
  budget_spent: ['raiseBudget'],
  divergence: ['retry'],
  stalled: ['retry'],
  runaway: ['retry'],
  crash_loop: ['retry'],
  version_missing: ['retry'],
  ledger_behind: ['retry'],
} as const;
export type BlockCause = keyof typeof CAUSES;

export interface Block extends Pick<WaitTerms, 'reason' | 'call' | 'error'> {
  cause: BlockCause;
}

export function answersTo(cause: BlockCause): z.ZodType<BlockAnswer> {
  return z.discriminatedUnion('action', [ANSWERS.giveUp, ...CAUSES[cause].map((action) => ANSWERS[action])]);
}

export function blockTerms({ cause, ...details }: Block): WaitTerms {
  return {
    kind: 'blocked',
    label: cause,
    owners: ['role:operator'],
    schema: toJsonSchema(answersTo(cause)),
    ...details,
  };
}

/** The operator's answer, once there is one. */
export function blockAnswer(wait: Wait): (BlockAnswer & { by: string }) | undefined {
  const decision = wait.kind === 'blocked' && wait.status === 'answered' ? wait.decisions.at(-1) : undefined;
  return decision && { ...(decision.value as BlockAnswer), by: decision.by };
}
