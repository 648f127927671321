import type { z } from 'zod';
import type { Recorded } from '../domain/base/json.ts';
import { describeErrors, fieldErrors } from '../domain/base/problem.ts';
import { toJsonSchema } from '../domain/base/schema.ts';
import type { Caller } from '../domain/identity/identity.ts';
import { Limit } from '../domain/limits/limit.ts';
import type { Retry } from '../domain/tools/retry.ts';
import { type Effect, type ToolCode, type ToolContext, ToolSpec } from '../domain/tools/tool.ts';
import type { ApprovalOptions, Owners } from './primitives/await.ts';
import { nameOf } from './runner/primitives.ts';

type Computed<Input, Value> = (input: Input, context: { requester: Caller }) => Value | Promise<Value>;

/** The functions run with the tool's retries and may do I/O. They run again if an approver edits the input. */
export interface ToolApproval<Input> extends Omit<ApprovalOptions, 'reason' | 'deadline'> {
  from: Owners | Computed<Input, Owners>;
  /** A call skips approval only if this returns false. */
  when?: Computed<Input, boolean>;
  reason?: string | Computed<Input, string>;
  deadline?: string | Date | Computed<Input, string | Date>;
}

/** The call that undoes this one, if the mission later fails or is cancelled. By default it gets the same input. */
export interface Compensation<Input, Output, Undo extends z.ZodType> {
  tool: Tool<Undo> | string;
  input?(input: Input, result: Recorded<Output>): NoInfer<z.input<Undo>>;
}

export interface ToolOptions<Input extends z.ZodType> {
  name: string;
  /** Read by models and by approvers. */
  description: string;
  input: Input;
  /** Default `unsafe`: a call that is cut off blocks the mission rather than risk a second effect. */
  effect?: Effect;
  /** By default an outage of 30m is waited out. Less blocks missions on a brief one; more hides a lasting one. */
  retry?: Partial<Retry>;
  /** Default 60s. Too short gives up on healthy calls; too long delays the news that an `unsafe` call was cut off. */
  timeout?: string;
  /** Across all workers, such as `{ rate: '5/s', concurrency: 2 }`. Calls over it wait their turn. */
  limit?: Limit;
  /** No call is made until people have approved its exact input. */
  approval?: ToolApproval<z.output<Input>>;
}

export interface Tool<Input extends z.ZodType = z.ZodType, Output = unknown> {
  readonly kind: 'godwit.tool';
  readonly name: string;
  readonly spec: ToolSpec;
  readonly input: Input;
  readonly limit?: Limit;
  readonly gate?: ToolCode['gate'];
  readonly compensate?: { tool: Tool | string; input?(input: never, result: never): unknown };
  /** Absent where the tool is only declared, and the worker supplies the code by name. */
  run?(input: z.output<Input>, context: ToolContext): Output | Promise<Output>;
}

/** Defines a tool, which does the I/O that agent code may not. Its result must be JSON-serializable. */
export function defineTool<Input extends z.ZodType, Output, Undo extends z.ZodType = z.ZodType>({
  compensate,
  ...options
}: ToolOptions<Input> & {
  run(input: z.output<Input>, context: ToolContext): Output | Promise<Output>;
  compensate?: Compensation<z.output<Input>, NoInfer<Output>, Undo>;
}): Tool<Input, Output> {
  if (typeof options.run !== 'function') throw new TypeError(`Tool "${options.name}": run: must be a function`);
  const tool = { ...declareTool<Input, Output>(options), run: options.run };
  if (!compensate) return tool;
  if (typeof compensate.tool !== 'string' && !isTool(compensate.tool)) {
    throw new TypeError(`Tool "${options.name}": compensate.tool: must come from defineTool, or be the name of a tool`);
  }
  const rule = { tool: nameOf(compensate.tool), computed: compensate.input && (true as const) };
  return { ...tool, spec: { ...tool.spec, compensate: rule }, compensate };
}

/** The types and rules of a tool whose code is bound elsewhere, as the built-in ones are. */
export function declareTool<Input extends z.ZodType, Output>(options: ToolOptions<Input>): Tool<Input, Output> {
  if (!options.input?._zod) throw new TypeError(`Tool "${options.name}": input: must be a zod schema`);
  if (options.approval && !options.approval.from)
    throw new TypeError(`Tool "${options.name}": approval.from: is required`);
  const { approval, gate } = options.approval ? split(options.approval) : {};
  const spec = ToolSpec.safeParse({ ...options, input: toJsonSchema(options.input), approval });
  if (!spec.success) throw new TypeError(`Tool "${options.name}": ${describeErrors(fieldErrors(spec.error))}`);
  const { data: limit, error } = Limit.optional().safeParse(options.limit);
  if (error) throw new TypeError(`Tool "${options.name}": ${describeErrors(fieldErrors(error, 'limit'))}`);
  return { kind: 'godwit.tool', name: options.name, spec: spec.data, input: options.input, limit, gate };
}

/** Splits an approval rule into literal values, which the manifest pins, and functions, which stay in the code. */
function split<Input>({ when, ...rule }: ToolApproval<Input>): { approval?: object; gate?: ToolCode['gate'] } {
  const plain = (value: unknown) => (value instanceof Date ? value.toISOString() : value);
  const parts = Object.entries(rule);
  const written = parts.filter(([, part]) => typeof part !== 'function');
  return {
    approval: Object.fromEntries(written.map(([name, part]) => [name, plain(part)])),
    async gate(input, context) {
      if ((await when?.(input, context)) === false) return false;
      const computed: Record<string, unknown> = {};
      for (const [name, part] of parts)
        if (typeof part === 'function') computed[name] = plain(await part(input, context));
      return computed;
    },
  };
}

export function isTool(value: unknown): value is Tool {
  return (value as Tool | undefined)?.kind === 'godwit.tool';
}
