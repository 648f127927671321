import { z } from 'zod';
import { toMs } from '../base/duration.ts';
import { Name } from '../base/text.ts';

export const MAX_ITEMS = 1000;

/** How much of a trigger's history is kept. Unverified requests count apart, so that they push out no real delivery. */
export const HISTORY = { ms: toMs('7d'), deliveries: 1000, unverified: 20 };

export const ItemOutcome = z.enum(['started', 'existing', 'sent', 'kept', 'dropped', 'ignored', 'repeat', 'refused']);
export type ItemOutcome = z.infer<typeof ItemOutcome>;

export const TriggerItem = z
  .object({
    index: z.number().describe('Its place in the request, from 0.'),
    outcome: ItemOutcome,
    rule: z.number().optional().describe('The rule that took it, from 0.'),
    agent: z.string().optional(),
    event: z.string().optional(),
    key: z.string().optional(),
    missionIds: z.array(z.string()).optional().describe('For a repeat, those of the first time.'),
    keptUntil: z.string().optional(),
    error: z.string().optional().describe('Why it was refused.'),
  })
  .meta({ id: 'TriggerItem' });
export type TriggerItem = z.infer<typeof TriggerItem>;

export const TriggerDeliveryStatus = z.enum(['accepted', 'refused', 'unverified']);

export const TriggerDelivery = z
  .object({
    id: z.string(),
    trigger: z.string(),
    receivedAt: z.string(),
    status: TriggerDeliveryStatus,
    deliveryId: z.string().optional().describe("The sender's id for it."),
    error: z.string().optional().describe('Why the whole request was refused.'),
    items: z.array(TriggerItem).describe('An item is erased with its mission.'),
  })
  .meta({ id: 'TriggerDelivery' });
export type TriggerDelivery = z.infer<typeof TriggerDelivery>;

export const TriggerSummary = z
  .object({
    name: z.string(),
    url: z.string(),
    scheme: z.string(),
    as: z.object({ subject: z.string(), roles: z.array(z.string()) }),
    each: z.string().optional(),
    rules: z.array(
      z.object({
        when: z.string().optional(),
        start: z.string().optional(),
        event: z.string().optional(),
        key: z.string().optional(),
      }),
    ),
    warnings: z.array(z.string()).describe('What would have its items refused, such as an agent that does not exist.'),
    lastDelivery: TriggerDelivery.pick({ receivedAt: true, status: true }).optional(),
  })
  .meta({ id: 'Trigger' });
export type TriggerSummary = z.infer<typeof TriggerSummary>;

export const TrialRequest = z
  .strictObject({
    body: z.unknown().optional().describe('The sample, as JSON.'),
    text: z.string().optional().describe('Or the sample as it would arrive, such as a form.'),
    headers: z
      .record(Name, z.string().max(2000))
      .refine((headers) => Object.keys(headers).length <= 100, 'must hold at most 100 headers')
      .optional()
      .describe('Those that the expressions read. No signature is needed.'),
  })
  .refine(({ body, text }) => (body === undefined) !== (text === undefined), 'must give either body or text')
  .meta({ id: 'TrialRequest' });
export type TrialRequest = z.infer<typeof TrialRequest>;

export const Trial = z
  .object({
    deliveryId: z.string().optional(),
    items: z.array(TriggerItem.extend({ input: z.unknown().optional(), value: z.unknown().optional() })),
  })
  .meta({ id: 'Trial' });
export type Trial = z.infer<typeof Trial>;
