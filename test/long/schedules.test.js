import { expect, test } from 'vitest';
import { described, removeSchedules, until } from '../schedules/support.js';
import { fixture, stackFor } from '../support/stack.js';

test('each tick makes one mission while workers die, and a new release changes and removes schedules', async (context) => {
  const pulse = { agent: 'echo', input: { text: 'Pulse' }, every: '1s', overlap: 'allow' };
  const schedules = { pulse, weekly: { ...pulse, every: '7d' } };
  const config = { modules: [fixture('api-agents.ts')], schedules };
  const stack = await stackFor(context, { config, worker: false });
  context.onTestFinished(() => removeSchedules(stack, schedules));
  const ticks = async () => {
    const { items } = await stack.client.missions.list({ label: 'schedule:pulse', limit: 1000 });
    return items.map(({ labels }) => Date.parse(labels.tick) / 1000).sort();
  };
  const oneMore = (after = Date.now() / 1000) => until(async () => (await ticks()).at(-1) > after);

  const [first, second] = await Promise.all([stack.spawn('worker'), stack.spawn('worker')]);
  await oneMore();
  await first.kill();
  await oneMore();
  await second.kill();
  // Killed workers count as running for 20 s. The test need not wait for that.
  await stack.sql('delete from workers');
  const third = await stack.spawn('worker');
  const restartedAt = Date.now() / 1000;
  await oneMore(restartedAt);
  const all = await until(async () => {
    const seen = (await ticks()).filter((at) => at <= restartedAt);
    return new Set(seen).size === Math.floor(restartedAt) - seen[0] + 1 && seen;
  });
  expect(all).toEqual(all.map((_, index) => all[0] + index));

  const { echo } = await import('../fixtures/api-agents.ts');
  await stack.startWorker({ agents: [echo], config: { schedules: { weekly: { ...pulse, every: '14d' } } } });
  await until(async () => !(await described(stack, 'pulse')));
  await until(async () => (await described(stack, 'weekly')).spec.intervals[0].every === 14 * 86_400_000);
  // The earlier release still runs, and must not put its own schedules back.
  const seenAt = async () => (await stack.sql('select seen_at from workers order by since limit 1'))[0].seen_at;
  const before = await seenAt();
  await until(async () => (await seenAt()) > before);
  expect((await stack.client.schedules.list()).items).toMatchObject([{ name: 'weekly', every: '14d' }]);
  await third.kill();
});
