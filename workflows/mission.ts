import {
  ApplicationFailure,
  condition,
  continueAsNew,
  defineSignal,
  patched,
  proxyActivities,
  setHandler,
  startChild,
  workflowInfo,
} from '@temporalio/workflow';
import type { Activities } from '../activities/index.ts';
import {
  BACKSTOP_TIMEOUTS,
  LONGEST_RETRY_MS,
  MISSION_FAILED,
  type NewChild,
  type Reply,
  traceDetails,
  WAKE_SIGNAL,
  type WakeSignal,
  WORKFLOW_TYPE,
  type WorkflowInput,
} from '../domain/workflow.ts';
import { Presenter } from './display.ts';

// The SDK takes a stack trace for every promise, which would be a fifth of this thread's work.
// Temporal UI's call stack is therefore empty: the loop has only one place to wait.
Error.stackTraceLimit = 0;

const wake = defineSignal<[WakeSignal]>(WAKE_SIGNAL);

/** The key in `inFlight` of the one `advance` or `drive` that may be running. All other keys are step ids. */
const ADVANCING = '';

const ADVANCE = {
  stepwise: ['advance', 'Read the ledger, and plan the next steps'],
  blackbox: ['drive', 'Run the agent up to its next wait'],
} as const;

/** Keeps the loop from spinning if a timer fires early by a worker's clock. */
const MIN_TIMER_MS = 50;

/** Schedules what the ledger says is pending. It keeps no state that the next `advance` could not return again. */
export async function mission(input: WorkflowInput): Promise<void> {
  const { missionId, execution, historyLimit } = input;
  const presenter = new Presenter(input);
  const inFlight = new Set<string>();
  let newest: Reply = { head: input.head, steps: [] };
  let launched = input.launched ?? 0;
  let mustRead = true;
  let changed = false;
  let broken: unknown;

  setHandler(wake, () => {
    mustRead = changed = true;
  });

  function launch(id: string, activity: Promise<Reply>, shown: string | undefined) {
    inFlight.add(id);
    activity.then(
      (reply) => {
        inFlight.delete(id);
        changed = true;
        if (reply.head < newest.head && !reply.rewound) return;
        newest = reply;
        presenter.show(shown, reply);
      },
      (error) => {
        broken = error;
        changed = true;
      },
    );
  }

  for (;;) {
    if (broken) throw broken;
    changed = false;
    const children = newest.children?.filter(({ position }) => position > launched) ?? [];
    if (children.length > 0) {
      await Promise.all(children.map((child) => startMission(input, child)));
      launched = Math.max(...children.map(({ position }) => position));
      continue;
    }
    if (newest.ended) break;

    const { head, steps, wakeAt, wakeFor, draining } = newest;
    const { historyLength, continueAsNewSuggested } = workflowInfo();
    const full = continueAsNewSuggested || historyLength >= historyLimit;
    const alone = inFlight.size === 0;
    if (full && alone) {
      presenter.retire();
      return continueAsNew<typeof mission>({ ...input, head, launched });
    }
    const known = { missionId, head, launched, shown: presenter.shown };

    if ((mustRead || (draining && alone)) && !inFlight.has(ADVANCING)) {
      mustRead = false;
      const [activity, what] = ADVANCE[execution];
      launch(
        ADVANCING,
        activities(input, activity, presenter.summary(what))[activity]({
          ...known,
          alone: alone && steps.length === 0,
        }),
        known.shown,
      );
    }
    for (const { id, activity, spanId } of full ? [] : steps) {
      if (!inFlight.has(id))
        launch(id, activities(input, activity, presenter.summary(id, spanId))[activity](known, id), known.shown);
    }

    if (wakeAt === undefined || inFlight.has(ADVANCING)) await condition(() => changed);
    else {
      const timer = { summary: wakeFor ?? 'Read the ledger again' };
      if (!(await condition(() => changed, Math.max(wakeAt - Date.now(), MIN_TIMER_MS), timer))) mustRead = true;
    }
  }

  if (newest.ended === 'failed') throw ApplicationFailure.nonRetryable(MISSION_FAILED);
}

/**
 * A child outlives this run, and reports through the ledger. It may have been started already, by an earlier run or by
 * the sweep. Any other error fails this run, where Temporal UI shows it, and the run that replaces it tries again.
 */
async function startMission(parent: WorkflowInput, { missionId, execution, agent }: NewChild) {
  await startChild<typeof mission>(WORKFLOW_TYPE, {
    args: [{ ...parent, missionId, execution, head: 0, launched: 0 }],
    workflowId: missionId,
    staticSummary: agent,
    staticDetails: traceDetails(parent, missionId),
    workflowTaskTimeout: '5 s',
    workflowIdReusePolicy: 'REJECT_DUPLICATE',
    parentClosePolicy: 'ABANDON',
    cancellationType: 'ABANDON',
  }).catch((error) => {
    if (error.name === 'WorkflowExecutionAlreadyStartedError' || !patched('child-start-fails-run')) return;
    throw ApplicationFailure.nonRetryable(`The workflow of child ${missionId} could not be started: ${error.message}`);
  });
}

/**
 * Temporal retries without limit, since the ledger counts attempts. `advance` ends before it needs a heartbeat, so it keeps
 * the short timeout. A replay does not compare timeouts, so they need no patch.
 */
function activities({ heartbeatTimeoutMs }: WorkflowInput, name: keyof Activities, summary: string) {
  return proxyActivities<Activities>({
    summary,
    startToCloseTimeout: '30 days',
    heartbeatTimeout: heartbeatTimeoutMs * (name === 'advance' ? 1 : BACKSTOP_TIMEOUTS),
    retry: { initialInterval: '100 ms', backoffCoefficient: 2, maximumInterval: LONGEST_RETRY_MS },
  });
}
