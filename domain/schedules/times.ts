/** When a schedule is due. A "wall time" is a reading of the zone's clock, held as that date and time in UTC. */
import { CronExpressionParser } from 'cron-parser';
import { DateTime, IANAZone } from 'luxon';
import { toMs } from '../base/duration.ts';
import { messageOf } from '../base/failure.ts';
import { type Calendar, firstInstant, isWorkingDay } from '../waits/calendar.ts';

/** It has either `cron` or `every`. With a `calendar`, only working days count. */
export interface Timing {
  cron?: string;
  every?: string;
  zone: string;
  calendar?: Calendar;
}

const [MINUTE, DAY, WEEK] = [toMs('1m'), toMs('1d'), toMs('7d')];
/** More than any zone moves its clock by. */
const NEAR_MS = toMs('150m');
/** A search for the next time gives up after this many days off. */
const MAX_DAYS_OFF = 100;

/** Why Temporal could not follow this cron expression, if so. */
export function cronProblem(cron: string): string | undefined {
  const fields = cron.trim().split(/\s+/);
  if (!cron.startsWith('@') && fields.length !== 5) return 'must have five fields, such as "0 2 * * *"';
  if (cron === '@secondly') return 'must not be more often than each minute: use every';
  if (/#|(?<![a-z])[lh](?![a-z])|[a-z]{3}l\b/i.test(cron.replace(/^@.*/, ''))) return 'must not use L, H or #';
  try {
    CronExpressionParser.parse(cron, { tz: 'UTC' }).next();
  } catch (error) {
    return `must be a cron expression that comes due (${messageOf(error)})`;
  }
}

export function cronFields(cron: string) {
  return CronExpressionParser.parse(cron).fields;
}

/** The next `count` times at which a mission is due. Fewer if no working day ever fits. */
export function nextTimes(timing: Timing, afterMs: number, count: number): number[] {
  const times: number[] = [];
  for (let at = afterMs, daysOff = 0; times.length < count && daysOff < MAX_DAYS_OFF; ) {
    at = nextTime(timing, at);
    if (!isDayOff(timing, at)) times.push(at);
    else [at, daysOff] = [local(timing, at).endOf('day').toMillis(), daysOff + 1];
  }
  return times;
}

/** Temporal knows no holidays, and near a change of the clock it ticks too often. This says why a tick does not count. */
export function whyNotDue(timing: Timing, atMs: number): string | undefined {
  if (isDayOff(timing, atMs)) return 'not a working day';
  const isNearChange = clockChanges(timing, atMs - NEAR_MS, atMs + NEAR_MS).length > 0;
  return isNearChange && nextTime(timing, atMs - 1) !== atMs ? 'not due, after the change of the clock' : undefined;
}

/** The minutes at which a cron schedule's zone changes its offset. */
export function clockChanges({ cron, zone: name }: Timing, fromMs: number, untilMs: number): number[] {
  const zone = IANAZone.create(name);
  function between(from: number, until: number): number[] {
    if (until - from <= WEEK && zone.offset(from) === zone.offset(until)) return [];
    if (until - from <= MINUTE) return [until];
    const middle = toMinute((from + until) / 2);
    return [...between(from, middle), ...between(middle, until)];
  }
  return cron ? between(toMinute(fromMs), toMinute(untilMs)) : [];
}

/** The times near a change of the clock, days off included. There, Temporal leaves out some that are skipped or repeated. */
export function timesNear(timing: Timing, changeMs: number): number[] {
  const times: number[] = [];
  for (let at = nextTime(timing, changeMs - NEAR_MS); at < changeMs + NEAR_MS; at = nextTime(timing, at))
    times.push(at);
  return times;
}

function toMinute(ms: number): number {
  return Math.floor(ms / MINUTE) * MINUTE;
}

/** A local time that the clock repeats is the first of the two, and one that it skips moves on by the gap. */
function nextTime(timing: Timing, afterMs: number): number {
  const { cron, every = '', zone } = timing;
  if (!cron) return (Math.floor(afterMs / toMs(every)) + 1) * toMs(every);
  if (runsEveryHour(cron)) return CronExpressionParser.parse(cron, { tz: zone, currentDate: afterMs }).next().getTime();
  // Just after the clock has gone forward, a wall time that it skipped may still be ahead.
  const offset = Math.min(local(timing, afterMs).offset, local(timing, afterMs - DAY).offset);
  const wallTimes = CronExpressionParser.parse(cron, { tz: 'UTC', currentDate: afterMs + offset * MINUTE });
  for (;;) {
    const wall = DateTime.fromMillis(wallTimes.next().getTime(), { zone: 'UTC' });
    const at = firstInstant(wall.setZone(zone, { keepLocalTime: true }));
    if (at > afterMs) return at;
  }
}

/** As in cron itself, a job that runs in every hour follows elapsed time, so a change of the clock leaves no hole in it. */
function runsEveryHour(cron: string): boolean {
  return cronFields(cron).hour.values.length === 24;
}

function isDayOff(timing: Timing, atMs: number): boolean {
  return timing.calendar !== undefined && !isWorkingDay(local(timing, atMs), timing.calendar);
}

function local({ zone }: Timing, atMs: number): DateTime {
  return DateTime.fromMillis(atMs, { zone });
}
