import { z } from 'zod';
import type { EntryOf, WaitEntryKind } from './entry.ts';
import { Failure } from './failure.ts';
import { Name } from './text.ts';

export const WaitStatus = z.enum(['open', 'approved', 'rejected', 'answered', 'expired', 'withdrawn']);
export type WaitStatus = z.infer<typeof WaitStatus>;
export type SettledStatus = Exclude<WaitStatus, 'open'>;

/** What a wait is opened with. */
export const WaitTerms = z.object({
  kind: z.enum(['blocked']),
  label: z.string(),
  reason: z.string(),
  owners: z.array(z.string()),
  schema: z.record(z.string(), z.unknown()).optional(),
  call: z.object({ tool: z.string(), input: z.unknown(), idempotencyKey: z.string() }).optional(),
  error: Failure.optional(),
});
export type WaitTerms = z.infer<typeof WaitTerms>;

export const DecisionRequest = z
  .strictObject({
    decision: z.enum(['approve', 'reject', 'answer']),
    value: z.unknown().optional(),
    comment: z.string().max(10_000).optional(),
  })
  .meta({ id: 'DecisionRequest' });
export type DecisionRequest = z.infer<typeof DecisionRequest>;

const Decision = DecisionRequest.extend({ by: z.string() });
export type Decision = z.infer<typeof Decision>;

export const Wait = WaitTerms.extend({
  id: z.string(),
  missionId: z.string(),
  step: z.string().optional(),
  status: WaitStatus,
  revision: z.number(),
  deadline: z.string().nullable(),
  decisions: z.array(Decision.extend({ at: z.string() })),
  createdAt: z.string(),
  settledAt: z.string().optional(),
}).meta({ id: 'Wait' });
export type Wait = z.infer<typeof Wait>;

export const WaitFilter = z.object({
  missionId: Name.optional(),
  status: WaitStatus.optional(),
  mine: z.stringbool().optional().describe('only the waits that the caller owns'),
});
export type WaitFilter = z.infer<typeof WaitFilter>;

/** A wait is the fold of its entries. This applies one to `waits`, and returns the wait as it now stands. */
export function foldWait(waits: Map<string, Wait>, missionId: string, entry: EntryOf<WaitEntryKind>): Wait {
  const wait = entry.kind === 'wait.opened' ? opened(missionId, entry) : waits.get(entry.waitId);
  if (!wait) throw new Error(`Entry ${entry.seq} of mission ${missionId} is about a wait that was never opened.`);
  const next = { ...wait, ...change(wait, entry) };
  waits.set(next.id, next);
  return next;
}

function opened(missionId: string, { waitId, step, terms, at }: EntryOf<'wait.opened'>): Wait {
  const state = { status: 'open' as const, revision: 1, deadline: null, decisions: [], createdAt: at };
  return { id: waitId, missionId, step, ...state, ...terms };
}

function change(wait: Wait, entry: EntryOf<WaitEntryKind>): Partial<Wait> {
  switch (entry.kind) {
    case 'wait.opened':
      return {};
    case 'wait.decided': {
      const { kind: _kind, seq: _seq, waitId: _waitId, ...decision } = entry;
      return { decisions: [...wait.decisions, decision] };
    }
    case 'wait.settled':
      return { status: entry.status, settledAt: entry.at };
  }
}
