import { setImmediate as macrotask } from 'node:timers/promises';
import { isError, toFailure } from '../../domain/base/failure.ts';
import type { MissionFiles } from '../../domain/files/file.ts';
import { HostDown } from '../../domain/hosts/down.ts';
import { MAX_OPEN_ASKS, type RunMessage, type Scope, type Session } from '../../domain/hosts/protocol.ts';
import type { Context, Handle } from '../context.ts';
import type { Remote } from '../runner/remote.ts';
import type { Ending } from '../runner/run.ts';
import { perform } from './operations.ts';
import { resultOf } from './outcome.ts';

interface Setting {
  ctx: Context;
  files: MissionFiles;
  /** The parameters of `run.start`. */
  start: object;
  onLost(): void;
}

/** One run in a host. It passes each request of the host's code to `ctx`, and each outcome back. */
export class Relay implements Remote {
  readonly ending: Promise<Ending>;
  readonly #ctx: Context;
  readonly #scope: Scope;
  readonly #asks = new Map<number, Promise<unknown> & Partial<Pick<Handle<unknown>, 'cancel'>>>();
  /** The host answers `run.start` and `run.settle` once the code has gone as far as they let it. */
  readonly #unanswered = new Set<Promise<unknown>>();
  #finish = (_ending: Ending) => {};
  #ended = false;
  #rested = false;
  #lost: Error | undefined;

  constructor(session: Session, { ctx, files, start, onLost }: Setting) {
    this.#ctx = ctx;
    this.ending = new Promise((resolve) => {
      this.#finish = resolve;
    });
    this.#scope = session.open({
      files,
      onMessage: (message) => this.#receive(message),
      onLost: (error) => {
        this.#lost = error;
        onLost();
      },
    });
    this.#tell('run.start', start);
  }

  async idle(timeoutMs: number): Promise<boolean> {
    let timer: NodeJS.Timeout | undefined;
    let late: Promise<true> | undefined;
    try {
      while (this.#unanswered.size > 0 && !this.#ended) {
        late ??= new Promise((resolve) => {
          timer = setTimeout(resolve, timeoutMs, true);
        });
        if ((await Promise.race([Promise.all(this.#unanswered), late])) === true)
          return this.confirm().then(() => false);
        // What came with the answer may take some microtasks to reach the run, or to be refused.
        await macrotask();
      }
    } finally {
      clearTimeout(timer);
    }
    this.assertAlive();
    return true;
  }

  rest(): void {
    if (this.#rested || this.#ended) return;
    this.#tell('run.rest');
    this.#rested = true;
  }

  async confirm(): Promise<void> {
    await this.#scope.request('ping');
  }

  assertAlive(): void {
    if (this.#lost && !this.#ended) throw this.#lost;
  }

  close(): void {
    this.#ended = true;
    this.#scope.close();
  }

  #receive({ method, params }: RunMessage): void {
    if (this.#ended) return;
    try {
      if (method === 'run.ask') this.#ask(params.ask, params.op, params.args);
      else if (method === 'run.withdraw') this.#asks.get(params.ask)?.cancel?.();
      else this.#end({ result: resultOf(params) ?? null });
    } catch (error) {
      this.#end({ error: toFailure(error, 'agent_error') });
    }
  }

  #ask(ask: number, op: string, args: object): void {
    if (this.#asks.size >= MAX_OPEN_ASKS) throw new Error(`The agent has over ${MAX_OPEN_ASKS} steps open at once.`);
    const compute = () => this.#scope.request('run.compute', { ask }).then(resultOf);
    let asked: Promise<unknown>;
    try {
      asked = perform(op, this.#ctx, args, compute);
    } catch (error) {
      asked = Promise.reject(error);
    }
    const settle = (outcome: object) => {
      this.#asks.delete(ask);
      if (!this.#ended) this.#tell('run.settle', { ask, ...outcome });
    };
    this.#asks.set(ask, asked);
    asked.then(
      (result) => settle({ result }),
      (error) => settle({ error: refusalOf(error) }),
    );
  }

  #tell(method: string, params?: object): void {
    this.#rested = false;
    const answered = this.#scope
      .request(method, params)
      .catch((error) => {
        if (error instanceof HostDown) this.#lost = error;
        else this.#end({ error: toFailure(error, 'agent_error') });
      })
      .finally(() => this.#unanswered.delete(answered));
    this.#unanswered.add(answered);
  }

  #end(ending: Ending): void {
    this.#ended = true;
    this.#finish(ending);
  }
}

/** A recorded error names its step. Any other is a wrong use of `ctx`, and this process's stack would not help with it. */
function refusalOf(error: unknown): object {
  const { code, message } = toFailure(error, 'invalid');
  return { code, message, step: isError(error, 'StepError') ? error.step : undefined };
}
