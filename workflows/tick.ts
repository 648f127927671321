import { ApplicationFailure, proxyActivities, workflowInfo } from '@temporalio/workflow';
import type { Activities } from '../activities/index.ts';
import { LONGEST_RETRY_MS, type TickInput, type TickReply } from '../domain/workflow.ts';

const { receiveTick } = proxyActivities<Activities>({
  startToCloseTimeout: '10 s',
  retry: { initialInterval: '100 ms', maximumInterval: LONGEST_RETRY_MS },
});

/** What a Temporal Schedule starts. It hands its nominal time to Godwit, and does not wait for the mission. */
export async function tick({ schedule }: TickInput): Promise<TickReply> {
  const { typedSearchAttributes, startTime } = workflowInfo();
  const nominal = typedSearchAttributes.get({ name: 'TemporalScheduledStartTime', type: 'DATETIME' }) ?? startTime;
  const reply = await receiveTick(schedule, nominal.getTime());
  if (reply.outcome === 'failed' || reply.outcome === 'missed')
    throw ApplicationFailure.nonRetryable(
      `The tick is ${reply.outcome}. For the cause: godwit schedules get ${schedule}`,
    );
  return reply;
}
