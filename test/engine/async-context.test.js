import { AsyncLocalStorage } from 'node:async_hooks';
import { expect, test, vi } from 'vitest';
import { sequence } from '../fixtures/world-agents.ts';
import { stackFor, underBoth } from '../support/stack.js';
import { worldFor } from '../support/world.js';

// Each enabled storage slows every promise of the process, and a test process starts dozens of stacks.
test('a stack that has stopped leaves no AsyncLocalStorage of its own enabled', async (context) => {
  const [run, disable] = ['run', 'disable'].map((method) => vi.spyOn(AsyncLocalStorage.prototype, method));
  context.onTestFinished(() => vi.restoreAllMocks());
  const stack = await stackFor(context, { agents: sequence });
  const { url } = await worldFor(context);
  await underBoth((execution) => stack.run(`sequence-${execution}`, { url }));
  await Promise.all([stack.worker.stop(), stack.api.stop()]);

  const enabled = new Set(run.mock.contexts.filter((storage) => !disable.mock.contexts.includes(storage)));
  // The SDK's activity context and the runner's error scope, of which a process has one each.
  expect(enabled.size).toBe(2);
});
