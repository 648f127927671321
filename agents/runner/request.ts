import { StepError, toFailure } from '../../domain/base/failure.ts';
import { throughJson } from '../../domain/base/json.ts';
import type { Budget } from '../../domain/budget/budget.ts';
import type { ViewChange } from '../../domain/ledger/branch.ts';
import type { EntryOf, FactTerms, Outcome, StepRef } from '../../domain/ledger/entry.ts';
import type { OutcomeKind } from '../../domain/ledger/kinds.ts';
import type { FetchInput, HttpRequest } from '../../domain/models/fetch.ts';
import type { TurnInput } from '../../domain/models/turn.ts';
import type { GrantAsk } from '../../domain/tools/grant.ts';
import type { WaitAsk } from '../../domain/waits/rule.ts';
import type { Handle } from '../context.ts';

/** What agent code gives for each kind of step. An entry of the same kind settles it. */
interface Requests {
  /** `rounded`: a framework parsed the input from a model's JSON, and a number in it may have lost digits. */
  tool: { input: unknown; async?: true; validUntil?: number; rounded?: boolean };
  turn: { input: TurnInput };
  awaited: { input: WaitAsk };
  fetch: { input: FetchInput; http: HttpRequest };
  spawned: {
    input: { agent: string; input: unknown; detached: boolean; budget?: Budget; labels?: Record<string, string> };
  };
  joined: { input: WaitAsk & { of: string } };
  grant: { input: GrantAsk };
  fact: { input: FactTerms & { value: unknown } };
  observation: { input: unknown };
  label: { input: Record<string, string> };
  view: { input: ViewChange };
  value: { input?: never; compute(): Promise<Outcome> };
}

export type StepRequest = { [Kind in OutcomeKind]: { kind: Kind } & Requests[Kind] }[OutcomeKind];

/** A step that the agent has asked for, and that has no outcome yet. */
export type Request = StepRequest & {
  ref: StepRef;
  /** The position of the last entry that the agent had seen when it asked. */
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
  // Avoid an unhandled rejection: a failed step that nobody awaits is in the ledger, and is not an agent bug.
  promised.catch(() => {});
  const handle = asHandle(promised, id, cancel);

  function settle({ seq, result, error }: EntryOf<OutcomeKind>) {
    const own = { result: throughJson(result), error: throughJson(error) };
    Object.assign(handle, { state: 'settled', sequence: seq, outcome: error ? 'failed' : 'succeeded' }, own);
    if (error) reject(new StepError(id, error));
    else resolve(own.result as Result);
  }
  return { handle, settle };
}

/** Adds a step to a compound handle, which forwards `cancel()` to it. */
export interface Track {
  <Work>(work: Work): Work;
  cancelled: boolean;
}

/** One handle for work that may take several steps. It has the id of the first, and the position of the last. */
export function compound<Result>(work: (track: Track) => Promise<Result>): Handle<Result> {
  const open = new Set<Handle<unknown>>();
  let first: Handle<unknown> | undefined;
  let last: Handle<unknown> | undefined;

  function track<Work>(step: Work): Work {
    if (!isHandle(step)) return step;
    const settled = () => {
      open.delete(step);
      last = step;
    };
    first ??= step;
    open.add(step);
    step.then(settled, settled);
    if (track.cancelled) step.cancel();
    return step;
  }
  track.cancelled = false;
  const done = work(track);
  const settle = (fields: object) => {
    Object.defineProperty(done, 'lastStep', { value: last?.lastStep });
    Object.assign(done, { state: 'settled', sequence: last?.sequence }, fields);
  };
  done.then(
    (result) => settle({ outcome: 'succeeded', result }),
    (error) => settle({ outcome: 'failed', error: toFailure(error, 'agent_error') }),
  );
  return asHandle(done, first?.id ?? '', () => {
    track.cancelled = true;
    for (const step of open) step.cancel();
  });
}

function isHandle(value: unknown): value is Handle<unknown> {
  return value instanceof Promise && 'cancel' in value;
}

function asHandle<Result>(work: Promise<Result>, id: string, cancel: () => void): Handle<Result> {
  return Object.defineProperties(Object.assign(work, { id, state: 'pending' }), {
    cancel: { value: cancel },
    lastStep: { value: id, configurable: true },
  }) as Handle<Result>;
}
