import type { z } from 'zod';
import { describeErrors, fieldErrors } from '../domain/problem.ts';
import { toJsonSchema } from '../domain/schema.ts';
import { type Effect, type Retry, type ToolContext, ToolSpec } from '../domain/tool.ts';

export interface ToolOptions<Input extends z.ZodType> {
  name: string;
  /** Read by models and by approvers. */
  description: string;
  input: Input;
  /** Default `unsafe`: a call that is cut off blocks the mission rather than risk a second effect. */
  effect?: Effect;
  /** Default 5 attempts from 1s. Too few block missions on a brief outage; too many hide a lasting one. */
  retry?: Partial<Retry>;
  /** Default 60s. Too short gives up on healthy calls; too long delays the news that an `unsafe` call was cut off. */
  timeout?: string;
}

export interface Tool<Input extends z.ZodType = z.ZodType, Output = unknown> {
  readonly kind: 'godwit.tool';
  readonly name: string;
  readonly spec: ToolSpec;
  readonly input: Input;
  /** Absent where the tool is only declared, and the worker supplies the code by name. */
  run?(input: z.output<Input>, context: ToolContext): Output | Promise<Output>;
}

/** A tool does the I/O that an agent may not. Its result must survive JSON. */
export function defineTool<Input extends z.ZodType, Output>(
  options: ToolOptions<Input> & { run(input: z.output<Input>, context: ToolContext): Output | Promise<Output> },
): Tool<Input, Output> {
  if (typeof options.run !== 'function') throw new TypeError(`Tool "${options.name}": run: must be a function`);
  return { ...declareTool(options), run: options.run };
}

/** The types and rules of a tool whose code is bound elsewhere, as the built-in ones are. */
export function declareTool<Input extends z.ZodType, Output>(options: ToolOptions<Input>): Tool<Input, Output> {
  if (!options.input?._zod) throw new TypeError(`Tool "${options.name}": input: must be a zod schema`);
  const spec = ToolSpec.safeParse({ ...options, input: toJsonSchema(options.input) });
  if (!spec.success) throw new TypeError(`Tool "${options.name}": ${describeErrors(fieldErrors(spec.error))}`);
  return { kind: 'godwit.tool', name: options.name, spec: spec.data, input: options.input };
}

export function isTool(value: unknown): value is Tool {
  return (value as Tool | undefined)?.kind === 'godwit.tool';
}
