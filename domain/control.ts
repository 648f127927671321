import { z } from 'zod';

const Reason = z.string().max(10_000).optional().describe('Recorded with who gave it.');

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
