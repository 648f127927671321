import type { Manifest } from '../../domain/mission/manifest.ts';
import type { Handle } from '../context.ts';
import type { AskOptions, Primitives } from '../runner/primitives.ts';
import { compound, type StepRequest } from '../runner/request.ts';

/** Makes every call of a long-running tool an async call and its join, however the agent asks for it. */
export function joiningLongCalls(primitives: Primitives, { tools }: Manifest): Primitives {
  if (!tools.some(({ longRunning }) => longRunning)) return primitives;

  function ask<Result>(name: string, asked: StepRequest, options?: AskOptions): Handle<Result> {
    const { longRunning } = tools.find((tool) => tool.name === name) ?? {};
    if (asked.kind !== 'tool' || asked.async || !longRunning) return primitives.ask(name, asked, options);
    return compound(async (track) => {
      const call = track(primitives.ask(name, { ...asked, async: true }, options));
      await call;
      const input = {
        kind: 'callback',
        label: 'callback',
        onTimeout: 'reject',
        of: call.lastStep,
        ...longRunning,
      } as const;
      return track(primitives.ask<Result>('join', { kind: 'joined', input }, { byContent: options?.byContent }));
    });
  }
  return { ...primitives, ask };
}
