import type { EntryOf } from '../ledger/entry.ts';
import type { KindOf } from '../ledger/kinds.ts';
import { needsOf } from './tally.ts';
import type { Decision, Wait } from './wait.ts';

/** A wait is the fold of its entries. Applies one entry to `waits`, and returns the updated wait. */
export function foldWait(waits: Map<string, Wait>, missionId: string, entry: EntryOf<KindOf<'wait'>>): Wait {
  const wait = entry.kind === 'wait.opened' ? opened(missionId, entry) : waits.get(entry.waitId);
  if (!wait) throw new Error(`Entry ${entry.seq} of mission ${missionId} is about a wait that was never opened.`);
  const next = { ...wait, ...change(wait, entry) };
  if (next.needs) next.needs = needsOf(next);
  waits.set(next.id, next);
  return next;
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
      const edit = 'input' in decision && edited(wait, decision);
      return { decisions: [...wait.decisions, decision], revision: decision.revision, ...edit, ...named(entry) };
    }
    case 'wait.edited': {
      const { kind: _kind, seq: _seq, waitId: _waitId, names: _names, ...pendingEdit } = entry;
      return { pendingEdit, ...named(entry) };
    }
    case 'wait.refused': {
      const { kind, by, errors } = entry;
      return { pendingEdit: undefined, history: [...history, { kind, at, by, errors }] };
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
      const needs = wait.needs?.map((need) => ({ ...need, owners: [...new Set([...need.owners, ...added])] }));
      return { owners, needs, escalate: undefined, history: [...history, { kind, at, added }], ...named(entry) };
    }
    case 'wait.reassigned': {
      // An earlier release names no needs.
      const { kind, owners, by, reason, left, needs = wait.needs?.map((need) => ({ ...need, owners })) } = entry;
      const event = { kind, at, by, owners, reason, ...(left && { left }) };
      return { owners, needs, history: [...history, event], ...named(entry) };
    }
    case 'wait.settled':
      return {
        status: entry.status,
        settledAt: entry.at,
        remind: undefined,
        escalate: undefined,
        pendingEdit: undefined,
        ...(entry.error && { error: entry.error }),
      };
  }
}

function edited({ call, originalInput, parsed, pendingEdit }: Wait, { input, asked }: Decision): Partial<Wait> {
  if (!call) return {};
  return {
    call: { tool: call.tool, input, ...(asked !== undefined && { asked }) },
    originalInput: originalInput === undefined ? call.input : originalInput,
    pendingEdit: undefined,
    // An earlier release records an edit that no worker has parsed.
    parsed: pendingEdit && parsed,
  };
}
