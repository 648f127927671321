import { z } from 'zod';
import type { Case, Ending, Step } from './case.ts';

/** One run of a case, as a scorer is given it. */
export interface ScoredRun extends Ending {
  case: Case;
  /** Its calls, waits, values and messages, in order. */
  steps: Step[];
}

export const Scored = z.union(
  [z.boolean(), z.strictObject({ passed: z.boolean(), value: z.number().optional(), detail: z.string().optional() })],
  'must return true, false, { passed, value, detail } or nothing',
);

/** A score of your own for `godwit eval --scorer`. It returns nothing for a case that it does not apply to. */
export type Scorer = (run: ScoredRun) => Awaitable<z.infer<typeof Scored> | undefined>;

type Awaitable<Value> = Value | Promise<Value>;
