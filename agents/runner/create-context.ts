import { randomUUID } from 'node:crypto';
import { setImmediate as macrotask } from 'node:timers/promises';
import { clock } from '../../domain/base/clock.ts';
import { toFailure } from '../../domain/base/failure.ts';
import { type Recorded, throughJson } from '../../domain/base/json.ts';
import { throwIfHostDown } from '../../domain/hosts/down.ts';
import { TRUNK } from '../../domain/ledger/branch.ts';
import type { EntryOf, Outcome } from '../../domain/ledger/entry.ts';
import { Labels } from '../../domain/mission/label.ts';
import { GrantAsk } from '../../domain/tools/grant.ts';
import type { Context, Handle } from '../context.ts';
import { type AwaitOptions, parseAnswer, type ThreadMessage, toAsk } from '../primitives/await.ts';
import { branchOf } from '../primitives/branch.ts';
import { delegation } from '../primitives/children.ts';
import { fanOut } from '../primitives/fan-out.ts';
import { frameworkKit } from '../primitives/framework.ts';
import { whileFresh } from '../primitives/freshness.ts';
import { joiningLongCalls } from '../primitives/long-running.ts';
import { emitter } from '../primitives/observation.ts';
import type { Tool } from '../tool.ts';
import { errorScope } from './error-scope.ts';
import { checked, nameOf, type Primitives, type Setting } from './primitives.ts';
import { compound } from './request.ts';

/** Builds the `ctx` that agent code receives, on top of a run's primitives. */
export function createContext({ mission, manifest }: Setting, given: Primitives): Context {
  const primitives = joiningLongCalls(given, manifest);
  const { ask, readTo, unread, fail } = primitives;

  function step<Value>(name: string, compute: () => Value | Promise<Value>): Handle<Recorded<Value>> {
    let outcome: Promise<Outcome> | undefined;
    const once = () => (outcome ??= errorScope.run({ fail, memoized: true }, () => attempt(compute)));
    return ask(name, { kind: 'value', compute: once });
  }

  async function messages(): Promise<ThreadMessage[]> {
    return ((await unread()) as EntryOf<'message'>[]).map(({ text, files, by, at, sentAt }) => ({
      text,
      by,
      at: sentAt ?? at,
      ...(files && { files }),
    }));
  }

  function wait(options: AwaitOptions, caller = 'ctx.await'): Handle<unknown> {
    const asked = toAsk(options, caller);
    const input = throughJson({ ...asked, readTo: options.kind === 'message' ? readTo() : undefined });
    const handle = ask(input.label, { kind: 'awaited', input });
    if (options.kind === 'message') return compound((track) => track(handle).then(messages));
    const schema = 'schema' in options && options.schema;
    return schema ? compound((track) => parseAnswer(track(handle), schema)) : handle;
  }

  const invoke = (tool: Tool | string, input: unknown) =>
    ask<never>(nameOf(tool), { kind: 'tool', input: throughJson(input ?? {}) });
  const now = async () => new Date(await step('now', () => clock.iso()));
  const delegated = delegation(manifest, primitives);
  const { turn, commit, ledger } = branchOf(TRUNK, primitives);
  const { name, version, tools, agents, models, redact = [] } = manifest;

  return {
    mission,
    agent: { name, version, tools: tools.map(nameOf), agents: agents.map(nameOf), models: Object.keys(models), redact },
    ...{ turn, commit, ledger, invoke, messages, step },
    ...delegated,
    ...fanOut({ invoke, spawn: delegated.spawn }),
    ...frameworkKit(manifest, primitives),
    await: ((options: AwaitOptions) => wait(options)) as Context['await'],
    sleep: (until) => wait({ kind: 'time', label: 'sleep', until }, 'ctx.sleep') as Handle<void>,
    request(options) {
      const tool = 'tool' in options && { tool: nameOf(options.tool) };
      return ask('request', { kind: 'grant', input: checked('ctx.request', GrantAsk, { ...options, ...tool }) });
    },
    label: (labels) => ask('label', { kind: 'label', input: checked('ctx.label', Labels, labels) }),
    analytics: { emit: emitter(primitives) },
    whileFresh: (freshness) => createContext({ mission, manifest }, whileFresh(primitives, now, freshness)),
    now,
    random: () => step('random', Math.random),
    uuid: () => step('uuid', () => randomUUID()),
  };
}

async function attempt(compute: () => unknown): Promise<Outcome> {
  try {
    return { result: throughJson(await macrotask().then(compute)) };
  } catch (error) {
    throwIfHostDown(error);
    return { error: toFailure(error, 'step_error') };
  }
}
