import type { Failure } from './failure.ts';
import type { Caller } from './identity.ts';
import type { EndStatus, OpenStatus } from './mission.ts';
import type { Decision, SettledStatus, WaitTerms } from './wait.ts';

/** The step that an entry belongs to, and a digest of what the agent asked of it. */
export interface StepRef {
  step: string;
  name: string;
  fingerprint: string;
}

export interface Outcome {
  result?: unknown;
  error?: Failure;
}

interface Bodies {
  started: {
    agent: string;
    version: string;
    manifest: string;
    threadId: string;
    requester: Caller;
    labels: Record<string, string>;
    input: unknown;
  };
  status: { status: OpenStatus };

  // Outcomes: each step has exactly one.
  tool: StepRef & Outcome & { input: unknown; startedAt?: string; statedBy?: string };
  fact: StepRef & Outcome & { from: string[] };
  value: StepRef & Outcome;

  /** The right to make one call, taken before it. Past `expiresAt`, its holder is presumed lost. */
  claim: StepRef & { attempt: number; holder: string; expiresAt: string };
  /** A failed attempt. Without `retryAt` there is no next one until an operator says so. */
  failure: StepRef & { attempt: number; error: Failure; startedAt: string; retryAt?: string };

  'wait.opened': { waitId: string; step?: string; terms: WaitTerms };
  'wait.decided': { waitId: string } & Decision;
  'wait.settled': { waitId: string; status: SettledStatus };

  checkpoint: { number: number; state: unknown };
  ended: { status: EndStatus } & Outcome;
}

export type EntryKind = keyof Bodies;
export type DraftOf<Kind extends EntryKind> = { [K in Kind]: { kind: K } & Bodies[K] }[Kind];
export type EntryOf<Kind extends EntryKind> = DraftOf<Kind> & { seq: number; at: string };

/** An entry before the ledger has given it a position and a time. */
export type Draft = DraftOf<EntryKind>;
export type Entry = EntryOf<EntryKind>;

export type OutcomeKind = 'tool' | 'fact' | 'value';
export type WaitEntryKind = Extract<EntryKind, `wait.${string}`>;

export function isOutcome<D extends Draft>(entry: D): entry is D & DraftOf<OutcomeKind> {
  return entry.kind === 'tool' || entry.kind === 'fact' || entry.kind === 'value';
}

export function isWaitEntry<D extends Draft>(entry: D): entry is D & DraftOf<WaitEntryKind> {
  return 'waitId' in entry;
}

/** What may be recorded only once in a mission. The database refuses a second entry with the same key. */
export function uniqueKey(entry: Draft): string | undefined {
  if (isOutcome(entry)) return entry.step;
  if (entry.kind === 'claim' || entry.kind === 'failure') return `${entry.kind} ${entry.attempt} ${entry.step}`;
  return undefined;
}
