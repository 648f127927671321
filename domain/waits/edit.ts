import type { FieldError } from '../base/problem.ts';
import type { Draft } from '../ledger/entry.ts';
import { isForeseen, isSame } from './approved-input.ts';
import { settle } from './decision.ts';
import { place } from './tally.ts';
import type { Wait } from './wait.ts';

/** What the tool's own schema made of an edit. */
export type Verdict = { input: unknown } | { errors: FieldError[] };

/** The entries that end a pending edit. A valid one starts a revision, which its editor has approved if they foresaw it. */
export function concludeEdit(wait: Wait, verdict: Verdict): Draft[] {
  const { id: waitId, pendingEdit, call } = wait;
  if (!pendingEdit || !call) return [];
  const { at: _at, input: asked, ...decision } = pendingEdit;
  if ('errors' in verdict) return [{ kind: 'wait.refused', waitId, by: decision.by, errors: verdict.errors }];

  const { input } = verdict;
  const foreseen = isForeseen({ asked, input }, { asked: call.asked ?? call.input, input: call.input });
  const edit = {
    ...decision,
    input,
    asked: isSame(asked, input) ? undefined : asked,
    revision: wait.revision + 1,
    unconfirmed: foreseen ? undefined : true,
  };
  const counted = foreseen ? place(wait, [edit]) : undefined;
  return settle(wait, edit, counted && (wait.quorum ?? 1) === 1 ? 'approved' : undefined, counted);
}
