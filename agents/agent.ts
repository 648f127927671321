import type { z } from 'zod';
import { describeErrors, fieldErrors } from '../domain/base/problem.ts';
import type { Budget } from '../domain/budget/budget.ts';
import { Concurrency } from '../domain/limits/limit.ts';
import { AgentSettings, type Execution } from '../domain/mission/manifest.ts';
import type { Context } from './context.ts';
import type { Hosted } from './runner/remote.ts';
import { isTool, type Tool } from './tool.ts';

/** `detached` is the default for `ctx.spawn` of this child, including spawns by the tool loop. */
export type Child = Agent | string | { name: string; detached?: boolean };

export interface AgentOptions<Input extends z.ZodType> {
  name: string;
  /** Change it when the code would request different steps: open missions keep the version they started on. */
  version: string;
  /** Marks the version that new missions get, where several are deployed. */
  current?: boolean;
  description?: string;
  /** Default `stepwise`, which shows each call in Temporal UI. `blackbox` is faster for long loops. */
  execution?: Execution;
  input: Input;
  /** The system prompt, unless a turn gives its own. Pinned per mission, so an edit affects new missions only. */
  instructions?: string;
  /** The configured model that turns use by default. If one is named, a worker refuses to start without it. */
  model?: string;
  /** The tools that the agent may invoke: definitions, or the names of configured and built-in tools. */
  tools?: (Tool | string)[];
  /** The agents that it may spawn: definitions, whose versions are pinned, or names. */
  agents?: Child[];
  /** Overrides the default limits that it names. A mission that reaches one blocks until an operator raises it. */
  budget?: Budget;
  /** How many of its missions may move at once, across all workers. The rest stay `queued`, oldest first. */
  concurrency?: number;
  /** Marks a helper of other agents. Lists omit the agent, and those of its missions that are children. */
  specialist?: boolean;
  /** Who may start it (default `role:member`), and who may read its missions besides the requester. */
  access?: { start?: string[]; read?: string[] };
  /** How long an ended mission is kept before it is erased. Default `90d`. Pinned per mission, like the budget. */
  retention?: string;
}

/** Script mode: one function, replayed from the top. */
export interface Script<Input, Result> {
  run(ctx: Context, input: Input): Result | Promise<Result>;
}

/** With `ifMessaged`, an unread follow-up message makes the mission continue from that state instead of ending. */
export type Progress<State, Result> = { state: State } | { result: Result; ifMessaged?: State };

/** Durable mode: `step` runs repeatedly over JSON state, and a mission resumes from its last checkpoint. */
export interface Durable<Input, State, Result> {
  init(input: Input): State;
  /** Converts the state of a mission migrated from another version. By default the state is kept unchanged. */
  migrate?(state: never, fromVersion: string): State;
  /** Set by the planner: the facts that an operator may correct. */
  readonly facts?: readonly { name: string; schema: z.ZodType }[];
  step(ctx: Context, state: State, input: Input): Progress<State, Result> | Promise<Progress<State, Result>>;
}

export type Program<Input, State, Result> = Script<Input, Result> | Durable<Input, State, Result>;

export interface Agent<Input extends z.ZodType = z.ZodType, Result = unknown> {
  readonly kind: 'godwit.agent';
  readonly name: string;
  readonly version: string;
  readonly current: boolean;
  readonly declared?: true;
  readonly settings: AgentSettings;
  /** Not among the settings, since missions do not pin it. */
  readonly concurrency?: number;
  readonly input: Input;
  readonly tools: readonly (Tool | string)[];
  readonly agents: readonly Child[];
  readonly program: Program<z.output<Input>, unknown, Result> | Hosted;
}

export function defineAgent<Input extends z.ZodType, Result>(
  options: AgentOptions<Input> & Script<z.output<Input>, Result>,
): Agent<Input, Result>;
/** `Exclude` removes the `result: undefined` that TypeScript infers for a step's `{ state }` returns. */
export function defineAgent<Input extends z.ZodType, Result, State>(
  options: AgentOptions<Input> & Durable<z.output<Input>, State, Result>,
): Agent<Input, Exclude<Result, undefined>>;
export function defineAgent<Input extends z.ZodType, Result, State>(
  options: AgentOptions<Input> & Program<z.output<Input>, State, Result>,
): Agent<Input, Result> {
  const refuse = (reason: string) => new TypeError(`Agent "${options.name}": ${reason}`);
  const { name, version, current = false, input, tools = [], agents = [] } = options;
  const settings = AgentSettings.safeParse(options);
  if (!settings.success) throw refuse(describeErrors(fieldErrors(settings.error)));
  const { data: concurrency, error } = Concurrency.optional().safeParse(options.concurrency);
  if (error) throw refuse(describeErrors(fieldErrors(error, 'concurrency')));
  if (!input?._zod) throw refuse('input: must be a zod schema');
  if (!tools.every((tool) => typeof tool === 'string' || isTool(tool))) {
    throw refuse('tools: each must come from defineTool, or be the name of a tool');
  }
  if (!agents.every((child) => typeof (typeof child === 'string' ? child : child?.name) === 'string')) {
    throw refuse('agents: each must come from defineAgent, or be the name of an agent');
  }
  if ('run' in options === ('init' in options && 'step' in options)) throw refuse('give either run, or init and step');
  return {
    kind: 'godwit.agent',
    name,
    version,
    current,
    settings: settings.data,
    concurrency,
    input,
    tools,
    agents,
    program: options,
  };
}

export function isAgent(value: unknown): value is Agent {
  return (value as Agent | undefined)?.kind === 'godwit.agent';
}
