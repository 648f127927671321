import { z } from 'zod';
import { Duration, toMs } from '../base/duration.ts';
import { Name, Slug } from '../base/text.ts';
import { RunsAs } from '../identity/identity.ts';
import { Labels } from '../mission/label.ts';
import { Submission } from '../mission/mission.ts';
import { type Calendar, DEFAULT_CALENDAR, Zone } from '../waits/calendar.ts';
import { Overlap } from './schedule.ts';
import { cronProblem, type Timing } from './times.ts';

/** The labels that each of a schedule's missions gets: the schedule's name, and the tick's nominal time. */
export const OWN_LABELS = ['schedule', 'tick'] as const;

const Cron = z.string().superRefine((cron, context) => {
  const problem = cronProblem(cron);
  if (problem) context.addIssue(problem);
});

const between = (least: string, most: string) =>
  Duration.pipe(
    z.string().refine((text) => toMs(text) >= toMs(least) && toMs(text) <= toMs(most), {
      message: `must be between ${least} and ${most}`,
      abort: true,
    }),
  );

const ScheduleSettings = z
  .strictObject({
    ...Submission.pick({ agent: true, input: true, version: true, budget: true, constraints: true }).shape,
    labels: Labels.refine(
      (labels) => Object.keys(labels).length <= 30 && !OWN_LABELS.some((name) => name in labels),
      `must hold at most 30 labels, and none named ${OWN_LABELS.join(' or ')}`,
    ).optional(),
    cron: Cron.optional(),
    every: between('1s', '366d')
      .refine((every) => toMs(every) % 1000 === 0, {
        message: 'must be whole seconds',
        when: ({ issues }) => !issues[0],
      })
      .optional(),
    zone: Zone.optional(),
    /** `true` is the calendar `default`, or else Monday to Friday. */
    workingDays: z.union([z.boolean(), Name], 'must be true, or the name of a calendar').default(false),
    overlap: Overlap.default('skip'),
    /** A tick that is later than this is missed. Shorter loses runs to an outage; longer starts them at odd hours. */
    catchUp: between('1s', '28d').default('1h'),
    as: RunsAs,
  })
  .refine(({ cron, every }) => (cron === undefined) !== (every === undefined), 'needs either cron or every');
type ScheduleSettings = z.infer<typeof ScheduleSettings>;

export const Schedules = z.record(Slug, ScheduleSettings);

/** A schedule as workers publish it: with its defaults, and its calendar in place of a name. */
export interface ScheduleSpec extends Timing {
  name: string;
  overlap: Overlap;
  catchUp: string;
  as: { tenant: string; subject: string; roles: string[] };
  submission: Submission;
}

export function specsOf(schedules: Record<string, ScheduleSettings>, calendars: Record<string, Calendar>) {
  return Object.entries(schedules).map(([name, settings]): ScheduleSpec => {
    const { cron, every, zone, workingDays, overlap, catchUp, as, ...submission } = settings;
    const { tenant, subject = `schedule:${name}`, roles } = as;
    const named = workingDays === true ? 'default' : workingDays;
    const calendar = named === false ? undefined : (calendars[named] ?? DEFAULT_CALENDAR);
    const timing = { cron, every, zone: zone ?? calendar?.zone ?? 'UTC', calendar };
    return { name, ...timing, overlap, catchUp, as: { tenant, subject, roles }, submission };
  });
}
