import { z } from 'zod';
import { isRecord } from '../base/json.ts';
import { toJsonSchema } from '../base/schema.ts';
import { Budget } from '../budget/budget.ts';
import { Owners } from './rule.ts';
import type { Wait, WaitTerms } from './wait.ts';

const ANSWERS = {
  retry: z.strictObject({ action: z.literal('retry') }),
  giveUp: z.strictObject({ action: z.literal('giveUp') }),
  raiseBudget: z.strictObject({ action: z.literal('raiseBudget'), budget: Budget }),
  /** Names the owners to ask instead. */
  assign: z.strictObject({ action: z.literal('assign'), owners: Owners }),
  /** States what the call did: its `result`, or an `error` for the agent to see. */
  outcome: z
    .strictObject({ action: z.literal('outcome'), result: z.unknown().optional(), error: z.string().optional() })
    .refine((answer) => 'result' in answer !== 'error' in answer, 'must give either result or error'),
};
export type BlockAnswer = z.infer<(typeof ANSWERS)[keyof typeof ANSWERS]>;

/** Why a mission may need an operator. */
export const BLOCK_CAUSES = [
  'retries_spent',
  'outcome_unknown',
  'budget_spent',
  'cap_spent',
  'no_credit',
  'model_unauthorized',
  'model_missing',
  'output_limit',
  'tool_missing',
  'version_missing',
  'host_down',
  'owner_unknown',
  'calendar_missing',
  'setting_missing',
  'effect_stands',
  'effect_repeats',
  'divergence',
  'stalled',
  'runaway',
  'too_large',
  'crash_loop',
  'ledger_behind',
] as const;
export type BlockCause = (typeof BLOCK_CAUSES)[number];

/** The causes that other settings of a model may mend. A migration tries such a call again. */
const MODEL_CAUSES: string[] = ['model_missing', 'output_limit', 'model_unauthorized', 'no_credit'];

export function isModelBlock(cause: string | undefined): boolean {
  return cause !== undefined && MODEL_CAUSES.includes(cause);
}

export interface Block extends Pick<WaitTerms, 'reason' | 'call' | 'data' | 'error'> {
  cause: BlockCause;
}

/** The answers that an operator may give. `outcome` is offered only for a tool call. */
export function answersTo({ label, call }: Pick<WaitTerms, 'label' | 'call'>): z.ZodType<BlockAnswer> {
  const goOn = label === 'budget_spent' ? ANSWERS.raiseBudget : ANSWERS.retry;
  const others = [...(call ? [ANSWERS.outcome] : []), ...(label === 'owner_unknown' ? [ANSWERS.assign] : [])];
  // The first answer is the one that forms and commands offer first. Here a retry may repeat an effect.
  if (call && (label === 'outcome_unknown' || label === 'effect_repeats'))
    return z.discriminatedUnion('action', [ANSWERS.outcome, ANSWERS.giveUp, goOn]);
  return z.discriminatedUnion('action', [goOn, ANSWERS.giveUp, ...others]);
}

export function blockTerms({ cause: label, ...details }: Block): WaitTerms {
  const schema = toJsonSchema(answersTo({ label, ...details }));
  return { kind: 'blocked', label, owners: ['role:operator'], deadline: null, schema, ...details };
}

/** The operator's answer, once there is one. */
export function blockAnswer(wait: Wait): (BlockAnswer & { by: string }) | undefined {
  const decision = wait.kind === 'blocked' && wait.status === 'answered' ? wait.decisions.at(-1) : undefined;
  return decision && { ...(decision.value as BlockAnswer), by: decision.by };
}

/** The block of a mission that kills workers without running its agent. No worker loads it while this is open. */
export function haltBlock(cause: string): Block {
  const advice =
    'See their logs, and retry with more memory. To cancel it or give up ends it at once, and undoes nothing.';
  return { cause: 'crash_loop', reason: `${cause} ${advice}`, data: { halted: true } };
}

export function isHalt({ kind, label, data }: Wait): boolean {
  return kind === 'blocked' && label === 'crash_loop' && isRecord(data) && data.halted === true;
}
