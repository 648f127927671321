import { defineAgent, z } from 'godwit';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { echo } from '../fixtures/api-agents.ts';
import { SECRET, startMailServer, startReceiver } from '../notifications/support.js';
import { startStack } from '../support/stack.js';
import { clockChanges, described, handleOf, removeSchedules, tickThrough, until } from './support.js';

const DAY = 86_400_000;
const NEXT_YEAR = new Date().getUTCFullYear() + 1;
/** So that a schedule of this month is never due by itself during the test. */
const farMonth = ((new Date().getUTCMonth() + 5) % 12) + 1;

const waiter = defineAgent({
  name: 'waiter',
  version: '1',
  input: z.object({}),
  run: (ctx) => ctx.await({ kind: 'event', label: 'go', deadline: '1d' }),
});

const inFarMonth = (day, year = NEXT_YEAR) => Date.UTC(year, farMonth - 1, day, 12);
const cron = `0 12 * ${farMonth} *`;
const greeting = { agent: 'echo', input: { text: 'Good night' }, cron, overlap: 'allow' };
const schedules = {
  once: { ...greeting, labels: { team: 'night' }, as: { subject: 'night-job' } },
  skipped: { ...greeting, cron: '30 2 * 3 *', zone: 'Europe/Berlin' },
  repeated: { ...greeting, cron: '30 1 * 11 *', zone: 'America/New_York' },
  workdays: { ...greeting, workingDays: 'office' },
  skips: { agent: 'waiter', cron },
  queues: { agent: 'waiter', cron, overlap: 'queue' },
  pauses: greeting,
  late: greeting,
  broken: { ...greeting, input: { text: 7 } },
  misspelt: { ...greeting, agent: 'ecko' },
  theirs: { ...greeting, as: { subject: 'job', tenant: 'acme' } },
};
const holiday = new Date(inFarMonth(2)).toISOString().slice(0, 10);
const everyDay = ['mon', 'tue', 'wed', 'thu', 'fri', 'sat', 'sun'];

let stack;
let receiver;
let mails;
beforeAll(async () => {
  [receiver, mails] = await Promise.all([startReceiver(), startMailServer()]);
  const config = {
    schedules,
    calendars: { office: { workingDays: everyDay, holidays: [holiday] } },
    webhooks: [{ url: receiver.url, secret: SECRET, types: ['wait.opened'] }],
    mail: { url: mails.url, from: 'godwit@example.com' },
  };
  stack = await startStack({ agents: [echo, waiter], config });
  await stack.client.directory.import('id,name,email,roles\nolu,Olu Example,olu@example.com,operator');
});
afterAll(async () => {
  await stack.worker.stop();
  await removeSchedules(stack, schedules);
  await Promise.all([stack.stop(), receiver.close(), mails.close()]);
});

const missionsOf = async (name) => (await stack.client.missions.list({ label: `schedule:${name}` })).items;
const outcomesOf = async (name) => (await stack.client.schedules.ticks(name)).items.map(({ outcome }) => outcome);
const finish = (id) => stack.fetch(`/v1/missions/${id}/events/go`, { body: {} }).then(() => stack.ended({ id }));
const outcomes = (ticks) => ticks.map(({ outcome }) => outcome).sort();

test.concurrent('a tick that comes twice makes one mission, which knows its nominal time', async () => {
  const [first] = await tickThrough(stack, 'once', inFarMonth(1));
  expect(await tickThrough(stack, 'once', inFarMonth(1))).toEqual([first]);
  const at = new Date(inFarMonth(1)).toISOString();
  expect(await stack.ended({ id: first.missionId })).toMatchObject({
    status: 'completed',
    requester: 'night-job',
    labels: { team: 'night', schedule: 'once', tick: at },
  });
  expect(await missionsOf('once')).toHaveLength(1);
  const { lastRuns, nextRuns } = await stack.client.schedules.get('once');
  expect(lastRuns).toEqual([{ at, outcome: 'started', missionId: first.missionId, status: 'completed' }]);
  expect(nextRuns).toEqual((await described(stack, 'once')).info.nextActionTimes.slice(0, 5).map((at) => at.toJSON()));
});

test.concurrent.for([
  ['skipped', 'Europe/Berlin', 0, '01:30'],
  ['repeated', 'America/New_York', 1, '05:30'],
])('a time that is %s makes one mission', async ([name, zone, which, utc]) => {
  const day = clockChanges(zone)[which];
  await tickThrough(stack, name, day, day + DAY / 2);
  const ticks = (await missionsOf(name)).map(({ labels }) => labels.tick);
  expect(ticks.filter((at) => Date.parse(at) >= day)).toEqual([expect.stringContaining(`T${utc}:00`)]);
});

test.concurrent('a holiday makes no mission', async () => {
  const ticks = await tickThrough(stack, 'workdays', inFarMonth(1), inFarMonth(2));
  expect(outcomes(ticks)).toEqual(['not a working day', 'started']);
});

test.concurrent('by default nothing starts beside an open mission, not even by hand', async () => {
  const ticks = await tickThrough(stack, 'skips', inFarMonth(1), inFarMonth(3));
  expect(outcomes(ticks)).toEqual(['skipped', 'skipped', 'started']);
  const [{ id }] = await missionsOf('skips');
  expect(await stack.client.schedules.run('skips')).toMatchObject({ id, existing: true });
  await finish(id);
  const run = () => stack.client.schedules.run('skips', { idempotencyKey: 'by hand' });
  const [byHand, again] = [await run(), await run()];
  expect([byHand.existing, again.existing, again.id]).toEqual([undefined, undefined, byHand.id]);
  expect((await stack.client.schedules.ticks('skips')).items.at(-1)).toMatchObject({
    by: 'admin',
    missionId: byHand.id,
  });
});

test.concurrent('queued ticks start one at a time, oldest first', async () => {
  await tickThrough(stack, 'queues', inFarMonth(1));
  await tickThrough(stack, 'queues', inFarMonth(2), inFarMonth(3));
  for (const expected of [
    ['queued', 'queued', 'started'],
    ['queued', 'started', 'started'],
    ['started', 'started', 'started'],
  ]) {
    await until(async () => String(await outcomesOf('queues')) === String(expected));
    const open = (await missionsOf('queues')).filter(({ status }) => status !== 'completed');
    expect(open).toHaveLength(1);
    await finish(open[0].id);
  }
  const { items, nextCursor } = await stack.client.schedules.ticks('queues', { limit: 2 });
  const rest = await stack.client.schedules.ticks('queues', { cursor: nextCursor });
  expect([...items, ...rest.items].map(({ at }) => Date.parse(at))).toEqual([3, 2, 1].map((day) => inFarMonth(day)));
});

test.concurrent('a pause reaches Temporal, and one made in Temporal reaches Godwit', async () => {
  const { schedules } = stack.client;
  const isPaused = (paused) => until(async () => (await described(stack, 'pauses'))?.state.paused === paused);
  expect(await schedules.pause('pauses', { reason: 'Year end' })).toMatchObject({
    ...{ paused: true, nextRuns: [] },
    pause: { by: 'admin', reason: 'Year end' },
  });
  await isPaused(true);
  expect(await tickThrough(stack, 'pauses', inFarMonth(1))).toEqual([{ outcome: 'the schedule is paused' }]);
  expect((await schedules.resume('pauses')).nextRuns).toHaveLength(5);
  await isPaused(false);

  const compareNow = () => stack.sql("update schedules set due_at = now() where name = 'pauses'");
  await handleOf(stack, 'pauses').pause('From the UI');
  await isPaused(true).then(compareNow);
  expect(await until(async () => (await schedules.get('pauses')).pause)).toMatchObject({ reason: 'From the UI' });
  await handleOf(stack, 'pauses').delete().then(compareNow);
  await isPaused(true);
});

test.concurrent.for([
  ['late', inFarMonth(1, NEXT_YEAR - 2), 'missed', 'catch-up window of 1h'],
  ['broken', inFarMonth(1), 'failed', 'input.text'],
])('a tick that is %s is shown, counted and announced once', async ([name, at, outcome, cause]) => {
  const ticks = await tickThrough(stack, name, at, at + DAY);
  expect(ticks).toEqual(Array(2).fill({ error: expect.stringContaining(`The tick is ${outcome}`) }));
  expect(await stack.client.schedules.get(name)).toMatchObject({
    problem: expect.stringContaining(cause),
    lastRuns: [{ outcome }, { outcome }],
  });
  await until(async () =>
    (await (await stack.fetch('/metrics')).text()).includes(`godwit_schedule_failing{schedule="${name}"} 1`),
  );
  const [{ event }] = await receiver.got(({ event }) => event.wait.label === `${name} did not run`);
  expect(event.wait).toMatchObject({ owners: ['role:operator'], reason: expect.stringContaining(cause) });
  const [mail] = await mails.got(({ subject }) => subject.includes(`${name} did not run`));
  expect(mail).toMatchObject({ to: { text: expect.stringContaining('olu@example.com') } });
  const alerts = (await stack.client.missions.list({ agent: 'schedule-alert' })).items;
  expect(alerts.filter(({ input }) => input.schedule === name)).toHaveLength(1);
  await stack.client.waits.decide(event.wait.id, { decision: 'answer', value: {} });
  expect(await stack.ended({ id: event.missionId })).toMatchObject({ status: 'completed' });
});

test.concurrent('an agent that does not exist is reported before the first tick', async () => {
  const { problem, lastRuns } = await stack.client.schedules.get('misspelt');
  expect([problem, lastRuns]).toEqual([expect.stringContaining('No worker has published agent ecko'), []]);
});

test.concurrent('a schedule is seen and run in its own tenant only', async () => {
  const theirs = (await stack.as('ola', ['operator'], 'acme')).schedules;
  expect((await theirs.list()).items.map(({ name }) => name)).toEqual(['theirs']);
  expect(await theirs.run('theirs')).toMatchObject({ requester: 'job' });
  await expect(stack.client.schedules.run('theirs')).rejects.toMatchObject({ status: 404 });
  await expect(stack.client.schedules.run('broken')).rejects.toMatchObject({ status: 409 });
});
