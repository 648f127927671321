import { type Failure, toFailure } from '../../domain/base/failure.ts';
import { fingerprint, throughJson } from '../../domain/base/json.ts';
import type { Entry, EntryOf, Start } from '../../domain/ledger/entry.ts';
import type { OutcomeKind } from '../../domain/ledger/kinds.ts';
import { REFRESH_SUFFIX } from '../../domain/ledger/step.ts';
import type { Context, Handle } from '../context.ts';
import { createContext } from './create-context.ts';
import { errorScope } from './error-scope.ts';
import type { AskOptions, LedgerFilter, Primitives, Setting } from './primitives.ts';
import type { Remote } from './remote.ts';
import { type Promised, promise, type Request, type RequestOf, type StepRequest } from './request.ts';

/** How agent code returned: with state for the next checkpoint, with the mission's result, or by throwing. */
export type Ending = { state: unknown } | { result: unknown; ifMessaged?: unknown } | { error: Failure };

export interface Read {
  filter: LedgerFilter & { upTo: number };
  resolve(entries: Entry[]): void;
}

const MAX_NAME_LENGTH = 200;

/** One execution of agent code: all of a script, or a durable agent's `step` from one checkpoint to the next. */
export class Run {
  readonly checkpoint: number;
  readonly reads: Read[] = [];
  ending: Ending | undefined;
  /** The ledger position up to which the agent has read its messages. */
  readTo: number;
  /** Set once a framework requests a step. It may take several macrotasks to request the next. */
  unordered = false;
  /** Set if the code runs in a host. */
  remote: Remote | undefined;
  /** Called whenever the agent asks for something or returns. */
  onChange = () => {};

  readonly #pending = new Map<string, Promised<unknown> & { request: Request }>();
  readonly #occurrences = new Map<string, number>();
  readonly #cancelled = new Set<string>();
  #seen: number;
  #listed: Request[] | undefined;

  constructor(from: Start) {
    this.checkpoint = from.kind === 'started' ? 0 : from.number;
    this.readTo = (from.kind === 'checkpoint' && from.readTo) || 0;
    this.#seen = from.seq;
  }

  /** In the order asked. */
  get pending(): readonly Request[] {
    this.#listed ??= [...this.#pending.values()].map(({ request }) => request);
    return this.#listed;
  }

  pendingOf<Kind extends Request['kind']>(kind: Kind): RequestOf<Kind>[] {
    return this.pending.filter((request): request is RequestOf<Kind> => request.kind === kind);
  }

  get idle(): boolean {
    return this.#pending.size === 0 && !this.ending;
  }

  request(step: string): Request | undefined {
    return this.#pending.get(step)?.request;
  }

  /** Whether the agent has abandoned this step, by cancelling it or by returning. */
  hasLeft(request: Request): boolean {
    return this.ending !== undefined || this.hasCancelled(request);
  }

  hasCancelled({ ref }: Request): boolean {
    return this.#cancelled.has(ref.step);
  }

  start(setting: Setting, code: (ctx: Context) => Promise<Ending>): void {
    const fail = (error: unknown) => this.#end({ error: toFailure(error, 'agent_error') });
    const ctx = createContext(setting, {
      ask: this.#ask,
      read: this.#read,
      head: () => this.#seen,
      readTo: () => this.readTo,
      unread: this.#unread,
      fail,
    });
    errorScope.run({ fail }, () => {
      // Start from a microtask, so that terminating an endless loop in agent code does not unwind the caller.
      Promise.resolve(ctx)
        .then(code)
        .then((ending) => this.#end(throughJson(ending)))
        .catch(fail);
    });
  }

  /** After the agent has returned, a late outcome (the loser of a race) is not passed to its handle. */
  settle(entry: EntryOf<OutcomeKind>): void {
    const pending = this.#pending.get(entry.step);
    this.#pending.delete(entry.step);
    this.#listed = undefined;
    this.#seen = entry.seq;
    if (!this.ending) pending?.settle(entry);
  }

  readonly #ask: Primitives['ask'] = <Result>(
    name: string,
    ask: StepRequest,
    { byContent, again }: AskOptions = {},
  ): Handle<Result> => {
    assertCallable();
    if (typeof name !== 'string' || name.length === 0 || name.length > MAX_NAME_LENGTH) {
      throw new TypeError(`A step's name must be text of 1 to ${MAX_NAME_LENGTH} characters.`);
    }
    const digest = fingerprint([ask.kind, name, ask.input]);
    const label = byContent ? `${name}#${digest.slice(0, 16)}` : name;
    const occurrence = (this.#occurrences.get(label) ?? 0) + (again ? 0 : 1);
    this.#occurrences.set(label, occurrence);
    this.unordered ||= Boolean(byContent);
    const step = again ? again + REFRESH_SUFFIX : `${this.checkpoint}:${label}:${occurrence}`;
    const promised = promise<Result>(step, () => this.#pending.has(step) && this.#cancelled.add(step));
    if (!this.ending) {
      const ref = { step, name, fingerprint: digest };
      this.#pending.set(step, { request: { ref, askedAt: this.#seen, ...ask }, ...promised });
      this.#listed = undefined;
      this.onChange();
    }
    return promised.handle;
  };

  readonly #read = ({ kind, after, limit }: LedgerFilter): Promise<Entry[]> => {
    assertCallable();
    return new Promise((resolve) => {
      if (this.ending) return;
      const deliver = (entries: Entry[]) => this.ending ?? resolve(entries);
      this.reads.push({ filter: { kind, after, limit, upTo: this.#seen }, resolve: deliver });
      this.onChange();
    });
  };

  readonly #unread = (): Promise<Entry[]> => {
    const after = this.readTo;
    if (!this.ending) this.readTo = this.#seen;
    return this.#read({ kind: 'message', after });
  };

  /** The first error wins, even over an earlier return: Node reports an unhandled rejection after the microtasks. */
  #end(ending: Ending): void {
    if (this.ending && 'error' in this.ending) return;
    this.ending = ending;
    this.onChange();
  }
}

function assertCallable(): void {
  if (errorScope.getStore()?.memoized) throw new TypeError('ctx cannot be used inside ctx.step, which a replay skips.');
}
