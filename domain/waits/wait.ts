import { z } from 'zod';
import { Failure } from '../base/failure.ts';
import { Name } from '../base/text.ts';
import type { Draft } from '../ledger/entry.ts';
import { Owners } from './rule.ts';
import { approvalsOf } from './tally.ts';

export const WaitStatus = z.enum(['open', 'approved', 'rejected', 'answered', 'expired', 'withdrawn']);
export type WaitStatus = z.infer<typeof WaitStatus>;
export type SettledStatus = Exclude<WaitStatus, 'open'>;

/** Who approved, and for whom if as a delegate. */
const Approver = z.object({ by: z.string(), onBehalfOf: z.string().optional() });
/** An approval that counts, with the index of the need that it meets. */
export type Counted = z.infer<typeof Approver> & { need?: number };

const Need = z.object({
  from: z.string().describe('The entry of the rule, as written.'),
  owners: z.array(z.string()),
  metBy: Approver.optional(),
});
export type Need = z.infer<typeof Need>;

const Bar = z.object({
  subject: z.string(),
  did: z.enum(['asked', 'forked', 'corrected', 'approved']),
  label: z.string().optional().describe('Of the wait that they approved.'),
});
export type Bar = z.infer<typeof Bar>;

const Capacity = z.object({ subject: z.string(), needs: z.array(z.number()) });
export type Capacity = z.infer<typeof Capacity>;

/** What a wait is opened with. Owners are `user:ID` or `role:NAME`, and times are absolute. */
export const WaitTerms = z.object({
  kind: z.enum(['approval', 'answer', 'event', 'message', 'time', 'callback', 'blocked']),
  label: z.string(),
  reason: z.string(),
  owners: z.array(z.string()),
  requester: z.string().optional(),
  names: z
    .record(z.string(), z.string())
    .optional()
    .describe("By subject, the directory's name for each person who has had a part in it, as it was then."),
  deadline: z.string().nullable(),
  onTimeout: z.enum(['reject', 'fail']).optional(),
  quorum: z.number().optional(),
  allowRequester: z.boolean().optional(),
  needs: z.array(Need).optional().describe('Under `require: each`: a different person must approve for each.'),
  excludeApproversOf: z.union([z.literal(true), z.array(z.string())]).optional(),
  barred: z.array(Bar).optional().describe('Who may not approve, besides the requester, and what they did.'),
  remind: z
    .object({ at: z.string(), every: z.string(), sent: z.number(), calendar: z.string().optional() })
    .optional()
    .describe('The next reminder.'),
  escalate: z
    .object({ at: z.string(), to: z.array(z.string()) })
    .optional()
    .describe('Until it has happened.'),
  schema: z.record(z.string(), z.unknown()).optional().describe('Of the answer, or of an edit to the call.'),
  call: z
    .object({
      tool: z.string(),
      input: z.unknown(),
      asked: z.unknown().optional().describe('The input before defaults and transforms, if it differs. Edit this one.'),
      idempotencyKey: z.string().optional(),
    })
    .optional(),
  parsed: z.boolean().optional().describe("The input is what the tool's own schema gave. A worker checks edits by it."),
  of: z.string().optional().describe('The async call that a callback is awaited for.'),
  data: z.unknown().optional().describe('What the owners are shown.'),
  anySender: z
    .boolean()
    .optional()
    .describe('An event is taken from whoever may see the mission, not only from owners.'),
  error: Failure.optional(),
});
export type WaitTerms = z.infer<typeof WaitTerms>;

const Comment = z.string().max(10_000);

export const DecisionRequest = z
  .strictObject({
    decision: z.enum(['approve', 'reject', 'answer']),
    input: z.unknown().optional().describe('With `approve`: the whole input to call the tool with instead.'),
    value: z.unknown().optional().describe('With `answer`.'),
    comment: Comment.optional(),
    revision: z.number().int().min(1).optional().describe('The revision that was looked at. Default 1.'),
  })
  .meta({ id: 'DecisionRequest' });
export type DecisionRequest = z.infer<typeof DecisionRequest>;

export const Reassignment = z
  .strictObject({
    owners: Owners,
    reason: Comment.min(1),
    need: Name.optional().describe('Under `require: each`: the `from` of the need that they take over.'),
  })
  .meta({ id: 'Reassignment' });
export type Reassignment = z.input<typeof Reassignment>;

/** A decision with an `input` is an edit: it starts a new revision, and counts as its first approval. */
const Decision = DecisionRequest.extend({
  revision: z.number(),
  by: z.string(),
  via: z.string().optional(),
  onBehalfOf: z.string().optional().describe('The owner whose delegate they were.'),
  capacities: z
    .array(Capacity)
    .optional()
    .describe('Everyone for whom the approval could count, with the indexes of the needs that each fitted.'),
  asked: z.unknown().optional().describe('The edit as it was typed, if defaults or transforms changed it.'),
  unconfirmed: z.boolean().optional().describe('The edit is no approval, since it came out other than it was typed.'),
});
export type Decision = z.infer<typeof Decision>;

/** What happened to a wait besides its decisions. Each is named after its ledger entry. */
const WaitEvent = z.discriminatedUnion('kind', [
  z.object({
    kind: z.literal('wait.reminded'),
    at: z.string(),
    times: z.number().describe('Reminders in a row are one item, with the time of the last.'),
  }),
  z.object({ kind: z.literal('wait.escalated'), at: z.string(), added: z.array(z.string()) }),
  z.object({
    kind: z.literal('wait.reassigned'),
    at: z.string(),
    by: z.string(),
    owners: z.array(z.string()),
    reason: z.string(),
    left: z.array(z.string()).optional().describe('Godwit did it, because these people have left.'),
  }),
  z.object({
    kind: z.literal('wait.refused'),
    at: z.string(),
    by: z.string().describe("Whose edit the tool's schema refused."),
    errors: z.array(z.object({ field: z.string(), message: z.string() })),
  }),
]);
export type WaitEvent = z.infer<typeof WaitEvent>;

export const Wait = WaitTerms.extend({
  id: z.string(),
  missionId: z.string(),
  step: z.string().optional(),
  status: WaitStatus,
  revision: z.number(),
  originalInput: z.unknown().optional().describe("The call's input as first asked, once it has been edited."),
  decisions: z.array(Decision.extend({ at: z.string() })),
  pendingEdit: Decision.extend({ at: z.string() }).optional().describe('An edit that no worker has checked yet.'),
  history: z
    .array(WaitEvent)
    .optional()
    .describe('Reminders, escalation, reassignments and refused edits, oldest first.'),
  you: z
    .object({
      subject: z.string(),
      mayDecide: z.boolean(),
      standsInFor: z.array(z.string()),
      whyNot: z.string().optional().describe('Why the caller cannot approve it as it stands.'),
    })
    .optional()
    .describe("Under `/v1/waits`, on an open wait whose `owners` and `requester` do not tell the caller's rights."),
  shortfall: z.string().optional().describe('Under `/v1/waits`: why its present owners are too few to approve it.'),
  createdAt: z.string(),
  settledAt: z.string().optional(),
}).meta({ id: 'Wait' });
export type Wait = z.infer<typeof Wait>;

/** An approval that was given earlier in the same mission, as the owners of a later wait see it. */
export const EarlierApproval = z
  .object({
    label: z.string(),
    decisions: z.array(Approver.extend({ at: z.string(), edited: z.boolean(), comment: z.string().optional() })),
    sameCall: z.boolean().describe('It was for the same call, whose edit then needed other approvers.'),
    originalInput: z.unknown().optional().describe("With `sameCall`: the call's input before that edit."),
  })
  .meta({ id: 'EarlierApproval' });
export type EarlierApproval = z.infer<typeof EarlierApproval>;

export const WaitFilter = z.object({
  missionId: Name.optional(),
  threadId: Name.optional(),
  status: WaitStatus.optional(),
  mine: z.stringbool().optional().describe('only the waits that the caller owns, in person or as a delegate'),
  past: z.stringbool().optional().describe("only the caller's own that are settled, and those that they passed on"),
  owner: Name.optional().describe('only those of this owner: `user:ID` or `role:NAME`'),
  overdue: z.stringbool().optional().describe('only open ones that are past their deadline, reminded or escalated'),
  order: z
    .enum(['newest', 'urgent'])
    .optional()
    .describe('`urgent`: by deadline, with a blocked mission due at once and no deadline last. Default `newest`.'),
});
export type WaitFilter = z.infer<typeof WaitFilter>;

/** A summary of the mission's progress when a wait opened. */
export interface WaitSummary {
  standing: string;
  /** The latest facts. A large value is omitted: read the entry at `seq`. */
  learned: { name: string; seq: number; at: string; value?: unknown }[];
  /** The latest tool calls. */
  did: { tool: string; seq: number; at: string; error?: string }[];
  versions: { agent: string; version: string; manifest: string; models: Record<string, string> };
}

/** What settles a wait from outside, such as `event paid` or `callback 0:survey:1`. Commands find their waits by it. */
export function awaitedBy({ kind, label, of }: Pick<WaitTerms, 'kind' | 'of'> & { label?: string }): string {
  return kind === 'event' ? `event ${label}` : kind === 'callback' ? `callback ${of}` : kind;
}

export function withdrawal(wait: Pick<Wait, 'id'>): Draft {
  return { kind: 'wait.settled', waitId: wait.id, status: 'withdrawn' };
}

/** The people who have approved the current revision. */
export function approvers(wait: Wait): string[] {
  return approvalsOf(wait).map(({ by }) => by);
}

/** The wait's next deadline, reminder or escalation, in milliseconds since the epoch. */
export function nextDue({ deadline, remind, escalate }: Wait): number {
  return Math.min(...[deadline, remind?.at, escalate?.at].map((time) => (time ? Date.parse(time) : Infinity)));
}

export function isPastDeadline({ deadline }: Wait, now: number): boolean {
  return deadline !== null && Date.parse(deadline) <= now;
}

/** A plain `ctx.sleep`, of which nobody is told. A timer with a label of its own is announced like any wait. */
export function isSleep({ kind, label }: Pick<WaitTerms, 'kind' | 'label'>): boolean {
  return kind === 'time' && label === 'sleep';
}
