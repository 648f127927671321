import { z } from 'zod';
import { Name } from '../base/text.ts';
import { NotificationType } from './notification.ts';

/** The route of all mail. Any other route is a chat channel's, or a webhook. */
export const MAIL_ROUTE = 'mail';

export const chatRouteName = (channel: string) => `chat:${channel}`;

export const DeliveryStatus = z.enum(['pending', 'delivered', 'failed', 'skipped']);
export type DeliveryStatus = z.infer<typeof DeliveryStatus>;

/** The delivery of one notification to one webhook, or by chat or mail to one person. */
export const Delivery = z
  .object({
    id: z.string().describe('Also the `webhook-id`, or the local part of the Message-ID.'),
    type: NotificationType,
    missionId: z.string(),
    seq: z.number().describe('Of the entry that it tells of.'),
    route: z.string().describe('`mail`, `chat:CHANNEL`, or the name of a webhook.'),
    recipient: z
      .string()
      .optional()
      .describe('Of a mail or a chat message: `user:ID`, or a `role:NAME` that nobody held.'),
    status: DeliveryStatus,
    attempts: z.number(),
    lastError: z.string().optional(),
    nextAttemptAt: z.string().optional(),
    createdAt: z.string(),
  })
  .meta({ id: 'Delivery' });
export type Delivery = z.infer<typeof Delivery>;

export const DeliveryFilter = z.object({ status: DeliveryStatus.optional(), missionId: Name.optional() });
export type DeliveryFilter = z.infer<typeof DeliveryFilter>;
