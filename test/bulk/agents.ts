import { defineAgent, z } from 'godwit';
import { bothWays, tools } from '../fixtures/world-agents.ts';

const blackbox = { version: '1', input: z.any(), execution: 'blackbox' } as const;

export const note = defineAgent({ ...blackbox, name: 'note', run: () => 'noted' });

/** Blocks as `retries_spent` if `write_once` fails, and as `outcome_unknown` if `pay` does. */
export const caller = defineAgent({
  ...blackbox,
  name: 'caller',
  tools,
  run: (ctx, { url, tool = 'write_once', body = {} }) => ctx.invoke(tool, { url, body }),
});

export const boss = defineAgent({
  ...blackbox,
  name: 'boss',
  agents: [caller],
  run: (ctx, input) => ctx.spawn(caller, input),
});

export const asker = defineAgent({
  ...blackbox,
  name: 'asker',
  access: { read: ['role:audit'] },
  run: (ctx, { from, escalate }) =>
    ctx.await({ kind: 'approval', label: 'check', from, reason: 'Check it.', escalate }),
});

export const sleepers = ['1', '2'].map((version) =>
  defineAgent({
    ...blackbox,
    name: 'sleeper',
    version,
    current: version === '1',
    init: () => null,
    async step(ctx) {
      await ctx.sleep('1d');
      return { result: version };
    },
  }),
);

/** Labels itself, waits, tries to change that label, and starts a child. */
export const sorters = bothWays({
  name: 'sorter',
  agents: [note],
  async run(ctx) {
    const [, first] = await Promise.all([ctx.label({ tier: 'gold' }), ctx.label({ tier: 'gold', area: 'north' })]);
    await ctx.await({ kind: 'event', label: 'go', deadline: '1d' });
    const refusal = await ctx.label({ extra: 'x', tier: 'iron' }).catch((error) => error.code);
    await ctx.spawn(note, {});
    return { first, refusal, last: await ctx.label({}), given: ctx.mission.labels };
  },
});
