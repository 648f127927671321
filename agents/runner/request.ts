import type { EntryOf, Outcome, OutcomeKind, StepRef } from '../../domain/entry.ts';
import { StepError, toFailure } from '../../domain/failure.ts';
import { throughJson } from '../../domain/json.ts';
import type { TurnInput } from '../../domain/turn.ts';
import type { WaitAsk } from '../../domain/wait-rule.ts';
import type { Handle } from '../context.ts';

/** The runner's whole vocabulary. Each is settled by an entry of the same kind. */
export type Ask =
  | { kind: 'tool'; input: unknown }
  | { kind: 'turn'; input: TurnInput }
  | { kind: 'awaited'; input: WaitAsk }
  | { kind: 'fact'; input: { value: unknown; from: string[] } }
  | { kind: 'value'; input?: never; compute(): Promise<Outcome> };

/** A step that the agent has asked for, and that has no outcome yet. */
export type Request = Ask & {
  ref: StepRef;
  /** The last entry that the agent had seen when it asked. */
  askedAt: number;
};

export type RequestOf<Kind extends Request['kind']> = Extract<Request, { kind: Kind }>;

export interface Promised<Result> {
  handle: Handle<Result>;
  settle(entry: EntryOf<OutcomeKind>): void;
}

export function promise<Result>(id: string, cancel: () => void): Promised<Result> {
  let resolve: (result: Result) => void;
  let reject: (error: Error) => void;
  const promised = new Promise<Result>((...settlers) => {
    [resolve, reject] = settlers;
  });
  // The failure of a step that nobody awaits is in the ledger, and is no bug in the agent.
  promised.catch(() => {});
  const handle = asHandle(promised, id, cancel);

  function settle({ seq, result, error }: EntryOf<OutcomeKind>) {
    const own = throughJson({ result, error });
    Object.assign(handle, { state: 'settled', sequence: seq, outcome: error ? 'failed' : 'succeeded' }, own);
    if (error) reject(new StepError(id, error));
    else resolve(own.result as Result);
  }
  return { handle, settle };
}

/** One handle for work that may take several steps. It has the id of the first, and the position of the last. */
export function combine<Result>(work: Promise<Result>, steps: Handle<unknown>[]): Handle<Result> {
  const settle = (fields: object) =>
    Object.assign(work, { state: 'settled', sequence: steps.at(-1)?.sequence }, fields);
  work.then(
    (result) => void settle({ outcome: 'succeeded', result }),
    (error) => void settle({ outcome: 'failed', error: toFailure(error, 'agent_error') }),
  );
  return asHandle(work, steps[0]?.id ?? '', () => steps.at(-1)?.cancel());
}

function asHandle<Result>(work: Promise<Result>, id: string, cancel: () => void): Handle<Result> {
  return Object.defineProperty(Object.assign(work, { id, state: 'pending' }), 'cancel', {
    value: cancel,
  }) as Handle<Result>;
}
