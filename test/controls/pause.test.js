import { describe, test } from 'vitest';
import { box, parents, write } from '../kit/agents.ts';
import { callsOf, kitCompany } from '../kit/support.js';
import { EXECUTIONS } from '../support/stack.js';
import { gate, worldFor } from '../support/world.js';
import { approve } from '../waits/support.js';

const company = kitCompany(
  parents({
    async two(ctx, { url }) {
      for (const body of [1, 2]) await ctx.invoke(write, { url, body });
    },
    parent: (ctx, { url }) => ctx.spawn(box, { job: 'gated', url, n: 1 }),
  }),
);

/** Resolves once the workflow has dealt with everything that it was told, and has no activity left. */
async function idle({ expect }, { id }) {
  const pending = async () => {
    const unsent = await company.stack.sql("select from outbox where mission_id = $1 and topic = 'wake'", [id]);
    const { raw } = await company.stack.temporal.workflow.getHandle(id).describe();
    return unsent.length + raw.pendingActivities.length + Number(Boolean(raw.pendingWorkflowTask));
  };
  await expect.poll(pending, { timeout: 60_000 }).toBe(0);
}

describe.concurrent.each(EXECUTIONS)('%s', (execution) => {
  test('a pause records the call in flight and starts no other, until it is resumed', async (context) => {
    const { missions } = company.stack.client;
    const first = gate();
    const world = await worldFor(context, ({ body }) => (body === 1 ? first.opened : body));
    const mission = await company.ana.missions.submit({ agent: `two-${execution}`, input: { url: world.url } });
    await world.called(1);
    await context.expect(company.ana.missions.pause(mission.id)).rejects.toMatchObject({ status: 403 });
    context.expect((await missions.pause(mission.id, { reason: 'Audit.' })).status).toBe('paused');
    await missions.pause(mission.id);
    first.open(1);
    await company.stack.entry(mission, ({ kind }) => kind === 'tool');
    await idle(context, mission);
    context.expect([(await missions.get(mission.id)).status, world.calls.length]).toEqual(['paused', 1]);

    context.expect((await company.stack.settled(await missions.resume(mission.id))).status).toBe('completed');
    context.expect(callsOf(world)).toEqual(['write 1', 'write 2']);
    context.expect(await company.stack.ledger(mission, 'pause')).toMatchObject([{ by: 'admin', reason: 'Audit.' }]);
    await context.expect(missions.pause(mission.id)).rejects.toMatchObject({ code: 'mission_ended' });
  });

  test.for([
    ['resume', 'completed', 'gated 1'],
    ['cancel', 'cancelled', 'release 1'],
  ])(
    'children pause with their parent, and an approval is kept but not acted on, until %s',
    async ([control, status, last], context) => {
      const { missions } = company.stack.client;
      const world = await worldFor(context);
      const mission = await company.ask(`parent-${execution}`, { url: world.url });
      const [child] = await company.children(mission);
      await context.expect(missions.pause(child.id)).rejects.toThrow(`pause ${mission.id} instead`);
      await missions.pause(mission.id);
      await approve(company.fay, mission.waits[0]);
      await idle(context, child);
      context.expect([(await missions.get(child.id)).status, callsOf(world)]).toEqual(['paused', ['reserve 1']]);

      context.expect((await company.stack.settled(await missions[control](mission.id))).status).toBe(status);
      context.expect(callsOf(world)).toEqual(['reserve 1', last]);
    },
  );
});
