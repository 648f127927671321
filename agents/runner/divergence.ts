import { contrast } from '../../domain/base/contrast.ts';
import type { Entry, StepRef } from '../../domain/ledger/entry.ts';
import { withoutEmbedded } from '../../domain/models/embedded-files.ts';
import type { Block } from '../../domain/waits/block.ts';
import type { Run } from './run.ts';

const ADVICE = 'Its code has changed within a version, or it reads time, chance or I/O without ctx.';

/** The block for an entry whose step the replay did not ask for. `entries` are those being delivered with it. */
export function divergence(run: Run, entry: Entry & StepRef, entries: Entry[]): Block {
  const { step, seq } = entry;
  const error = run.ending && 'error' in run.ending ? run.ending.error : undefined;
  const asked = run.pending.slice(0, 5).map((request) => request.ref.step);
  let instead = `asked for ${asked.join(', ') || 'nothing'} instead`;
  if (run.request(step)) instead = 'asked for it with other input';
  else if (run.ending) instead = `${error ? 'threw' : 'returned'} without asking for it`;
  const found = `Entry ${seq} records step ${step}, but on replay the agent ${instead}.`;
  return {
    cause: 'divergence',
    reason: [found, difference(run, entry, entries) ?? [], ADVICE].flat().join(' '),
    error,
  };
}

/** A step that is named by its content has another id on replay, so it is compared with an unrecorded one of its name. */
function difference(run: Run, { step, name }: StepRef, entries: Entry[]): string | undefined {
  const recorded = new Set(entries.map((entry) => 'step' in entry && entry.step));
  const request = run.request(step) ?? run.pending.find(({ ref }) => ref.name === name && !recorded.has(ref.step));
  const before = entries.map((entry) => inputIn(entry, step)).findLast((input) => input !== undefined);
  if (before === undefined || !request) return undefined;
  const after =
    request.kind === 'fetch' ? { ...request.input, latest: withoutEmbedded(request.input.latest) } : request.input;
  return `The first difference: ${contrast(before, after, 'input')}.`;
}

function inputIn(entry: Entry, step: string): unknown {
  if (!('step' in entry) || entry.step !== step) return undefined;
  if (entry.kind === 'tool' || entry.kind === 'turn' || entry.kind === 'fetch') return entry.input;
  const call = entry.kind === 'wait.opened' ? entry.terms.call : undefined;
  return call?.asked ?? call?.input;
}
