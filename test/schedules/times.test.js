import { randomUUID } from 'node:crypto';
import fc from 'fast-check';
import { afterAll, describe, expect, inject, test } from 'vitest';
import { specsOf } from '../../domain/schedules/settings.ts';
import { nextTimes, whyNotDue } from '../../domain/schedules/times.ts';
import { parseConfig } from '../../runtime/config/load.ts';
import { ClientConnection } from '../../services/temporal/connection.ts';
import { TemporalSchedules } from '../../services/temporal/schedules.ts';
import { clockChanges, matchingTimes } from './support.js';

function specOf(settings, calendars = {}) {
  const config = parseConfig({ schedules: { job: { agent: 'a', ...settings } }, calendars }, {});
  return specsOf(config.schedules, config.calendars)[0];
}
const next = (spec, after, count) =>
  nextTimes(spec, Date.parse(after), count).map((at) => new Date(at).toISOString().slice(0, 16));

describe('the next times', () => {
  const berlin = (cron) => specOf({ cron, zone: 'Europe/Berlin' });

  test('have a local time that the clock skips once, moved on by the gap', () => {
    const days = ['2027-03-27T01:30', '2027-03-28T01:30', '2027-03-29T00:30'];
    expect(next(berlin('30 2 * * *'), '2027-03-27T00:00Z', 3)).toEqual(days);
    expect(next(berlin('30 2 * * *'), '2027-03-28T01:10Z', 1)).toEqual([days[1]]);
  });

  test('have a local time that the clock repeats once', () => {
    expect(next(berlin('30 2 * * *'), '2027-10-30T12:00Z', 2)).toEqual(['2027-10-31T00:30', '2027-11-01T01:30']);
  });

  test('of a job for every hour leave no hole when the clock goes back', () => {
    const hours = ['00', '01', '02'].map((hour) => `2027-10-31T${hour}:30`);
    expect(next(berlin('30 * * * *'), '2027-10-31T00:00Z', 3)).toEqual(hours);
  });

  test("leave out days off, in the calendar's zone", () => {
    const calendars = { tokyo: { zone: 'Asia/Tokyo', holidays: ['2027-01-11'] } };
    const after = '2027-01-08T14:59:58Z';
    expect(next(specOf({ cron: '0 8 * * *', workingDays: 'tokyo' }, calendars), after, 1)).toEqual([
      '2027-01-11T23:00',
    ]);
    expect(next(specOf({ every: '1s', workingDays: 'tokyo' }, calendars), after, 2)).toEqual([
      '2027-01-08T14:59',
      '2027-01-11T15:00',
    ]);
    expect(next(specOf({ cron: '0 8 * * sat', workingDays: true }), after, 1)).toEqual([]);
  });
});

test.each([
  [{}, 'job: needs either cron or every'],
  [{ cron: '0 2 * * *', every: '1h' }, 'job: needs either cron or every'],
  [{ cron: '0 2 * *' }, 'cron: must have five fields'],
  [{ cron: '0 0 2 * * *' }, 'cron: must have five fields'],
  [{ cron: '0 25 * * *' }, /cron: .*25/],
  [{ cron: '0 0 30 2 *' }, 'cron: must be a cron expression that comes due'],
  ...['0 0 L * *', '0 0 * * 5L', '0 0 * * FRIL', '0 0 * * 1#2', 'H 2 * * *'].map((cron) => [
    { cron },
    'must not use L',
  ]),
  [{ every: 'daily' }, 'every: must be a duration'],
  [{ every: '100ms' }, 'every: must be between 1s'],
  [{ every: '1500ms' }, 'every: must be whole seconds'],
  [{ every: '1h', zone: 'Berlin' }, 'zone: must be a time zone'],
  [{ every: '1h', workingDays: 'tokyo' }, 'workingDays: there is no calendar tokyo'],
  [{ every: '1h', labels: { schedule: 'other' } }, 'labels: must hold at most 30 labels, and none named schedule'],
])('a schedule of %j is refused', (settings, message) => {
  expect(() => specOf(settings)).toThrow(message);
});

describe("Temporal's ticks", () => {
  const settings = {
    connection: { address: inject('temporalAddress') },
    namespace: 'default',
    taskQueue: randomUUID(),
  };
  const connection = new ClientConnection(settings);
  const schedules = new TemporalSchedules(connection, settings);
  afterAll(() => connection.close());

  async function ticksBetween(spec, from, to) {
    await schedules.put(spec, true);
    const times = await matchingTimes(connection.client, `${settings.taskQueue}.${spec.name}`, from, to);
    await schedules.remove(spec.name);
    return times;
  }

  test('that count are exactly the next times, across both changes of the clock', async () => {
    const zones = ['Europe/Berlin', 'America/New_York', 'America/Santiago', 'Australia/Sydney', 'Asia/Beirut'];
    const crons = fc
      .tuple(
        fc.constantFrom('0', '30', '15,45', '*/20'),
        fc.constantFrom('0', '1', '2', '23', '1-3', '*/2', '*'),
        fc.constantFrom('* * *', '* * *', '* * 7', '1-15 * sat,sun', '* mar-nov *'),
      )
      .map((fields) => fields.join(' '));
    const property = fc.asyncProperty(crons, fc.constantFrom(...zones), fc.nat(1), async (cron, zone, which) => {
      const spec = { ...specOf({ cron, zone }), name: randomUUID() };
      const change = clockChanges(zone)[which];
      const [from, to] = [change - 2 * 86_400_000, change + 2 * 86_400_000];
      const counted = (await ticksBetween(spec, from, to)).filter((at) => !whyNotDue(spec, at));
      expect(counted).toEqual(nextTimes(spec, from, counted.length + 1).filter((at) => at <= to));
    });
    const examples = [0, 1].flatMap((which) => [
      ['30 2 * * *', 'Europe/Berlin', which],
      ['0 0,23 * * *', 'America/Santiago', which],
    ]);
    await fc.assert(property, { seed: 20, numRuns: 12, examples, endOnFailure: true });
  });
});
