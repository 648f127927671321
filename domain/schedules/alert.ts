import { z } from 'zod';

export const ALERT_AGENT = 'schedule-alert';
/** The requester of its missions. */
export const ALERTER = 'godwit';

export const ScheduleAlert = z.object({ schedule: z.string(), at: z.string(), cause: z.string() });
export type ScheduleAlert = z.infer<typeof ScheduleAlert>;
