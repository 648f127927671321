import { DateTime, IANAZone } from 'luxon';
import { z } from 'zod';
import { Duration, toMs } from '../base/duration.ts';

const WEEKDAYS = ['mon', 'tue', 'wed', 'thu', 'fri', 'sat', 'sun'] as const;
const WORKING_DAYS = /^(\d{1,4}) working days?$/;
const LONGEST_MS = toMs('3650d');

const WITH_OFFSET = z.iso.datetime({ offset: true });
const LOCAL_TIME = z.iso.datetime({ local: true });

const Weekday = z
  .string()
  .transform((day) => day.slice(0, 3).toLowerCase())
  .pipe(z.enum(WEEKDAYS));

export const Zone = z.string().refine(IANAZone.isValidZone, 'must be a time zone such as Europe/Berlin');

export const Calendar = z.strictObject({
  zone: Zone.default('UTC'),
  workingDays: z.array(Weekday).min(1).default(WEEKDAYS.slice(0, 5)),
  holidays: z.array(z.iso.date('must be a date such as 2030-12-25')).default([]),
});
export type Calendar = z.infer<typeof Calendar>;

export const DEFAULT_CALENDAR = Calendar.parse({});

const isSpan = (text: string) =>
  WORKING_DAYS.test(text) || (Duration.safeParse(text).success && toMs(text) <= LONGEST_MS);

/** A duration, or a number of working days. */
export const TimeSpan = z
  .string()
  .refine(isSpan, 'must be a duration such as 30s, 4h, 3d or "2 working days", up to ten years');

/** A `TimeSpan` from now, or a timestamp. */
export const Deadline = z
  .string()
  .refine(
    (text) => isSpan(text) || timeOf(text) !== undefined,
    'must be a duration such as 4h, 3d or "2 working days", or a time with its zone such as 2030-01-31T17:00:00Z or 2030-01-31T17:00:00[Europe/Berlin]',
  );

/** When a `Deadline` falls, in milliseconds since the epoch. */
export function timeAfter(fromMs: number, deadline: string, calendar: Calendar): number {
  const [, days] = WORKING_DAYS.exec(deadline) ?? [];
  if (days) return addWorkingDays(fromMs, Number(days), calendar);
  return Duration.safeParse(deadline).success ? fromMs + toMs(deadline) : (timeOf(deadline) ?? Number.NaN);
}

/**
 * Reads a time with an offset, a named zone as in RFC 9557, or both if they agree. A local time that a clock change
 * repeats is the first of the two, and one that it skips moves on by the length of the gap.
 */
function timeOf(text: string): number | undefined {
  const [, time = text, zone] = /^(.*)\[([^\]]+)\]$/.exec(text) ?? [];
  const hasOffset = WITH_OFFSET.safeParse(time).success;
  if (!zone) return hasOffset ? Date.parse(time) : undefined;
  if (!IANAZone.isValidZone(zone) || !(hasOffset || LOCAL_TIME.safeParse(time).success)) return undefined;
  const there = DateTime.fromISO(time, { zone });
  if (!hasOffset) return firstInstant(there);
  const agrees = time.endsWith('Z') || DateTime.fromISO(time, { setZone: true }).offset === there.offset;
  return agrees ? there.toMillis() : undefined;
}

/** The first time at which the clock shows this, in milliseconds since the epoch. */
export function firstInstant(time: DateTime): number {
  return Math.min(...time.getPossibleOffsets().map((each) => each.toMillis()));
}

export function isWorkingDay(date: DateTime, { workingDays, holidays }: Calendar): boolean {
  const isWorkingWeekday = workingDays.some((day) => WEEKDAYS.indexOf(day) + 1 === date.weekday);
  return isWorkingWeekday && !holidays.includes(date.toISODate() ?? '');
}

/** The same local time, `days` working days later. From a day off, counts from the start of the next working day. */
function addWorkingDays(fromMs: number, days: number, calendar: Calendar): number {
  const { zone } = calendar;
  const from = DateTime.fromMillis(fromMs, { zone });

  // Dates are stepped in UTC, where every day has a midnight and 24 hours.
  let date = DateTime.utc(from.year, from.month, from.day);
  const startsOnWorkingDay = isWorkingDay(date, calendar);
  for (let left = startsOnWorkingDay ? days : days + 1; left > 0; ) {
    date = date.plus({ days: 1 });
    if (isWorkingDay(date, calendar)) left--;
  }
  const { hour, minute, second, millisecond } = from;
  const clock = startsOnWorkingDay ? { hour, minute, second, millisecond } : {};
  const due = DateTime.fromObject({ year: date.year, month: date.month, day: date.day, ...clock }, { zone });
  return Math.max(due.toMillis(), fromMs);
}
