import { z } from 'zod';
import { ALERT_AGENT, ALERTER, ScheduleAlert } from '../domain/schedules/alert.ts';
import { defineAgent } from './agent.ts';

/** An alert is a wait, so it reaches operators as any other does: in their inbox, by mail and by webhook. */
export const scheduleAlert = defineAgent({
  name: ALERT_AGENT,
  version: '1',
  description: 'Tells operators that a schedule could not start its mission.',
  specialist: true,
  access: { start: [`user:${ALERTER}`] },
  input: ScheduleAlert,
  async run(ctx, { schedule, at, cause }) {
    const seen = ctx.await({
      kind: 'answer',
      label: `${schedule} did not run`,
      from: 'role:operator',
      reason: `The schedule ${schedule} started no mission for ${at}. ${cause} Mend the cause, and run it by hand if it is still needed. Any answer closes this alert.`,
      schema: z.object({ note: z.string().optional().describe('What was done about it') }),
    });
    return seen.catch(() => ({ note: 'Nobody answered.' }));
  },
});
