import { defineAgent, z } from 'godwit';

/** Returns its key and input, with the value of the first `done` event. */
export const watcher = defineAgent({
  name: 'watcher',
  version: '1',
  input: z.looseObject({ note: z.string().optional() }),
  async run(ctx, input) {
    const value = await ctx.await({ kind: 'event', label: 'done', schema: z.looseObject({}) });
    return { key: ctx.mission.key, input, value };
  },
});

/** Waits for a `done` event from a supplier, who may not see the mission. */
export const buyer = defineAgent({
  name: 'buyer',
  version: '1',
  input: z.object({}),
  run: (ctx) => ctx.await({ kind: 'event', label: 'done', from: 'role:supplier' }),
});
