import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { bothWays } from '../fixtures/world-agents.ts';
import { EXECUTIONS, stackFor } from '../support/stack.js';

const event = (ctx, label) => ctx.await({ kind: 'event', label });

const agents = [
  ...bothWays({
    name: 'patient',
    run: (ctx, { until }) =>
      Promise.race([ctx.sleep(until).then(() => 'too late'), ctx.await({ kind: 'answer', label: 'reply' })]),
  }),
  ...bothWays({
    name: 'either',
    init: () => [],
    async step(ctx, heard) {
      const state = [...heard, await Promise.race([event(ctx, 'b'), event(ctx, 'a')])];
      return state.length < 2 ? { state } : { result: state };
    },
  }),
  ...bothWays({
    name: 'poller',
    async run(ctx) {
      const first = event(ctx, 'quote');
      await Promise.race([first, ctx.await({ kind: 'answer', label: 'enough' })]);
      first.cancel();
      return [await event(ctx, 'quote'), first.error.code];
    },
  }),
];

test('what arrives while every worker is down is taken in the order it happened, and no loser swallows an event', async (context) => {
  const stack = await stackFor(context, { agents });
  const { missions, waits } = stack.client;
  const parked = (name, input) => Promise.all(EXECUTIONS.map((execution) => stack.run(`${name}-${execution}`, input)));
  const answer = (mission, value) =>
    waits.decide(mission.waits.find(({ kind }) => kind === 'answer').id, { decision: 'answer', value });
  const [either, poller] = await Promise.all([parked('either'), parked('poller')]);
  const until = new Date(Date.now() + 10_000);
  const patient = await parked('patient', { until });
  await stack.worker.stop();

  for (const mission of patient) await answer(mission, 'in time');
  for (const mission of either) for (const name of ['a', 'b']) await missions.send(mission.id, name, name);
  for (const mission of poller) {
    await answer(mission, true);
    await missions.send(mission.id, 'quote', 12);
  }
  await sleep(until - Date.now());
  await stack.startWorker();

  const results = (list) => Promise.all(list.map(async (mission) => (await stack.ended(mission)).result));
  expect(await results(patient)).toEqual(['in time', 'in time']);
  expect(await results(either)).toEqual([
    ['a', 'b'],
    ['a', 'b'],
  ]);
  expect(await results(poller)).toEqual([
    [12, 'withdrawn'],
    [12, 'withdrawn'],
  ]);
});
