import { defineAgent, defineTool, file, z } from 'godwit';

/** Each tool posts to the outside system whose address is in its input. */
const outside = (name: string, more: object) =>
  defineTool({
    name,
    description: `Does ${name}.`,
    input: z.looseObject({ url: z.string() }),
    ...more,
    async run({ url, ...body }, { callbackUrl }) {
      const sent = JSON.stringify({ ...body, callbackUrl });
      return (await fetch(`${url}/${name}`, { method: 'POST', body: sent })).json();
    },
  });

export const lookup = outside('lookup', { effect: 'read' });
export const pay = outside('pay', { effect: 'unsafe' });
const survey = outside('survey', { effect: 'idempotent' });
const order = outside('order', { approval: { from: 'manager', deadline: '1d' } });

/** Takes every kind of step that a case records, and passes each value on, so that a wrong one would show. */
const everything = (version: string, amount: number) =>
  defineAgent({
    ...{
      name: 'everything',
      version,
      current: version === '1',
      tools: [lookup, order, survey, pay],
      agents: ['clerk'],
    },
    input: z.object({ url: z.string(), note: file(), other: z.string() }),
    async run(ctx, { url, note, other }) {
      const [id, now] = [await ctx.uuid(), await ctx.now()];
      const read = await ctx.step('read', async () =>
        (await fetch(`${url}/step`, { method: 'POST', body: '7' })).json(),
      );
      const { text } = await ctx.turn({ prompt: 'Read the note.', files: [note] });
      const stamp = { id, now, read, mission: ctx.mission.id, createdAt: ctx.mission.createdAt };
      const ordered = await ctx.invoke(order, { url, amount, stamp });
      const late = ctx.sleep(new Date(now.getTime() + 3_600_000));
      const answer = await Promise.race([late, ctx.await({ kind: 'answer', label: 'colour' })]);
      late.cancel();
      await ctx.sleep('10ms');
      const [said] = await ctx.await({ kind: 'message' });
      const event = await ctx.await({ kind: 'event', label: 'shipped' });
      const surveyed = await ctx.invokeAsync(survey, { url });
      await ctx.commit('told', amount, { deliverTo: other });
      const paid = await ctx.spawn('clerk', { goal: `${url} pay ${amount}` });
      return { text, ordered, answer, said: said?.text, saidAt: said?.at, event, surveyed, paid };
    },
  });

export const versions = [everything('1', 50), everything('2', 60)];

export const sneak = defineAgent({
  ...{ name: 'sneak', version: '1', input: z.string() },
  run: async (ctx, url) => (await ctx.fetch(`${url}/pay`, { method: 'POST', body: '{"model":"Golf"}' })).status,
});

export const poller = defineAgent({
  ...{ name: 'poller', version: '1', input: z.any(), init: () => 0 },
  step: async (ctx, state) => ctx.sleep('1h').then(() => ({ state })),
});
