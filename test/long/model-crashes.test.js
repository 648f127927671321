import { startModelServer } from 'godwit/testing';
import { expect, test } from 'vitest';
import { declareBothWays } from '../support/model.js';
import { EXECUTIONS, stackFor } from '../support/stack.js';
import { gate } from '../support/world.js';

const KILLS = 5;

test("killed five times in mid-stream, the provider's tally is within our usage, and that within the cap", async (context) => {
  const streaming = EXECUTIONS.map(() => Array.from({ length: KILLS }, () => gate()));
  async function* dying(midStream) {
    yield 'Half an ans';
    midStream.open();
    await new Promise(() => {});
  }
  const script = (gates) => (request) =>
    request.index < KILLS ? { text: dying(gates[request.index]) } : 'A whole answer.';
  const servers = await Promise.all(streaming.map((gates) => startModelServer(script(gates))));
  for (const server of servers) context.onTestFinished(server.close);

  // One worker runs both executions, each on a model of its own.
  const config = { engine: { heartbeatTimeout: '2s' }, models: {}, agents: {} };
  for (const [index, model] of EXECUTIONS.entries()) {
    config.models[model] = { ...servers[index].settings(), maxOutputTokens: 100, retry: { attempts: 1 } };
    const both = declareBothWays({ talker: { model, budget: { modelCalls: 6, outputTokens: 600 } } });
    config.agents[model] = both[`talker-${model}`];
  }
  const stack = await stackFor(context, { config, worker: false });
  let worker = await stack.spawn('worker');
  const missions = await Promise.all(EXECUTIONS.map((agent) => stack.submit(agent, { goal: 'Talk.' })));
  for (let kill = 1; kill <= KILLS; kill++) {
    await Promise.all(streaming.map((gates) => gates[kill - 1].opened));
    await worker.kill();
    worker = await (kill < KILLS ? stack.spawn('worker') : stack.startWorker());
  }

  for (const [index, mission] of missions.entries()) {
    const { result, usage, estimated, budget } = await stack.settled(mission);
    expect([result, estimated.modelCalls]).toEqual([{ answer: 'A whole answer.' }, KILLS]);
    const { calls: modelCalls, ...tokens } = servers[index].tally;
    for (const [meter, tally] of Object.entries({ modelCalls, ...tokens })) {
      expect(tally).toBeGreaterThan(0);
      expect(tally).toBeLessThanOrEqual(usage[meter]);
      expect(usage[meter]).toBeLessThanOrEqual(budget[meter]);
    }
  }
});
