import { proxyActivities, workflowInfo } from '@temporalio/workflow';

const { step } = proxyActivities({ startToCloseTimeout: '1 hour' });

export async function mission({ steps, ...each }) {
  let chars = 0;
  for (let place = 0; place < steps; place++) chars += await step(workflowInfo().workflowId, place, each);
  return chars;
}
