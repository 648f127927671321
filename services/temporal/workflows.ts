import {
  ActivityNotFoundError,
  ApplicationFailure,
  type Client,
  defaultPayloadConverter,
  isGrpcServiceError,
  WorkflowExecutionAlreadyStartedError,
  WorkflowFailedError,
  type WorkflowIdReusePolicy,
  WorkflowNotFoundError,
} from '@temporalio/client';
import pLimit from 'p-limit';
import { clock } from '../../domain/base/clock.ts';
import { fingerprint } from '../../domain/base/json.ts';
import {
  type HeartbeatDetails,
  MISSION_FAILED,
  traceDetails,
  WAKE_SIGNAL,
  type WakeSignal,
  WORKFLOW_TYPE,
  type WorkflowInput,
} from '../../domain/workflow.ts';
import type { OpenMission } from '../store/deployment/liveness.ts';
import { addAttributes, hasAttributes } from './attributes.ts';
import { CALL_TIMEOUT_MS, ClientConnection } from './connection.ts';
import { TemporalSchedules } from './schedules.ts';
import type { TemporalSettings } from './settings.ts';

const RUNS_AT_ONCE = 500;
const DELETES_AT_ONCE = 8;
/** gRPC's statuses. */
const [NOT_FOUND, PERMISSION_DENIED, UNAUTHENTICATED] = [5, 7, 16];
const SETUP_TIMEOUT_MS = 30_000;
const WORKFLOW_TASKS = 1;
const ACTIVITY_STARTED = 2;
/** An idle worker renews its poll once a minute, and Temporal goes on listing a dead one for five. */
const POLL_GAP_MS = 75_000;

const WORKER_LOST = 'worker_lost';

interface StartedActivity {
  runId: string;
  activityId: string;
  /** Its identity. */
  worker: string;
  heardAt: number | undefined;
}

/** The missions' workflows. It connects on first use, so missions are accepted while Temporal is down. */
export class Workflows {
  readonly schedules: TemporalSchedules;
  readonly #settings: TemporalSettings;
  readonly #connection: ClientConnection;

  constructor(settings: TemporalSettings) {
    this.#settings = settings;
    this.#connection = new ClientConnection(settings);
    this.schedules = new TemporalSchedules(this.#connection, settings);
  }

  get #client(): Client {
    return this.#connection.client;
  }

  /** Does nothing if the workflow is running, or if `reuse` forbids another run. */
  async start({ id, tenant, agent, execution, head }: OpenMission, reuse: WorkflowIdReusePolicy): Promise<void> {
    const input: WorkflowInput = { missionId: id, execution, head, ...this.#settings.workflow };
    await this.#call(WorkflowExecutionAlreadyStartedError, () =>
      this.#client.workflow.start(WORKFLOW_TYPE, {
        args: [input],
        workflowId: id,
        taskQueue: this.#settings.taskQueue,
        // Its activities, children and later runs inherit this. A fairness key has at most 64 bytes.
        priority: { fairnessKey: Buffer.byteLength(tenant) > 64 ? fingerprint(tenant) : tenant },
        staticSummary: agent,
        staticDetails: traceDetails(input, id),
        workflowTaskTimeout: '5 s',
        workflowIdConflictPolicy: 'USE_EXISTING',
        workflowIdReusePolicy: reuse,
      }),
    );
  }

  /** False if the workflow is closed or missing. */
  async wake(missionId: string, signal: WakeSignal): Promise<boolean> {
    const handle = this.#client.workflow.getHandle(missionId);
    const woken = await this.#call(WorkflowNotFoundError, () => handle.signal(WAKE_SIGNAL, signal).then(() => true));
    return woken ?? false;
  }

  /** Describes the latest run, if there is one. `idle` says that it has no activity or task pending. */
  async describe(missionId: string) {
    const handle = this.#client.workflow.getHandle(missionId);
    const run = await this.#call(WorkflowNotFoundError, () => handle.describe());
    return run && { status: run.status.name, idle: !run.raw.pendingActivities?.length && !run.raw.pendingWorkflowTask };
  }

  /** The activities that workers are running for a mission, as far as Temporal knows. */
  async startedActivities(missionId: string): Promise<StartedActivity[]> {
    const run = await this.#call(WorkflowNotFoundError, () => this.#client.workflow.getHandle(missionId).describe());
    return (run?.raw.pendingActivities ?? []).flatMap(({ state, activityId, lastWorkerIdentity, heartbeatDetails }) => {
      if (!run || state !== ACTIVITY_STARTED) return [];
      const [payload] = heartbeatDetails?.payloads ?? [];
      const heardAt = payload && defaultPayloadConverter.fromPayload<HeartbeatDetails>(payload).heardAt;
      return { runId: run.runId, activityId: activityId ?? '', worker: lastWorkerIdentity ?? '', heardAt };
    });
  }

  /** Fails the activity's attempt, which Temporal then retries as after a timeout. Does nothing if it has ended. */
  async giveUpOn(missionId: string, { runId, activityId }: StartedActivity): Promise<void> {
    const failure = Object.assign(ApplicationFailure.create({ type: WORKER_LOST, message: WORKER_LOST }), {
      stack: '',
    });
    await this.#call(ActivityNotFoundError, () =>
      this.#client.activity.fail({ workflowId: missionId, runId, activityId }, failure),
    );
  }

  /** Whether the latest run, which has closed, failed because it saw its mission fail. */
  async failedWithMission(missionId: string): Promise<boolean> {
    const result = () => this.#client.workflow.getHandle(missionId).result();
    const failed = await this.#call(WorkflowNotFoundError, result).catch((error) => {
      if (error instanceof WorkflowFailedError) return error.cause?.message === MISSION_FAILED;
      throw error;
    });
    return failed === true;
  }

  /** Rejects unless Temporal answers, takes our credentials and has the namespace. */
  async ping(): Promise<void> {
    const { namespace } = this.#settings;
    await this.#connection.within(CALL_TIMEOUT_MS, () => this.#client.workflowService.describeNamespace({ namespace }));
  }

  /** Whether a worker has polled the task queue in the last 75 s. */
  async isPolled(): Promise<boolean> {
    const { namespace, taskQueue: name } = this.#settings;
    const { pollers } = await this.#connection.within(CALL_TIMEOUT_MS, () =>
      this.#client.workflowService.describeTaskQueue({ namespace, taskQueue: { name }, taskQueueType: WORKFLOW_TASKS }),
    );
    return pollers.some(({ lastAccessTime }) => Number(lastAccessTime?.seconds) * 1000 > clock.now() - POLL_GAP_MS);
  }

  hasAttributes(): Promise<boolean> {
    return this.#connection.within(CALL_TIMEOUT_MS, () =>
      hasAttributes(this.#connection.current, this.#settings.namespace),
    );
  }

  addAttributes(): Promise<string[]> {
    return this.#connection.within(SETUP_TIMEOUT_MS, () =>
      addAttributes(this.#connection.current, this.#settings.namespace),
    );
  }

  /** Asks Temporal to delete these workflows' runs, open or closed. Returns the workflows that still had a run. */
  async deleteRuns(missionIds: string[]): Promise<string[]> {
    const { workflowService } = this.#client;
    const { namespace } = this.#settings;
    const query = `WorkflowId in (${missionIds.map((id) => JSON.stringify(id)).join(', ')})`;
    // Earlier runs are found only by listing, and the list may not have the latest run yet.
    const listed = await this.#call(WorkflowNotFoundError, () =>
      workflowService.listWorkflowExecutions({ namespace, query, pageSize: RUNS_AT_ONCE }),
    );
    const runs = listed?.executions.flatMap(({ execution }) => execution ?? []) ?? [];
    const unlisted = missionIds.filter((id) => !runs.some(({ workflowId }) => workflowId === id));
    const found = new Set(runs.map(({ workflowId }) => workflowId));
    const limit = pLimit(DELETES_AT_ONCE);
    await Promise.all(
      [...runs, ...unlisted.map((workflowId) => ({ workflowId }))].map(async (workflowExecution) => {
        const remove = () => workflowService.deleteWorkflowExecution({ namespace, workflowExecution }).catch(asMissing);
        if (await limit(() => this.#call(WorkflowNotFoundError, remove))) found.add(workflowExecution.workflowId);
      }),
    );
    // Any of them may have runs on the next page.
    return listed?.nextPageToken.length ? missionIds : missionIds.filter((id) => found.has(id));
  }

  close(): Promise<void> {
    return this.#connection.close();
  }

  #call<Result>(expected: new (...args: never[]) => Error, call: () => Promise<Result>) {
    return this.#connection.unless(expected, CALL_TIMEOUT_MS, call);
  }
}

export function isRefusal(error: unknown): boolean {
  return isGrpcServiceError(error) && (error.code === PERMISSION_DENIED || error.code === UNAUTHENTICATED);
}

function asMissing(error: unknown): undefined {
  if (!isGrpcServiceError(error) || error.code !== NOT_FOUND) throw error;
}
