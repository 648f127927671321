import type { z } from 'zod';
import type { Entry, EntryKind, EntryOf } from '../domain/entry.ts';
import type { Failure } from '../domain/failure.ts';
import type { Caller } from '../domain/identity.ts';
import type { ThreadContext } from '../domain/thread.ts';
import type {
  Approval,
  AwaitAnswer,
  AwaitApproval,
  AwaitEvent,
  AwaitMessage,
  AwaitTime,
  ThreadMessage,
} from './await.ts';
import type { Tool } from './tool.ts';
import type { OutputOptions, Turn, TurnOptions } from './turn.ts';

/** A step that was asked for. Await it for its result; a recorded error rejects with a `StepError`. */
export interface Handle<Result> extends Promise<Result> {
  readonly id: string;
  readonly state: 'pending' | 'settled';
  /** The ledger position of the entry that settled it. */
  readonly sequence: number | undefined;
  readonly outcome: 'succeeded' | 'failed' | undefined;
  readonly result: Result | undefined;
  readonly error: Failure | undefined;
  /** Leaves it behind: its wait is withdrawn, and it rejects as `withdrawn`. A call that needs no approval is still made. */
  cancel(): void;
}

export interface MissionInfo {
  id: string;
  threadId: string;
  requester: Caller;
  labels: Record<string, string>;
  /** What came before this mission, as it was when the mission was submitted. */
  thread: ThreadContext;
}

/** The agent as its mission pinned it. */
export interface AgentInfo {
  name: string;
  version: string;
  tools: string[];
  /** The names of the configured models. */
  models: string[];
}

export interface CommitOptions {
  /** The names of the facts that this one was learned from. */
  from?: string[];
}

/** An agent's only way to the world. Whatever it returns is in the ledger, so a replay sees the same. */
export interface Context {
  readonly mission: MissionInfo;
  readonly agent: AgentInfo;

  /** Asks a model to continue a conversation that lives in the ledger. Text is short for `{ prompt }`. */
  turn<Output extends z.ZodType>(options: OutputOptions<Output> & { tools?: never }): Handle<Turn<z.output<Output>>>;
  turn<Output extends z.ZodType>(options: OutputOptions<Output>): Handle<Turn<z.output<Output> | undefined>>;
  turn(options: TurnOptions | string): Handle<Turn>;

  /** Calls one of the agent's tools. */
  invoke<Input extends z.ZodType, Output>(tool: Tool<Input, Output>, input: z.input<Input>): Handle<Output>;
  invoke<Output = unknown>(tool: string, input: unknown): Handle<Output>;

  /** Waits, holding no process. A rejection or an expiry is a `StepError`, with the code `rejected` or `expired`. */
  await(options: AwaitApproval): Handle<Approval>;
  await<Schema extends z.ZodType = z.ZodUnknown>(
    options: AwaitAnswer<Schema> | AwaitEvent<Schema>,
  ): Handle<z.output<Schema>>;
  await(options: AwaitMessage): Handle<ThreadMessage[]>;
  await(options: AwaitTime): Handle<void>;
  sleep(until: string | Date): Handle<void>;

  /** The follow-ups that came before the agent's latest step, and that it has not been given yet. */
  messages(): Promise<ThreadMessage[]>;

  /** Records a named fact. */
  commit<Value>(name: string, value: Value, options?: CommitOptions): Handle<Value>;

  /** Memoizes a small computation. It may run twice before it is recorded, so give effects to tools. */
  step<Value>(name: string, compute: () => Value | Promise<Value>): Handle<Value>;
  now(): Promise<Date>;
  random(): Promise<number>;
  uuid(): Promise<string>;

  readonly ledger: {
    /** This mission's entries, from the start up to the point that the agent has reached. */
    read<Kind extends EntryKind>(filter: { kind: Kind; after?: number }): Promise<EntryOf<Kind>[]>;
    read(filter?: { after?: number }): Promise<Entry[]>;
  };
}
