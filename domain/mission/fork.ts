import type { Entry } from '../ledger/entry.ts';
import { isOutcome, OUTCOME_KINDS } from '../ledger/kinds.ts';
import { outline } from '../ledger/outline.ts';
import type { InheritedPart } from '../waits/parts.ts';
import { undoneSteps } from './compensation.ts';

/** Where a mission was forked from. A fork's children have one too: they reuse nothing, but may repeat an effect. */
export interface Fork {
  of: string;
  /** The last of the original's entries that may be reused. */
  upTo: number;
  /** The requested position. The original's corrections up to it apply even if reuse ends earlier. */
  asked?: number;
  otherInput?: true;
  /** A version was asked for, so its children are to be the deployed ones too. */
  versioned?: true;
  /** Who wrote, corrected or approved what the fork begins with. Pinned, since the original may expire first. */
  parts?: InheritedPart[];
  by?: string;
  via?: string;
  reason?: string;
}

/** A fork's progress in reusing the original's entries. */
export interface Reuse {
  /** The position, in the original, of the last entry reused. */
  seq: number;
  over?: true;
}

/** The entries that decide where a fork may begin. */
export const FORK_KINDS = [...OUTCOME_KINDS, 'undoing', 'ended'] as const;

/** All that `defaultPosition` and `reusableUpTo` read of an entry: about 150 bytes, since a ledger may have millions. */
export function forkOutline(entry: Entry): Entry {
  if (!isOutcome(entry)) return outline(entry);
  const { seq, kind, step, error, of, detached, async, origin } = entry as Entry & Record<string, never>;
  return { seq, kind, step, error, of, detached, async, origin } as unknown as Entry;
}

/** The default fork position: the whole ledger, or for a failed mission the entry before the step that failed. */
export function defaultPosition(entries: Entry[], head: number): number {
  const last = entries.at(-1);
  const cause = last?.kind === 'ended' && last.status === 'failed' ? last.error : undefined;
  const failed = cause && entries.findLast((entry) => isOutcome(entry) && entry.error?.message === cause.message);
  return failed ? failed.seq - 1 : head;
}

/** Lowers the requested position to before any step that cannot be reused: undone, not yet joined, or a grant. */
export function reusableUpTo(entries: Entry[], asked: number): number {
  const undone = undoneSteps(entries);
  const joinedAt = new Map(
    entries.flatMap((entry) =>
      entry.kind === 'joined' && entry.error?.code !== 'withdrawn' ? [[entry.of, entry.seq]] : [],
    ),
  );
  let upTo = asked;
  for (const entry of entries.toReversed()) {
    if (entry.seq > upTo || !isOutcome(entry)) continue;
    const delegated =
      !entry.error && ((entry.kind === 'spawned' && !entry.detached) || (entry.kind === 'tool' && entry.async));
    const unfinished = delegated && (joinedAt.get(entry.step) ?? Infinity) > upTo;
    if (unfinished || undone.has(entry.step) || entry.kind === 'grant') upTo = entry.seq - 1;
  }
  return upTo;
}

export interface CallMade {
  seq: number;
  fingerprint: string;
  result?: unknown;
}

/** The calls of one tool that took effect or may have, and were not undone. */
export function callsMade(entries: Entry[], tool: string): CallMade[] {
  const made = new Map<string, CallMade>();
  for (const entry of entries) {
    if ((entry.kind !== 'tool' && entry.kind !== 'claim' && entry.kind !== 'failure') || entry.name !== tool) continue;
    const { seq, step, fingerprint } = entry;
    if (entry.kind === 'tool' && entry.error && !entry.doubtful) made.delete(step);
    else if (entry.kind === 'tool') made.set(step, { seq, fingerprint, result: entry.result });
    else if (entry.kind === 'claim' || !entry.didNothing) made.set(step, { seq, fingerprint });
  }
  const undone = undoneSteps(entries);
  return [...made].flatMap(([step, call]) => (undone.has(step) ? [] : call));
}
