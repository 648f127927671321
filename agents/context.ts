import type { z } from 'zod';
import type { Failure } from '../domain/base/failure.ts';
import type { Recorded } from '../domain/base/json.ts';
import type { Budget } from '../domain/budget/budget.ts';
import type { Caller } from '../domain/identity/identity.ts';
import type { Constraints } from '../domain/mission/constraints.ts';
import type { ThreadContext } from '../domain/threads/thread.ts';
import type { Redaction } from '../domain/tools/policy.ts';
import type { Agent } from './agent.ts';
import type {
  Approval,
  AwaitAnswer,
  AwaitApproval,
  AwaitEvent,
  AwaitMessage,
  AwaitTime,
  ThreadMessage,
} from './primitives/await.ts';
import type { Ledger } from './primitives/branch.ts';
import type { CallbackOptions, SpawnOptions } from './primitives/children.ts';
import type { CommitOptions } from './primitives/commit.ts';
import type { Callee, MapOptions, Mapped, Piece, Work } from './primitives/fan-out.ts';
import type { PortableTool } from './primitives/framework.ts';
import type { Freshness } from './primitives/freshness.ts';
import type { ObservationType } from './primitives/observation.ts';
import type { OutputOptions, Turn, TurnOptions } from './primitives/turn.ts';
import type { Tool } from './tool.ts';

/** A requested step. Await it for its result; a recorded error rejects with a `StepError`. */
export interface Handle<Result> extends Promise<Result> {
  readonly id: string;
  readonly state: 'pending' | 'settled';
  /** For work of several steps, the id of the step that settled it. */
  readonly lastStep: string;
  /** The ledger position of the entry that settled it. */
  readonly sequence: number | undefined;
  readonly outcome: 'succeeded' | 'failed' | undefined;
  readonly result: Result | undefined;
  readonly error: Failure | undefined;
  /** Withdraws a wait or cancels a child. A tool call that needs no approval is still made. */
  cancel(): void;
}

export interface MissionInfo {
  id: string;
  threadId: string;
  /** The business key that it was submitted with. A child has none. */
  key?: string;
  parentId?: string;
  requester: Caller;
  /** As of submission. `ctx.label` returns those added since, too. */
  labels: Record<string, string>;
  createdAt: string;
  /** The budget at submission, without later grants. */
  budget: Budget;
  constraints: Constraints;
  /** The thread's history and other open missions, as of submission. */
  thread: ThreadContext;
}

/** The agent's definition, as pinned by the mission. */
export interface AgentInfo {
  name: string;
  version: string;
  tools: string[];
  /** The names of the agents that it may spawn. */
  agents: string[];
  /** The names of the configured models. */
  models: string[];
  /** The patterns of `policy.redact`. */
  redact: Redaction[];
}

/** Requests `calls` (default 1) of a tool that the mission lacks, or additional budget. */
export type RequestOptions = ({ tool: Tool | string; calls?: number } | { budget: Budget }) & { reason: string };

/** An agent's only access to the outside. Every result is recorded in the ledger, so a replay sees the same. */
export interface Context {
  readonly mission: MissionInfo;
  readonly agent: AgentInfo;

  /** Asks a model to continue a conversation stored in the ledger. A string is short for `{ prompt }`. */
  turn<Output extends z.ZodType>(options: OutputOptions<Output> & { tools?: never }): Handle<Turn<z.output<Output>>>;
  turn<Output extends z.ZodType>(options: OutputOptions<Output>): Handle<Turn<z.output<Output> | undefined>>;
  turn(options: TurnOptions | string): Handle<Turn>;

  /** Calls one of the agent's tools. Like every result, its result comes through JSON. */
  invoke<Input extends z.ZodType, Output>(tool: Tool<Input, Output>, input: z.input<Input>): Handle<Recorded<Output>>;
  invoke<Output = unknown>(tool: string, input: unknown): Handle<Output>;

  /** Calls a tool with a `callbackUrl`, then waits, holding no process, for the result that is posted there. */
  invokeAsync<Input extends z.ZodType, Schema extends z.ZodType = z.ZodUnknown>(
    tool: Tool<Input> | string,
    input: z.input<Input>,
    options?: CallbackOptions<Schema>,
  ): Handle<z.output<Schema>>;

  /** Starts one of the agent's `agents` as a child mission, for the same requester and on the same budget. */
  spawn<Input extends z.ZodType>(
    agent: Agent<Input> | string,
    input: z.input<Input>,
    options: SpawnOptions & { detached: true },
  ): Handle<{ missionId: string }>;
  spawn<Input extends z.ZodType, Result>(
    agent: Agent<Input, Result>,
    input: z.input<Input>,
    options?: SpawnOptions,
  ): Handle<Recorded<Result>>;
  spawn<Result = unknown>(agent: string, input: unknown, options?: SpawnOptions): Handle<Result>;

  /** Awaits a child or an async call by its handle's `id`, which may date from before a checkpoint. */
  join<Result = unknown>(id: string, options?: CallbackOptions<z.ZodType<Result>>): Handle<Result>;

  /** Applies `work` to the items concurrently. Results are in the order of the items. */
  map<Item, Result, const Options extends MapOptions = object>(
    items: Iterable<Item>,
    work: Callee<NoInfer<Piece<Options, Item>>, Result>,
    options?: Options,
  ): Handle<Mapped<Options, Recorded<Result>>>;
  map<Item, Result, const Options extends MapOptions = object>(
    items: Iterable<Item>,
    work: Work<NoInfer<Piece<Options, Item>>, Result>,
    options?: Options,
  ): Handle<Mapped<Options, Result>>;

  /** Folds values or handles in list order, regardless of the order in which they settle. */
  reduce<Item, Total>(
    items: Iterable<Item> | Promise<Iterable<Item>>,
    fold: (total: Total, item: Awaited<Item>, index: number) => Total | Promise<Total>,
    initial: Total,
  ): Handle<Total>;

  /** Asks for more authority. Policy grants it, asks a person, or refuses with a `StepError`. */
  request(options: RequestOptions): Handle<void>;

  /** Waits, holding no process. A rejection or an expiry is a `StepError`, with the code `rejected` or `expired`. */
  await(options: AwaitApproval): Handle<Approval>;
  await<Schema extends z.ZodType = z.ZodUnknown>(
    options: AwaitAnswer<Schema> | AwaitEvent<Schema>,
  ): Handle<z.output<Schema>>;
  await(options: AwaitMessage): Handle<ThreadMessage[]>;
  await(options: AwaitTime): Handle<void>;
  sleep(until: string | Date): Handle<void>;

  /** Returns the unread follow-up messages that arrived before the agent's latest step, and marks them read. */
  messages(): Promise<ThreadMessage[]>;

  /** Records a named fact. */
  commit<Value, Undo extends z.ZodType = z.ZodType>(
    name: string,
    value: Value,
    options?: CommitOptions<Undo>,
  ): Handle<Recorded<Value>>;

  /**
   * Adds labels to the mission, and returns all that it then has. A label cannot be changed: another value for one of its
   * keys is a `StepError` with the code `conflict`, and adds nothing.
   */
  label(labels: Record<string, string>): Handle<Record<string, string>>;

  /** A context whose calls and spawns wait for `refresh` once `validUntil` has passed. An approval stays valid. */
  whileFresh(freshness: Freshness): Context;

  /** Memoizes a small computation. It may run twice before it is recorded, so put side effects in tools. */
  step<Value>(name: string, compute: () => Value | Promise<Value>): Handle<Recorded<Value>>;
  now(): Promise<Date>;
  random(): Promise<number>;
  uuid(): Promise<string>;

  readonly ledger: Ledger;

  readonly analytics: {
    /** Records an observation, once however often the code is replayed. */
    emit<Schema extends z.ZodType>(type: ObservationType<Schema> | string, value: z.input<Schema>): Handle<void>;
  };

  /** For a model SDK: each request is a step, retried and charged to the budget like a turn. */
  readonly fetch: typeof fetch;
  /** The agent's tools by name, for a framework's own loop. */
  readonly tools: Record<string, PortableTool>;
}
