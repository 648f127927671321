import { z } from 'zod';
import { Name } from '../base/text.ts';

const Reason = z.string().max(10_000).optional().describe('Recorded with who gave it.');

export const ControlRequest = z.strictObject({ reason: Reason }).meta({ id: 'ControlRequest' });
export type ControlRequest = z.infer<typeof ControlRequest>;

export const CorrectRequest = z
  .strictObject({
    reason: Reason,
    fact: Name,
    value: z.unknown().refine((value): boolean => value !== undefined, 'is required'),
  })
  .meta({ id: 'CorrectRequest' });
export type CorrectRequest = z.infer<typeof CorrectRequest>;

export const MigrateRequest = z
  .strictObject({
    reason: Reason,
    version: Name.optional().describe('Default: the current one.'),
    restart: z.boolean().optional().describe('Undo the step in progress and begin it again, rather than replay it.'),
  })
  .meta({ id: 'MigrateRequest' });
export type MigrateRequest = z.infer<typeof MigrateRequest>;

export const ForkRequest = z
  .strictObject({
    reason: Reason,
    seq: z
      .int()
      .min(1)
      .optional()
      .describe('The last entry to reuse. Default: all, or all before the step that failed.'),
    input: z.unknown().optional(),
    version: Name.optional().describe("Default: the original's."),
    keepKey: z.boolean().optional().describe("Take the original's business key. Default: only if it has ended."),
  })
  .meta({ id: 'ForkRequest' });
export type ForkRequest = z.infer<typeof ForkRequest>;

export const CancelRequest = z
  .strictObject({ reason: Reason, abort: z.boolean().optional().describe('Also interrupt the calls in flight.') })
  .meta({ id: 'CancelRequest' });
export type CancelRequest = z.infer<typeof CancelRequest>;

/** How an outside system completes a call that was made with `ctx.invokeAsync`. */
export const Callback = z
  .strictObject({ result: z.unknown().optional(), error: z.string().min(1).max(8000).optional() })
  .refine((body) => 'result' in body !== 'error' in body, 'must give either result or error')
  .meta({ id: 'Callback' });
export type Callback = z.infer<typeof Callback>;
