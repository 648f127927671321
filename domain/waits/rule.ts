import { z } from 'zod';
import { Name } from '../base/text.ts';
import { Deadline, TimeSpan } from './calendar.ts';
import type { WaitTerms } from './wait.ts';

/** `manager` means the requester's manager. */
export const Owner = Name.regex(/^((user|role):.|manager$)/, 'must read user:ID, role:NAME or manager');
export const Owners = z.union(
  [z.array(Owner).min(1).max(100), Owner.transform((owner) => [owner])],
  'must read user:ID, role:NAME or manager, or be a list of those',
);

/** A wait's owners and timing as written, before names and durations are resolved. */
export const WaitRule = z.strictObject({
  from: Owners.optional(),
  deadline: Deadline.default('7d'),
  /** `reject` gives the agent an error. `fail` fails the mission. */
  onTimeout: z.enum(['reject', 'fail']).default('reject'),
  /** The interval between reminders, which repeat until the wait is settled. */
  remind: TimeSpan.refine((span) => Number.parseFloat(span) > 0, 'must be above 0').optional(),
  escalate: z.strictObject({ after: TimeSpan, to: Owners }).optional(),
  /** The calendar on which working days are counted. */
  calendar: Name.optional(),
  reason: z.string().optional(),
});

export const ApprovalRule = WaitRule.extend({
  /** How many different people must approve. One rejection is enough to refuse. */
  quorum: z.number().int().min(1).default(1),
  allowRequester: z.boolean().default(false),
  // These two have no default, which would change the hash of every manifest with an approval.
  /** A different person must approve for each entry of `from`. */
  require: z.literal('each').optional(),
  /** Whoever approved an earlier wait with one of these labels, or with `true` any earlier wait, may not approve. */
  excludeApproversOf: z
    .union(
      [z.literal(true), z.array(Name).min(1).max(100), Name.transform((label) => [label])],
      'must be true or labels',
    )
    .optional(),
});
export type ApprovalRule = z.infer<typeof ApprovalRule>;

/** A wait as the agent requests it. */
export type WaitAsk = z.infer<typeof WaitRule> &
  Pick<WaitTerms, 'kind' | 'label' | 'schema' | 'call' | 'of' | 'data' | 'parsed'> &
  Partial<Omit<ApprovalRule, keyof z.infer<typeof WaitRule>>> & {
    /** For a message wait: the ledger position up to which the agent has read its messages. */
    readTo?: number;
  };
