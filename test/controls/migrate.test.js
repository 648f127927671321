import { z } from 'godwit';
import { test } from 'vitest';
import { bothWays } from '../fixtures/world-agents.ts';
import { gated, reserve } from '../kit/agents.ts';
import { callsOf } from '../kit/support.js';
import { calling, declareBothWays, startSharedModel } from '../support/model.js';
import { EXECUTIONS, stackFor } from '../support/stack.js';
import { worldFor } from '../support/world.js';

const release = (version, word, more) =>
  bothWays({
    name: 'job',
    version,
    tools: [reserve, gated],
    init: () => null,
    async step(ctx, state, { url }) {
      if (!state) return { state: { count: 1 } };
      await ctx.invoke(reserve, { url, body: 'room' });
      return { result: [version, state, await ctx.invoke(gated, { url, body: word })] };
    },
    ...more,
  });
const script = bothWays({ name: 'script', run: (ctx) => ctx.sleep('1d') });

test.concurrent.for(EXECUTIONS)(
  'missions keep their version across a deploy, until one is migrated (%s)',
  async (execution, context) => {
    const { expect } = context;
    const model = await startSharedModel();
    context.onTestFinished(model.close);
    const configWith = (version, instructions) => ({
      engine: { rolloutGrace: '0s' },
      models: { default: model.settings() },
      agents: declareBothWays({ talker: { version, instructions, tools: ['gated'] } }),
    });
    const stack = await stackFor(context, {
      agents: [...release('1', 'old'), ...script, gated],
      config: configWith('1', 'Old prompt.'),
    });
    const { missions } = stack.client;
    const fay = await stack.as('fay', ['finance']);
    const approved = async ({ id, waits }) =>
      (await fay.waits.decide(waits.find(({ kind }) => kind === 'approval').id, { decision: 'approve' })) &&
      stack.settled({ id });
    const migrate = async ({ id }, request) => stack.settled(await missions.migrate(id, request));

    const worlds = await Promise.all([0, 1, 2].map(() => worldFor(context)));
    const [same, changed] = await Promise.all([0, 1].map((n) => stack.run(`job-${execution}`, { url: worlds[n].url })));
    const talks = [0, 1].map(() => model.script([calling('gated', { url: worlds[2].url }), 'Done.']));
    const [staying, moving] = await Promise.all(talks.map(({ goal }) => stack.run(`talker-${execution}`, { goal })));
    await stack.worker.stop();
    const migrates = { current: true, migrate: ({ count }, from) => ({ total: count, from }) };
    const agents = [
      ...release('2', 'old', migrates),
      ...release('3', 'new'),
      ...release('4', 'old', { input: z.number() }),
      ...script,
      gated,
    ];
    await stack.startWorker({ agents, config: configWith('2', 'New prompt.') });

    // A declared agent runs from its pinned manifest.
    await approved(staying);
    await approved(await migrate(moving));
    expect(talks.map(({ requests }) => requests[1].instructions)).toEqual(['Old prompt.', 'New prompt.']);

    // The step in progress is replayed by the new code, so an approval that it still asks for stands.
    expect((await approved(same)).waits).toMatchObject([{ label: 'version_missing' }]);
    await expect(migrate(same, { version: '4' })).rejects.toThrow('input: must be number');
    await expect(migrate(same, { version: '9' })).rejects.toMatchObject({ code: 'unknown_agent' });
    expect(await migrate(same, { reason: 'Version 1 is gone.' })).toMatchObject({
      version: '2',
      result: ['2', { total: 1, from: '1' }, 'old'],
    });
    expect(callsOf(worlds[0])).toEqual(['reserve "room"', 'gated "old"']);
    expect(await stack.ledger(same, 'migration')).toMatchObject([
      { from: '1', version: '2', by: 'admin', reason: 'Version 1 is gone.' },
    ]);

    // Code that asks for something else diverges, unless the step is restarted.
    expect((await migrate(changed, { version: '3' })).waits.map(({ label }) => label)).toEqual(['gated', 'divergence']);
    expect((await approved(await migrate(changed, { version: '3', restart: true }))).result).toEqual([
      '3',
      { count: 1 },
      'new',
    ]);
    expect(callsOf(worlds[1])).toEqual(['reserve "room"', 'release "room"', 'reserve "room"', 'gated "new"']);

    await expect(migrate(await stack.run(`script-${execution}`))).rejects.toThrow('Fork the mission instead');
    await expect(fay.missions.migrate(changed.id)).rejects.toMatchObject({ status: 404 });
  },
);
