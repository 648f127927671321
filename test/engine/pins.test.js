import { describe, expect, test } from 'vitest';
import { isInGrace } from '../../activities/temporal/grace.ts';
import { bothWays, worldTool } from '../fixtures/world-agents.ts';
import { release as releaseTool, reserve } from '../kit/agents.ts';
import { stackFor, underBoth } from '../support/stack.js';
import { worldFor } from '../support/world.js';

const config = { engine: { rolloutGrace: '0s' } };

function release({ version = '1', attempts = 1, body = 'same', current } = {}) {
  const write = worldTool('write', 'idempotent', { retry: { attempts, backoff: '1ms' } });
  const run = async (ctx, { url }) => [version, await ctx.invoke(write, { url, body })];
  return bothWays({ name: 'payer', version, current, tools: [write], run });
}

test("a mission that queued for longer than a rollout's grace is still offered to other workers, but not for ever", () => {
  const [graceMs, queuedMs] = [120_000, 600_000];
  expect([1, 24, 25].map((attempt) => isInGrace(graceMs, queuedMs, attempt))).toEqual([true, true, false]);
  expect([isInGrace(graceMs, 1000, 500), isInGrace(0, 0, 1)]).toEqual([true, false]);
});

describe('under both executions', () => {
  /** `deploy` replaces the stack's worker. */
  async function deployed(context, agents) {
    const stack = await stackFor(context, { agents, config });
    async function deploy(agents) {
      await stack.worker.stop();
      stack.worker = await stack.startWorker({ agents });
    }
    return { stack, deploy };
  }

  /** Missions of the first release, each blocked on a failed call. `each` checks them all at once. */
  async function park(context, failures = 1) {
    const { stack, deploy } = await deployed(context, release());
    const cases = await underBoth(async (execution) => {
      const world = await worldFor(context, (_, count) => (count <= failures ? { status: 500 } : 'ok'));
      return { world, blocked: await stack.run(`payer-${execution}`, { url: world.url }) };
    });
    return { stack, deploy, each: (check) => Promise.all(cases.map(check)) };
  }

  test('an open mission keeps its manifest and version, while new ones get the current', async (context) => {
    const { stack, deploy, each } = await park(context, 2);
    await deploy([...release({ attempts: 5 }), ...release({ version: '2', current: true })]);
    await each(async ({ world, blocked }) => {
      const again = await stack.answer(blocked, { action: 'retry' });
      expect([again.status, world.calls.length]).toEqual(['blocked', 2]);
      expect(await stack.answer(again, { action: 'retry' })).toMatchObject({ version: '1', result: ['1', 'ok'] });
      const submit = (more) => stack.run(blocked.agent, { url: world.url }, more);
      expect(await submit()).toMatchObject({ version: '2', result: ['2', 'ok'] });
      expect(await submit({ version: '1' })).toMatchObject({ result: ['1', 'ok'] });
    });
  });

  test('a mission whose version is gone is blocked, and goes on when it is deployed again', async (context) => {
    const { stack, deploy, each } = await park(context);
    await deploy(release({ version: '2' }));
    await each(async ({ blocked }) => {
      expect(await stack.answer(blocked, { action: 'retry' })).toMatchObject({ waits: [{ label: 'version_missing' }] });
    });
    await deploy(release());
    await each(async ({ blocked }) => {
      expect(await stack.ended(blocked)).toMatchObject({ status: 'completed', result: ['1', 'ok'] });
    });
  });

  test('a mission whose version is gone can be cancelled, and is compensated', async (context) => {
    const run = (ctx, { url }) => ctx.invoke(reserve, { url, body: 1 }).then(() => ctx.sleep('1d'));
    const { stack, deploy } = await deployed(context, bothWays({ name: 'payer', tools: [reserve], run }));
    const cases = await underBoth(async (execution) => {
      const world = await worldFor(context);
      return { world, mission: await stack.run(`payer-${execution}`, { url: world.url }) };
    });
    await deploy([reserve, releaseTool]);
    for (const { world, mission } of cases) {
      expect(await stack.settled(await stack.client.missions.cancel(mission.id))).toMatchObject({
        status: 'cancelled',
      });
      expect(world.calls.map(({ name }) => name)).toEqual(['reserve', 'release']);
    }
  });

  test('code changed within a version blocks the mission at the step, until it is put back', async (context) => {
    const { stack, deploy, each } = await park(context);
    await deploy(release({ body: 'other' }));
    const missions = await each(async ({ world, blocked }) => {
      const diverged = await stack.answer(blocked, { action: 'retry' });
      expect(diverged.waits).toMatchObject([{ label: 'divergence', reason: expect.stringContaining('0:write:1') }]);
      expect(world.calls).toHaveLength(1);
      return diverged;
    });
    await deploy(release());
    for (const diverged of missions) {
      expect(await stack.answer(diverged, { action: 'retry' })).toMatchObject({ status: 'completed' });
    }
  });
});
