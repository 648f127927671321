import { z } from 'zod';
import { DateOrTime } from '../base/time.ts';
import type { Entry, EntryKind } from '../ledger/entry.ts';

/** A change that belongs to no mission, and so to no ledger. */
export type ChangeKind =
  | `key.${'created' | 'renewed' | 'revoked'}`
  | `person.${'roles' | 'left' | 'returned' | 'removed'}`
  | `document.${'readers' | 'removed'}`
  | `delegation.${'created' | 'ended'}`
  | `hold.${'placed' | 'released'}`
  | `schedule.${'added' | 'changed' | 'removed' | 'paused' | 'resumed' | 'run'}`
  | 'cap.raised';

export interface Change {
  kind: ChangeKind;
  /** What was changed: its id or name. */
  target: string;
  details?: Record<string, unknown>;
}

export const AuditRecord = z
  .object({
    at: z.string(),
    kind: z.string().describe('A kind of ledger entry or of change, or `mission.erased`.'),
    by: z.string().optional().describe('Who did it. Absent for what an agent or Godwit did.'),
    onBehalfOf: z.string().optional().describe('The absent owner for whom a delegate decided.'),
    via: z.string().optional().describe('The channel that acted for them.'),
    target: z.string().optional().describe('The wait, tool, key, person, document, hold or schedule.'),
    missionId: z.string().optional(),
    agent: z.string().optional(),
    seq: z.number().optional(),
    details: z.record(z.string(), z.unknown()).describe("The entry's or the change's other fields."),
  })
  .meta({ id: 'AuditRecord' });
export type AuditRecord = z.infer<typeof AuditRecord>;

export const AuditQuery = z.object({
  from: DateOrTime.optional().describe('At this time or later. A date is its midnight in UTC.'),
  to: DateOrTime.optional().describe('Before this time. Default: now.'),
  format: z.enum(['jsonl', 'csv']).optional().describe('Default: `jsonl`.'),
});
export type AuditQuery = z.infer<typeof AuditQuery>;

/** The engine's bookkeeping, which says nothing of what was asked, decided or done. */
export const UNAUDITED: EntryKind[] = ['status', 'claim', 'checkpoint', 'value', 'view', 'child'];

export function recordOfEntry(mission: { missionId: string; agent: string }, entry: Entry): AuditRecord {
  const { at, seq, kind, by, via, onBehalfOf, ...details } = entry as Entry &
    Pick<AuditRecord, 'by' | 'via' | 'onBehalfOf'>;
  const actor = entry.kind === 'started' && !entry.parent ? starterOf(entry) : { by, via };
  const target = 'waitId' in entry ? entry.waitId : 'name' in entry ? entry.name : undefined;
  return { at, kind, ...actor, onBehalfOf, target, ...mission, seq, details };
}

function starterOf({ requester, fork }: Extract<Entry, { kind: 'started' }>) {
  return fork?.by ? { by: fork.by } : { by: requester.subject, via: requester.via };
}
