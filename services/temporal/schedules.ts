import {
  type CalendarSpec,
  DAYS_OF_WEEK,
  MONTHS,
  ScheduleAlreadyRunning,
  ScheduleNotFoundError,
  type ScheduleSpec as TemporalSpec,
} from '@temporalio/client';
import { clock } from '../../domain/base/clock.ts';
import { toMs } from '../../domain/base/duration.ts';
import { fingerprint } from '../../domain/base/json.ts';
import type { ScheduleSpec } from '../../domain/schedules/settings.ts';
import { clockChanges, cronFields, type Timing, timesNear } from '../../domain/schedules/times.ts';
import { TICK_WORKFLOW_TYPE, type TickInput } from '../../domain/workflow.ts';
import type { ClientConnection } from './connection.ts';
import { scheduleId, type TemporalSettings } from './settings.ts';

/** The note of a state that Godwit set. Any other is from someone who paused or resumed the schedule in Temporal. */
const OUR_NOTE = "From Godwit's configuration";
/** After its own outage, Temporal also sends ticks that are this much too late, so that they are recorded as missed. */
const REPORTED_MS = toMs('1d');
/** The times near a change of the clock are listed one by one, this far ahead. */
const AHEAD_MS = toMs('740d');
const TIMEOUT_MS = 10_000;

/** The Temporal Schedules behind Godwit's. They only tick: overlap, days off and lateness are decided in PostgreSQL. */
export class TemporalSchedules {
  readonly #connection: ClientConnection;
  readonly #settings: TemporalSettings;

  constructor(connection: ClientConnection, settings: TemporalSettings) {
    [this.#connection, this.#settings] = [connection, settings];
  }

  /** Creates or updates it. If someone has paused or resumed it in Temporal, changes nothing and returns that state. */
  async put(spec: ScheduleSpec, paused: boolean): Promise<{ paused: boolean; note?: string } | undefined> {
    const id = scheduleId(this.#settings, spec.name);
    const { cron, every, zone, catchUp } = spec;
    const changes = clockChanges(spec, clock.now() - toMs('1d'), clock.now() + AHEAD_MS);
    const revision = fingerprint([cron, every, zone, catchUp, changes]);
    const input: TickInput = { schedule: spec.name, revision };
    const options = () => ({
      spec: temporalSpec(spec, changes),
      action: {
        type: 'startWorkflow' as const,
        workflowType: TICK_WORKFLOW_TYPE,
        workflowId: id,
        taskQueue: this.#settings.taskQueue,
        workflowTaskTimeout: 5000,
        args: [input],
      },
      policies: { overlap: 'ALLOW_ALL' as const, catchupWindow: toMs(catchUp) + REPORTED_MS },
      state: { paused, note: OUR_NOTE },
    });

    const found = await this.#call(ScheduleNotFoundError, (client) => client.getHandle(id).describe());
    if (!found)
      return void (await this.#call(ScheduleAlreadyRunning, (c) => c.create({ scheduleId: id, ...options() })));
    const { state, action } = found;
    if (state.paused !== paused && state.note !== OUR_NOTE) return state;
    const isCurrent = (action.args?.[0] as TickInput | undefined)?.revision === revision;
    if (!isCurrent || state.paused !== paused || state.note !== OUR_NOTE)
      await this.#call(ScheduleNotFoundError, (client) => client.getHandle(id).update(options));
  }

  async remove(name: string): Promise<void> {
    await this.#call(ScheduleNotFoundError, (client) => client.getHandle(scheduleId(this.#settings, name)).delete());
  }

  #call<Result>(
    expected: new (...args: never[]) => Error,
    call: (client: ClientConnection['client']['schedule']) => Promise<Result>,
  ) {
    return this.#connection.unless(expected, TIMEOUT_MS, () => call(this.#connection.client.schedule));
  }
}

function temporalSpec(timing: Timing, changes: number[]): TemporalSpec {
  const { cron, every = '', zone: timezone } = timing;
  if (!cron) return { intervals: [{ every: toMs(every) }] };
  const { minute, hour, dayOfMonth, month, dayOfWeek } = cronFields(cron);
  const months = MONTHS.filter((_, index) => month.values.some((number) => number === index + 1));
  const times: CalendarSpec = { minute: [...minute.values], hour: [...hour.values], month: months };
  const dates: CalendarSpec = { dayOfMonth: dayOfMonth.values.map(Number) };
  const weekdays: CalendarSpec = {
    dayOfWeek: DAYS_OF_WEEK.filter((_, index) => dayOfWeek.values.some((day) => Number(day) % 7 === index)),
  };
  // Where both fields name days, cron takes either. One of Temporal's calendars would demand both.
  const days = dayOfMonth.isWildcard || dayOfWeek.isWildcard ? [{ ...dates, ...weekdays }] : [dates, weekdays];
  const exact = changes.flatMap((change) => timesNear(timing, change));
  return {
    calendars: days.map((day) => ({ ...times, ...day })),
    // Intervals count from 1970, so each of these names one instant. A calendar cannot, since it is read in the zone.
    intervals: exact.map((atMs) => ({ every: atMs })),
    timezone,
  };
}
