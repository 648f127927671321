import { z } from 'zod';
import { throughJson } from '../../domain/base/json.ts';
import { toJsonSchema } from '../../domain/base/schema.ts';
import { Budget } from '../../domain/budget/budget.ts';
import { Labels } from '../../domain/mission/label.ts';
import type { Manifest } from '../../domain/mission/manifest.ts';
import { WaitRule } from '../../domain/waits/rule.ts';
import type { Agent } from '../agent.ts';
import type { Context, Handle } from '../context.ts';
import { checked, nameOf, type Primitives } from '../runner/primitives.ts';
import { compound } from '../runner/request.ts';
import type { Tool } from '../tool.ts';
import { parseAnswer, toText, type WaitOptions } from './await.ts';

export interface SpawnOptions {
  /** The most that the child may use of this mission's budget. The child agent's own limits also apply. */
  budget?: Budget;
  /** Added to this mission's labels. */
  labels?: Record<string, string>;
  /** The child continues however this mission ends, and the handle gives its id instead of its result. */
  detached?: boolean;
}

/** How long to wait for a callback, and the schema of its result. */
export interface CallbackOptions<Schema extends z.ZodType = z.ZodType>
  extends Pick<WaitOptions, 'reason' | 'deadline' | 'onTimeout'> {
  schema?: Schema;
}

const Spawn = z.strictObject({
  budget: Budget.optional(),
  labels: Labels.optional(),
  detached: z.boolean().optional(),
});

/** A child or an async call takes two steps, start and join, so that a checkpoint may come between them. */
export function delegation(manifest: Manifest, { ask }: Primitives): Pick<Context, 'spawn' | 'invokeAsync' | 'join'> {
  function joining(call: string, { schema, deadline, ...options }: CallbackOptions) {
    const rule = {
      ...checked(call, WaitRule, { ...options, deadline: toText(deadline) }),
      schema: schema && toJsonSchema(schema),
    };
    return (of: string): Handle<unknown> => {
      const input = throughJson({ ...rule, kind: 'callback' as const, label: 'callback', of });
      const joined = ask('join', { kind: 'joined', input });
      return schema ? compound((track) => parseAnswer(track(joined), schema)) : joined;
    };
  }
  const thenJoin = (started: Handle<unknown>, join: (of: string) => Handle<unknown>) =>
    compound(async (track) => {
      await track(started);
      return track(join(started.lastStep));
    });

  function spawn(child: Agent | string, input: unknown, options: SpawnOptions = {}) {
    const agent = nameOf(child);
    const usual = manifest.agents.find(({ name }) => name === agent)?.detached ?? false;
    const { detached = usual, ...rest } = checked('ctx.spawn', Spawn, options);
    const spawned = ask(agent, {
      kind: 'spawned',
      input: throughJson({ agent, input: input ?? {}, detached, ...rest }),
    });
    return detached ? spawned : thenJoin(spawned, joining('ctx.spawn', {}));
  }

  function invokeAsync(tool: Tool | string, input: unknown, options: CallbackOptions = {}) {
    const join = joining('ctx.invokeAsync', options);
    return thenJoin(ask(nameOf(tool), { kind: 'tool', input: throughJson(input ?? {}), async: true }), join);
  }

  const join = (id: string, options: CallbackOptions = {}) =>
    joining('ctx.join', options)(checked('ctx.join: id', z.string().min(1), id));

  return { spawn, invokeAsync, join } as ReturnType<typeof delegation>;
}
