import { randomUUID } from 'node:crypto';
import { setImmediate as macrotask } from 'node:timers/promises';
import type { Entry, EntryKind, EntryOf, Outcome } from '../../domain/entry.ts';
import { toFailure } from '../../domain/failure.ts';
import { throughJson } from '../../domain/json.ts';
import type { TurnInput, TurnResult } from '../../domain/turn.ts';
import { type AwaitOptions, parseAnswer, type ThreadMessage, toAsk } from '../await.ts';
import type { Context, Handle } from '../context.ts';
import type { Tool } from '../tool.ts';
import { type TurnOptions, takeTurn } from '../turn.ts';
import { scope } from './blame.ts';
import { type Ask, combine } from './request.ts';

export interface LedgerFilter {
  kind?: EntryKind;
  after?: number;
}

/** What a run offers to build a context on. */
export interface Primitives {
  ask<Result>(name: string, ask: Ask): Handle<Result>;
  read(filter: LedgerFilter): Promise<Entry[]>;
  /** The ledger position up to which messages have been given. */
  readTo(): number;
  unread(): Promise<Entry[]>;
  fail(error: unknown): void;
}

export type Setting = Pick<Context, 'mission' | 'agent'>;

export function createContext(setting: Setting, { ask, read, readTo, unread, fail }: Primitives): Context {
  function step<Value>(name: string, compute: () => Value | Promise<Value>): Handle<Value> {
    let outcome: Promise<Outcome> | undefined;
    const once = () => (outcome ??= scope.run({ fail, memoized: true }, () => attempt(compute)));
    return ask(name, { kind: 'value', compute: once });
  }

  function turn(options: TurnOptions | string) {
    const steps: Handle<TurnResult>[] = [];
    function askModel(input: TurnInput) {
      const handle = ask<TurnResult>('turn', { kind: 'turn', input: throughJson(input) });
      steps.push(handle);
      return handle;
    }
    return combine(takeTurn(askModel, typeof options === 'string' ? { prompt: options } : options), steps);
  }

  async function messages(): Promise<ThreadMessage[]> {
    return ((await unread()) as EntryOf<'message'>[]).map(({ text, by, at }) => ({ text, by, at }));
  }

  function wait(options: AwaitOptions): Handle<unknown> {
    const input = throughJson({ ...toAsk(options), readTo: options.kind === 'message' ? readTo() : undefined });
    const handle = ask(input.label, { kind: 'awaited', input });
    if (options.kind === 'message') return combine(handle.then(messages), [handle]);
    return 'schema' in options && options.schema ? combine(parseAnswer(handle, options.schema), [handle]) : handle;
  }

  return {
    ...setting,
    messages,
    await: wait as Context['await'],
    sleep: (until) => wait({ kind: 'time', label: 'sleep', until }) as Handle<void>,
    turn: turn as Context['turn'],
    invoke: (tool: Tool | string, input: unknown) =>
      ask<never>(typeof tool === 'string' ? tool : tool.name, { kind: 'tool', input: throughJson(input ?? {}) }),
    commit: (name, value, { from = [] } = {}) => ask(name, { kind: 'fact', input: throughJson({ value, from }) }),
    step,
    now: async () => new Date(await step('now', () => new Date().toISOString())),
    random: () => step('random', Math.random),
    uuid: () => step('uuid', () => randomUUID()),
    ledger: { read: (filter: LedgerFilter = {}) => read(filter) as Promise<never[]> },
  };
}

async function attempt(compute: () => unknown): Promise<Outcome> {
  try {
    return { result: throughJson(await macrotask().then(compute)) };
  } catch (error) {
    return { error: toFailure(error, 'step_error') };
  }
}
