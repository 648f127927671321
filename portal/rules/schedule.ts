import cronstrue from 'cronstrue';
import type { Schedule } from '../../domain/schedules/schedule.ts';

/** When a schedule runs, in words. */
export function whenOf({ cron, every, zone, workingDays }: Schedule): string {
  const options = { use24HourTimeFormat: true, verbose: true, throwExceptionOnParseError: false };
  const when = cron ? `${cronstrue.toString(cron, options)} (${zone})` : `Every ${every}`;
  return workingDays ? `${when}, on working days only` : when;
}
