import {
  ApplicationFailure,
  condition,
  continueAsNew,
  defineSignal,
  proxyActivities,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import type { Activities } from '../activities/index.ts';
import { type Reply, WAKE_SIGNAL, type WakeSignal, type WorkflowInput } from '../domain/workflow.ts';

const wake = defineSignal<[WakeSignal]>(WAKE_SIGNAL);

/** Stands among the step ids for the one `advance` or `drive` that may be in flight. */
const ADVANCING = '';

/** Keeps a timer that fires early by a worker's clock from spinning. */
const MIN_TIMER_MS = 50;

/** Schedules what the ledger says is pending. It holds nothing that the next `advance` could not tell it again. */
export async function mission(input: WorkflowInput): Promise<void> {
  const { missionId, execution, historyLimit } = input;
  const inFlight = new Set<string>();
  let newest: Reply = { head: input.head, steps: [] };
  let mustRead = true;
  let changed = false;
  let broken: unknown;

  setHandler(wake, () => {
    mustRead = changed = true;
  });

  function launch(id: string, activity: Promise<Reply>) {
    inFlight.add(id);
    activity
      .then((reply) => {
        if (reply.head >= newest.head || reply.rewound) newest = reply;
      })
      .catch((error) => {
        broken = error;
      })
      .finally(() => {
        inFlight.delete(id);
        changed = true;
      });
  }

  while (!newest.ended) {
    if (broken) throw broken;
    changed = false;
    const { head, steps, wakeAt, draining } = newest;
    const { historyLength, continueAsNewSuggested } = workflowInfo();
    const full = continueAsNewSuggested || historyLength >= historyLimit;
    const alone = inFlight.size === 0;
    if (full && alone) return continueAsNew<typeof mission>({ ...input, head });

    if ((mustRead || (draining && alone)) && !inFlight.has(ADVANCING)) {
      mustRead = false;
      launch(ADVANCING, activities(input)[execution === 'blackbox' ? 'drive' : 'advance']({ missionId, head, alone }));
    }
    for (const step of full ? [] : steps) {
      if (!inFlight.has(step.id))
        launch(step.id, activities(input, step.id)[step.activity]({ missionId, head }, step.id));
    }

    if (wakeAt === undefined || inFlight.has(ADVANCING)) await condition(() => changed);
    else if (!(await condition(() => changed, Math.max(wakeAt - Date.now(), MIN_TIMER_MS)))) mustRead = true;
  }

  if (newest.ended === 'failed') throw ApplicationFailure.nonRetryable('The mission failed. Its ledger has the cause.');
}

/** Temporal retries without limit: the ledger counts attempts, and heartbeats rather than timeouts find a dead worker. */
function activities({ heartbeatTimeoutMs }: WorkflowInput, summary?: string) {
  return proxyActivities<Activities>({
    summary,
    startToCloseTimeout: '30 days',
    heartbeatTimeout: heartbeatTimeoutMs,
    retry: { initialInterval: '100 ms', backoffCoefficient: 2, maximumInterval: '5 s' },
  });
}
