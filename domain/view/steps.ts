import type { Failure } from '../base/failure.ts';
import { clip } from '../base/text.ts';
import type { Entry, Outcome } from '../ledger/entry.ts';

export interface Call {
  id: string;
  name: string;
  input: unknown;
}

/** What one entry shows. A call appears once, with its outcome. `denied` says that its approval was not given. */
export type StepView =
  ({ kind: 'call'; result?: unknown; error?: string; denied?: boolean } & Call) | { kind: 'progress'; text: string };

/** The most characters of JSON that a client is shown of an input or a call's result. Clients send these back. */
export const MAX_SHOWN = 50_000;

const DENIED = ['rejected', 'expired'];

export function callIdOf(missionId: string, step: string): string {
  return `${missionId}:${step}`;
}

/** The value, or the start of its JSON if it is too large to show. */
export function bounded(value: unknown): unknown {
  const json = JSON.stringify(value) ?? '';
  return json.length > MAX_SHOWN ? clip(json, MAX_SHOWN) : value;
}

/** `start` is the entry that began the child or the async call, where `entry` is its end. */
export function viewOfStep(missionId: string, entry: Entry, start?: Entry): StepView | undefined {
  switch (entry.kind) {
    case 'claim':
      return progress(entry.reserved ? 'Asking the model.' : `Calling ${entry.name}.`);
    case 'turn':
    case 'fetch': {
      const calls = (entry.kind === 'turn' ? entry.result?.calls : entry.calls) ?? [];
      const names = [...new Set(calls.map(({ name }) => name))].join(', ');
      return names ? progress(`Preparing to call ${clip(names, 500)}.`) : undefined;
    }
    case 'tool':
    case 'spawned': {
      const isOver = entry.error || (entry.kind === 'tool' ? !entry.async : entry.detached);
      return isOver ? called(missionId, entry, entry) : progress(`${entry.name} has begun.`);
    }
    case 'joined':
      return start?.kind === 'tool' || start?.kind === 'spawned' ? called(missionId, start, entry) : undefined;
    default:
      return undefined;
  }
}

function progress(text: string): StepView {
  return { kind: 'progress', text };
}

/** A child's input is in its own ledger only. */
function called(missionId: string, start: Extract<Entry, { kind: 'tool' | 'spawned' }>, outcome: Outcome): StepView {
  const input = start.kind === 'tool' ? (start.approvedInput ?? start.editedInput ?? start.input) : {};
  const call = { id: callIdOf(missionId, start.step), name: start.name, input: bounded(input) };
  return { kind: 'call', ...call, ...(outcome.error ? failed(outcome.error) : { result: bounded(outcome.result) }) };
}

function failed({ code, message }: Failure) {
  return { error: message, denied: DENIED.includes(code) };
}
