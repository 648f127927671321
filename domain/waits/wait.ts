import { z } from 'zod';
import { Failure } from '../base/failure.ts';
import { Name } from '../base/text.ts';
import type { Draft, EntryOf } from '../ledger/entry.ts';
import type { KindOf } from '../ledger/kinds.ts';
import { Owners } from './rule.ts';

export const WaitStatus = z.enum(['open', 'approved', 'rejected', 'answered', 'expired', 'withdrawn']);
export type WaitStatus = z.infer<typeof WaitStatus>;
export type SettledStatus = Exclude<WaitStatus, 'open'>;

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
  remind: z
    .object({ at: z.string(), every: z.string(), sent: z.number(), calendar: z.string().optional() })
    .optional()
    .describe('The next reminder.'),
  escalate: z
    .object({ at: z.string(), to: z.array(z.string()) })
    .optional()
    .describe('Until it has happened.'),
  schema: z.record(z.string(), z.unknown()).optional().describe('Of the answer, or of an edit to the call.'),
  call: z.object({ tool: z.string(), input: z.unknown(), idempotencyKey: z.string().optional() }).optional(),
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

export const Reassignment = z.strictObject({ owners: Owners, reason: Comment.min(1) }).meta({ id: 'Reassignment' });
export type Reassignment = z.input<typeof Reassignment>;

/** A decision with an `input` is an edit: it starts a new revision, and counts as its first approval. */
const Decision = DecisionRequest.extend({ revision: z.number(), by: z.string(), via: z.string().optional() });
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
  history: z.array(WaitEvent).optional().describe('Its reminders, escalation and reassignments, oldest first.'),
  createdAt: z.string(),
  settledAt: z.string().optional(),
}).meta({ id: 'Wait' });
export type Wait = z.infer<typeof Wait>;

/** An approval that was given earlier in the same mission, as the owners of a later wait see it. */
export const EarlierApproval = z
  .object({
    label: z.string(),
    decisions: z.array(
      z.object({ by: z.string(), at: z.string(), edited: z.boolean(), comment: z.string().optional() }),
    ),
    sameCall: z.boolean().describe('It was for the same call, whose edit then needed other approvers.'),
    originalInput: z.unknown().optional().describe("With `sameCall`: the call's input before that edit."),
  })
  .meta({ id: 'EarlierApproval' });
export type EarlierApproval = z.infer<typeof EarlierApproval>;

export const WaitFilter = z.object({
  missionId: Name.optional(),
  status: WaitStatus.optional(),
  mine: z.stringbool().optional().describe('only the waits that the caller owns'),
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

/** A wait is the fold of its entries. Applies one entry to `waits`, and returns the updated wait. */
export function foldWait(waits: Map<string, Wait>, missionId: string, entry: EntryOf<KindOf<'wait'>>): Wait {
  const wait = entry.kind === 'wait.opened' ? opened(missionId, entry) : waits.get(entry.waitId);
  if (!wait) throw new Error(`Entry ${entry.seq} of mission ${missionId} is about a wait that was never opened.`);
  const next = { ...wait, ...change(wait, entry) };
  waits.set(next.id, next);
  return next;
}

/** What settles a wait from outside, such as `event paid` or `callback 0:survey:1`. Commands find their waits by it. */
export function awaitedBy({ kind, label, of }: Pick<WaitTerms, 'kind' | 'of'> & { label?: string }): string {
  return kind === 'event' ? `event ${label}` : kind === 'callback' ? `callback ${of}` : kind;
}

export function withdrawal(wait: Pick<Wait, 'id'>): Draft {
  return { kind: 'wait.settled', waitId: wait.id, status: 'withdrawn' };
}

/** The people who have approved the current revision. */
export function approvers({ decisions, revision }: Wait): string[] {
  return decisions.filter((each) => each.decision === 'approve' && each.revision === revision).map(({ by }) => by);
}

/** The wait's next deadline, reminder or escalation, in milliseconds since the epoch. */
export function nextDue({ deadline, remind, escalate }: Wait): number {
  return Math.min(...[deadline, remind?.at, escalate?.at].map((time) => (time ? Date.parse(time) : Infinity)));
}

export function isPastDeadline({ deadline }: Wait, now: number): boolean {
  return deadline !== null && Date.parse(deadline) <= now;
}

function opened(missionId: string, { waitId, step, terms, at }: EntryOf<'wait.opened'>): Wait {
  return { id: waitId, missionId, step, status: 'open', revision: 1, decisions: [], createdAt: at, ...terms };
}

function change(wait: Wait, entry: EntryOf<KindOf<'wait'>>): Partial<Wait> {
  const named = ({ names }: Pick<Wait, 'names'>) => names && { names: { ...wait.names, ...names } };
  const { history = [] } = wait;
  const { at } = entry;
  switch (entry.kind) {
    case 'wait.opened':
      return {};
    case 'wait.decided': {
      const { kind: _kind, seq: _seq, waitId: _waitId, names: _names, ...decision } = entry;
      const { call, originalInput = call?.input } = wait;
      const edit = call && 'input' in decision ? { call: { ...call, input: decision.input }, originalInput } : {};
      return { decisions: [...wait.decisions, decision], revision: decision.revision, ...edit, ...named(entry) };
    }
    case 'wait.reminded': {
      const last = history.at(-1);
      const before = last?.kind === entry.kind ? last.times : 0;
      return {
        history: [...(before ? history.slice(0, -1) : history), { kind: entry.kind, at, times: before + 1 }],
        remind:
          wait.remind && entry.nextAt ? { ...wait.remind, at: entry.nextAt, sent: wait.remind.sent + 1 } : undefined,
      };
    }
    case 'wait.escalated': {
      const { kind, owners, added } = entry;
      return { owners, escalate: undefined, history: [...history, { kind, at, added }], ...named(entry) };
    }
    case 'wait.reassigned': {
      const { kind, owners, by, reason } = entry;
      return { owners, history: [...history, { kind, at, by, owners, reason }], ...named(entry) };
    }
    case 'wait.settled':
      return { status: entry.status, settledAt: entry.at, remind: undefined, escalate: undefined };
  }
}

/** A plain `ctx.sleep`, of which nobody is told. A timer with a label of its own is announced like any wait. */
export function isSleep({ kind, label }: Pick<WaitTerms, 'kind' | 'label'>): boolean {
  return kind === 'time' && label === 'sleep';
}
