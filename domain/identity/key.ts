import { z } from 'zod';
import { Name } from '../base/text.ts';
import { Deadline } from '../waits/calendar.ts';

export const KeyRequest = z
  .strictObject({
    subject: Name,
    roles: z.array(Name).max(100),
    expiresAt: Deadline.optional().describe('A time with its zone, or a duration such as `90d`. Default: never.'),
    tenant: Name.optional().describe("Another tenant than the caller's. Only an admin of `default` may name one."),
  })
  .meta({ id: 'KeyRequest' });
export type KeyRequest = z.infer<typeof KeyRequest>;

export const Key = z
  .object({
    id: z.string(),
    tenant: z.string(),
    subject: z.string(),
    roles: z.array(z.string()),
    person: z
      .object({ id: z.string(), name: z.string(), roles: z.array(z.string()), active: z.boolean() })
      .optional()
      .describe("In a list: its holder in the directory, whose roles are added to the key's."),
    createdAt: z.string(),
    expiresAt: z.string().optional(),
    lastUsedAt: z.string().optional().describe('To within a minute. Use through a session that it opened counts.'),
  })
  .meta({ id: 'Key' });
export type Key = z.infer<typeof Key>;

export const NewKey = Key.extend({ key: z.string().describe('Shown only this once.') }).meta({ id: 'NewKey' });
export type NewKey = z.infer<typeof NewKey>;
