import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test } from 'vitest';
import { startPostgres } from '../../runtime/local/postgres.ts';
import { startTemporal } from '../../runtime/local/temporal.ts';
import { sequence } from '../fixtures/world-agents.ts';
import { eventually, hasPostgres, pidOf, say, tempFolder } from '../local/stack.js';
import { EXECUTIONS, startStack } from '../support/stack.js';
import { gate, worldFor } from '../support/world.js';

/** Longer than the heartbeat timeout, and than the whole retry policy of either tool. */
const OUTAGE_MS = 8000;

const SERVERS = {
  postgres: { start: startPostgres, variable: 'DATABASE_URL', address: ({ url }) => url },
  temporal: { start: startTemporal, variable: 'TEMPORAL_ADDRESS', address: ({ address }) => address },
};

/** A stack on a real server of its own, which `outage` ends with the signal and later starts again. */
async function stackOn(name, signal) {
  const { start, variable, address } = SERVERS[name];
  const dataDir = tempFolder();
  let server = await start({ dataDir, port: 0, say });
  onTestFinished(() => server.stop());
  const port = Number(address(server).match(/:(\d+)(\/\w+)?$/)[1]);
  const stack = await startStack({
    agents: sequence,
    env: { [variable]: address(server), GODWIT_LOG_LEVEL: 'silent' },
  });
  onTestFinished(stack.stop);

  async function outage(meanwhile) {
    process.kill(pidOf(dataDir, name), signal);
    await server.stop();
    try {
      await meanwhile();
    } finally {
      server = await start({ dataDir, port, say });
    }
  }
  return { stack, outage };
}

describe.each([
  ['postgres', 'SIGINT'],
  ['postgres', 'SIGKILL'],
  ['temporal', 'SIGINT'],
  ['temporal', 'SIGKILL'],
])('%s ended by %s and started again', (name, signal) => {
  const testOn = test.skipIf(name === 'postgres' && !hasPostgres);

  testOn('in mid-step and amid submissions: each mission runs once, with no operator', async (context) => {
    const { stack, outage } = await stackOn(name, signal);
    const down = gate();
    const slow = await worldFor(context, ({ body }) => (body === 2 ? down.opened.then(() => body) : body));
    const quick = await worldFor(context);

    const cases = EXECUTIONS.flatMap((execution) => ['pay', 'write_once'].map((tool) => [execution, tool]));
    const inMidStep = await Promise.all(
      cases.map(([execution, tool]) => stack.submit(`sequence-${execution}`, { url: slow.url, tool, count: 3 })),
    );
    await slow.called(2 * cases.length);

    // Each is repeated under its key for as long as it gets a 503, as a careful caller would.
    const refusals = [];
    async function submit(n) {
      const submission = { agent: `sequence-${EXECUTIONS[n % 2]}`, input: { url: quick.url } };
      for (; ; await sleep(500)) {
        try {
          return await stack.client.missions.submit(submission, { idempotencyKey: `key ${n}` });
        } catch (error) {
          refusals.push(error.status);
          if (error.status !== 503) throw error;
        }
      }
    }
    const submissions = Array.from({ length: 12 }, (_, n) => submit(n));
    await Promise.race(submissions);
    await outage(async () => {
      down.open();
      submissions.push(submit(12), submit(13));
      await sleep(OUTAGE_MS);
    });

    const submitted = await Promise.all(submissions);
    expect([...new Set(refusals)]).toEqual(name === 'postgres' ? [503] : []);
    await eventually(async () => expect((await stack.fetch('/readyz')).status).toBe(200));
    for (const mission of inMidStep) {
      expect(await stack.settled(mission)).toMatchObject({ status: 'completed', result: [1, 2, 3] });
      expect(await stack.ledger(mission, 'failure')).toEqual([]);
    }
    for (const mission of submitted) expect(await stack.settled(mission)).toMatchObject({ status: 'completed' });
    expect([slow.calls.length, quick.calls.length]).toEqual([3 * cases.length, submitted.length]);
    expect((await stack.client.missions.list()).items).toHaveLength(inMidStep.length + submitted.length);
    expect((await stack.client.waits.list()).items).toEqual([]);
  });
});
