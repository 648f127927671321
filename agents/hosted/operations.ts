import { z } from 'zod';
import { JsonSchema } from '../../domain/base/schema.ts';
import { Slug } from '../../domain/base/text.ts';
import { configuredUrl } from '../../domain/models/fetch.ts';
import type { Context } from '../context.ts';
import { checked } from '../runner/primitives.ts';
import { publishing } from './schemas.ts';

/** The arguments are as a host sent them. They are typed `never`, since `ctx` checks what an untyped caller gives it. */
type Args = Record<'tool' | 'agent' | 'name' | 'input' | 'value' | 'labels' | 'options', never>;
type Operation = (ctx: Context, args: Args, compute: () => Promise<unknown>) => Promise<unknown>;

const ModelRequest = z.object({
  model: Slug,
  path: z.string().max(2000).startsWith('/'),
  headers: z.array(z.tuple([z.string(), z.string()])).max(100),
  body: z.string(),
});

/** All that a hosted agent can do. Each is a call of `ctx`, so a host reaches models and tools only through steps. */
const OPERATIONS: Record<string, Operation> = {
  invoke: (ctx, { tool, input }) => ctx.invoke(tool, input),
  invokeAsync: (ctx, { tool, input, options }) => ctx.invokeAsync(tool, input, withZod(options, 'schema')),
  call: (ctx, { tool, input }) =>
    (Object.hasOwn(ctx.tools, tool) && ctx.tools[tool]?.call(input)) || ctx.invoke(tool, input),
  turn: (ctx, { options }) => ctx.turn(withZod(options, 'output')),
  spawn: (ctx, { agent, input, options }) => ctx.spawn(agent, input, options),
  await: (ctx, { options }) => ctx.await(withZod(options, 'schema')),
  messages: (ctx) => ctx.messages(),
  request: (ctx, { options }) => ctx.request(options),
  commit: (ctx, { name, value, options }) => ctx.commit(name, value, options),
  label: (ctx, { labels }) => ctx.label(labels),
  emit: (ctx, { name, value }) => ctx.analytics.emit(name, value),
  step: (ctx, { name }, compute) => ctx.step(name, compute),
  now: (ctx) => ctx.now(),
  random: (ctx) => ctx.random(),
  uuid: (ctx) => ctx.uuid(),
  async model(ctx, args) {
    const { model, path, headers, body } = checked('A request to a model', ModelRequest, args);
    const reply = await ctx.fetch(configuredUrl(model, path), { method: 'POST', headers, body });
    return { status: reply.status, contentType: reply.headers.get('content-type'), body: await reply.text() };
  },
};

/** Throws a `TypeError` for an unknown operation, or for arguments that `ctx` refuses. */
export function perform(op: string, ctx: Context, args: object, compute: () => Promise<unknown>): Promise<unknown> {
  const operation = Object.hasOwn(OPERATIONS, op) ? OPERATIONS[op] : undefined;
  if (!operation) throw new TypeError(`This release of Godwit has no operation "${op}".`);
  return operation(ctx, args as Args, compute);
}

/** Replaces the JSON Schema in one option with the zod schema that `ctx` takes there. */
function withZod(options: Record<string, unknown> = {}, field: string): never {
  const given = options[field];
  return (given ? { ...options, [field]: publishing(checked(field, JsonSchema, given)) } : options) as never;
}
