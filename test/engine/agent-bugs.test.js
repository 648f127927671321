import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { EXECUTIONS, fixture, startStack } from '../support/stack.js';

let stack;
beforeAll(async () => {
  const config = { modules: [fixture('buggy-agents.ts')], engine: { patience: '2s', maxLocalSteps: 15 } };
  stack = await startStack({ config, worker: false });
  await stack.spawn('worker');
});
afterAll(() => stack.stop());

// One worker process serves every case, so a bug that took it down would hang those that follow.
describe.each(EXECUTIONS)('%s', (execution) => {
  const run = (bug) => stack.run(`buggy-${execution}`, { bug });

  test.each([
    ['throws', /reading 'field'/],
    ['floatingRejection', /nobody listens/],
    ['throwsInTimer', /from a timer/],
    ['ctxInStep', /cannot be used inside ctx.step/],
    ['endlessLoop', /as in an endless loop/],
  ])('an agent that %s fails its own mission with the stack trace', async (bug, message) => {
    const { status, error } = await run(bug);
    expect([status, error.message]).toEqual(['failed', expect.stringMatching(message)]);
    expect(error.stack).toContain('buggy-agents.ts');
  });

  test.each([
    ['throwsText', 'just text'],
    ['throwsALookAlike', 'No.'],
    ['asksForHalfAToken', expect.stringContaining('ctx.turn: maxOutputTokens')],
    ['returnsBigInt', expect.stringContaining('BigInt')],
  ])('an agent that %s fails its own mission with the cause', async (bug, message) => {
    expect(await run(bug)).toMatchObject({ status: 'failed', error: { code: 'agent_error', message } });
  });

  test.concurrent.each([
    ['hangs', 'stalled'],
    ['hangsInStep', 'stalled'],
    ['pollsMessages', 'stalled'],
    ['spins', 'runaway'],
    ['retriesARefusal', 'runaway'],
    ['sleepsInThePast', 'runaway'],
  ])('an agent that %s blocks its own mission as %s', async (bug, label) => {
    const blocked = await run(bug);
    expect(blocked).toMatchObject({ status: 'blocked', waits: [{ label }] });
    expect(await stack.answer(blocked, { action: 'giveUp' })).toMatchObject({
      status: 'failed',
      error: { code: label },
    });
  });

  test('a code that is not text is recorded as text', async () => {
    expect((await run('throwsANumericCode')).error.code).toBe('404');
  });

  test("a tool's stray errors harm neither its mission nor the worker", async () => {
    expect(await run('messyTool')).toMatchObject({ status: 'completed' });
    expect(await run('none')).toMatchObject({ status: 'completed' });
  });
});
