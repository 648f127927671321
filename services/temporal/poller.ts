import { type LogLevel, type LogMetadata, NativeConnection, Runtime, TransportError, Worker } from '@temporalio/worker';
import type { Log } from '../log.ts';
import { inPackage } from '../package.ts';
import type { TemporalSettings } from './settings.ts';

const BUNDLE = inPackage('dist/workflows/bundle.js');

/**
 * The SDK ends a workflow task after 5 s by the clock, and Node aborts when that interrupts a promise. So a worker that
 * was frozen in such a task would crash as it thawed. The workflow runs no user's code, and needs no such limit.
 */
const NO_TASK_LIMIT = { isolateExecutionTimeout: '24 days' };

let installed = false;

interface Limits {
  concurrency: number;
  drainMs: number;
  identity?: string;
}

/**
 * Temporal's worker, which polls the task queue, on a connection of its own. `disconnect` is for after it has shut down.
 * A connection whose worker failed to start is closed, since it may be dead and takes no second worker for the queue.
 */
export async function openPoller(settings: TemporalSettings, activities: object, limits: Limits, log: Log) {
  const connection = await connectNatively(settings, log);
  const disconnect = () => connection.close().catch((err) => log.debug({ err }, 'Temporal was still in use'));
  try {
    return { poller: await createPoller(connection, settings, activities, limits), disconnect };
  } catch (error) {
    await disconnect();
    throw error;
  }
}

/** Whether `openPoller` failed for want of an answer from Temporal, and not for its own settings. */
export function isTransportError(error: unknown): boolean {
  return error instanceof TransportError;
}

export async function connectNatively(settings: TemporalSettings, log: Log): Promise<NativeConnection> {
  if (!installed) installRuntime(log);
  installed = true;
  const connection = await NativeConnection.connect(settings.connection);
  // The SDK runs each activity inside this, to cancel its calls on the connection, and ours make none. It would enable
  // an AsyncLocalStorage that `close` leaves enabled, and Node.js 20 visits every such storage for each new promise.
  connection.withAbortSignal = (_signal, work) => work();
  return connection;
}

export function createPoller(
  connection: NativeConnection,
  { namespace, taskQueue, workflow }: TemporalSettings,
  activities: object,
  { concurrency, drainMs, identity }: Limits,
): Promise<Worker> {
  return Worker.create({
    connection,
    namespace,
    taskQueue,
    ...(identity && { identity }),
    activities,
    workflowBundle: { codePath: BUNDLE },
    maxConcurrentActivityTaskExecutions: concurrency,
    // Waiting missions fill this cache, so it sets a worker's memory. A miss costs only the replay of a short history.
    maxCachedWorkflows: 500,
    // Each open poll of a frozen worker holds one task until that times out, so activities get few. They mostly arrive
    // eagerly, with no poll. A workflow task that finds no poll costs the server more, so those get ten.
    maxConcurrentActivityTaskPolls: 2,
    maxConcurrentWorkflowTaskPolls: 10,
    // These two set how soon another worker takes over. With the default throttle, a brief stall times a step out.
    stickyQueueScheduleToStartTimeout: '2 s',
    maxHeartbeatThrottleInterval: Math.min(1000, workflow.heartbeatTimeoutMs / 5),
    shutdownGraceTime: drainMs,
    ...NO_TASK_LIMIT,
  });
}

/** Logs the SDK's warnings at debug level: it warns of every retry and failed workflow, which the ledger records. */
function installRuntime(log: Log): void {
  const write = (level: LogLevel, message: string, meta: LogMetadata = {}) => {
    const { taskToken: _token, error, ...rest } = meta;
    log[level === 'ERROR' ? 'error' : 'debug']({ ...rest, err: error }, message);
  };
  const at = (level: LogLevel) => (message: string, meta?: LogMetadata) => write(level, message, meta);
  Runtime.install({
    logger: { log: write, trace() {}, debug() {}, info: at('INFO'), warn: at('WARN'), error: at('ERROR') },
    telemetryOptions: { logging: { filter: { core: 'WARN', other: 'ERROR' }, forward: {} } },
    shutdownSignals: [],
  });
}
