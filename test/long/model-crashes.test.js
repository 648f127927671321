import { startModelServer } from 'godwit/testing';
import { expect, test } from 'vitest';
import { declareBothWays } from '../support/model.js';
import { EXECUTIONS, stackFor } from '../support/stack.js';

test.concurrent.for(EXECUTIONS)(
  "killed five times in mid-stream, the provider's tally is within our usage, and that within the cap (%s)",
  async (execution, context) => {
    let worker;
    async function* dying() {
      yield 'Half an ans';
      await (await worker).kill();
      worker = stack.spawn('worker');
      await new Promise(() => {});
    }
    const server = await startModelServer(({ index }) => (index < 5 ? { text: dying() } : 'A whole answer.'));
    context.onTestFinished(server.close);
    const config = {
      engine: { heartbeatTimeout: '2s' },
      models: { default: { ...server.settings(), maxOutputTokens: 100, retry: { attempts: 1 } } },
      agents: declareBothWays({ talker: { budget: { modelCalls: 6, outputTokens: 600 } } }),
    };
    const stack = await stackFor(context, { config, worker: false });
    worker = await stack.spawn('worker');

    const { result, usage, estimated, budget } = await stack.run(`talker-${execution}`, { goal: 'Talk.' });
    expect([result, estimated.modelCalls]).toEqual([{ answer: 'A whole answer.' }, 5]);
    const { calls: modelCalls, ...tokens } = server.tally;
    for (const [meter, tally] of Object.entries({ modelCalls, ...tokens })) {
      expect(tally).toBeGreaterThan(0);
      expect(tally).toBeLessThanOrEqual(usage[meter]);
      expect(usage[meter]).toBeLessThanOrEqual(budget[meter]);
    }
  },
);
