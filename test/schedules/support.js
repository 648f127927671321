import { IANAZone } from 'luxon';
import { vi } from 'vitest';

const DAY = 86_400_000;

/** Midnight UTC before each of next year's changes of the zone's clock. */
export function clockChanges(name) {
  const zone = IANAZone.create(name);
  const days = Array.from({ length: 365 }, (_, day) => Date.UTC(new Date().getUTCFullYear() + 1, 0, day + 1));
  return days.filter((day) => zone.offset(day) !== zone.offset(day + DAY));
}

export const until = (check) => vi.waitUntil(check, { timeout: 60_000, interval: 100 });

export const handleOf = (stack, name) => stack.temporal.schedule.getHandle(`${stack.env.TEMPORAL_TASK_QUEUE}.${name}`);

/** Temporal's description of the schedule, if it has one. */
export const described = (stack, name) =>
  handleOf(stack, name)
    .describe()
    .catch((error) => (error.name === 'ScheduleNotFoundError' ? undefined : Promise.reject(error)));

/** The times at which Temporal would tick, after `from` and up to `to`. */
export async function matchingTimes({ workflowService }, scheduleId, from, to) {
  const period = { startTime: { seconds: from / 1000 }, endTime: { seconds: to / 1000 } };
  const { startTime } = await workflowService.listScheduleMatchingTimes({
    namespace: 'default',
    scheduleId,
    ...period,
  });
  return startTime.map(({ seconds }) => Number(seconds) * 1000).filter((at) => at > from);
}

/** Has Temporal send the ticks of a period now, and waits until Godwit has dealt with them. Returns their outcomes. */
export async function tickThrough(stack, name, from, to = from) {
  const { scheduleId, info: before } = await until(() => described(stack, name));
  const { length } = await matchingTimes(stack.temporal, scheduleId, from - 1000, to);
  await handleOf(stack, name).backfill({ start: new Date(from - 1000), end: new Date(to), overlap: 'ALLOW_ALL' });
  const { info } = await until(async () => {
    const now = await described(stack, name);
    return now.info.numActionsTaken >= before.numActionsTaken + length && now;
  });
  const ticks = info.recentActions.slice(before.numActionsTaken - info.numActionsTaken);
  const resultOf = ({ action: { workflow } }) =>
    stack.temporal.workflow.getHandle(workflow.workflowId, workflow.firstExecutionRunId).result();
  return Promise.all(ticks.map((tick) => resultOf(tick).catch(({ cause }) => ({ error: cause.message }))));
}

/** The run's Temporal outlives a stack, and would go on ticking. */
export function removeSchedules(stack, schedules) {
  return Promise.allSettled(Object.keys(schedules).map((name) => handleOf(stack, name).delete()));
}
