import { isError, messageOf } from '../../../domain/base/failure.ts';
import { Problem } from '../../../domain/base/problem.ts';
import { clip } from '../../../domain/base/text.ts';
import type { MissionFiles } from '../../../domain/files/file.ts';
import { checkpointOf } from '../../../domain/ledger/entry.ts';
import { outline } from '../../../domain/ledger/outline.ts';
import type { Callback } from '../../../domain/mission/control.ts';
import type { Log } from '../../log.ts';
import { forAll, Loop } from '../../loop.ts';
import { callbackToken, completeCall } from '../../missions/callbacks.ts';
import { type Database, transaction } from '../../store/db/database.ts';
import { collectEntries, readByKey, readCheckpoint, readStarted } from '../../store/ledger/read.ts';
import {
  type LeasedTask,
  leaseRemoteTasks,
  postponeCancel,
  releaseRemoteTask,
  restRemoteTask,
} from '../../store/queues/remote-tasks.ts';
import type { Acting } from '../access.ts';
import type { Redact } from '../credentials.ts';
import { redactError } from '../exchange.ts';
import type { Remote } from './connection.ts';
import { readTask, resultOf } from './results.ts';
import { asRefusal } from './tool.ts';

export interface Watching {
  db: Database;
  log: Log;
  filesOf(tenant: string, missionId: string): MissionFiles;
  /** Wakes the outbox relay. */
  committed(): void;
}

const LOOK_MS = 500;
const BATCH = 20;
/** For a card and a task. The task's files then get as long as a slow download needs. */
const REQUEST_MS = 15_000;
const DOWNLOAD_MS = 300_000;
/** A lease only spares requests: a result that two workers fetch is recorded once. */
const LEASE_MS = 20_000;
/** With pauses that double up to 15 minutes, this is about a day. */
const CANCEL = { attempts: 100, maxPauseMs: 15 * 60_000 };

/** Polls one remote agent's tasks for the missions that await them, and cancels those that nothing awaits any more. */
export function watchTasks(remote: Remote, { db, log, filesOf, committed }: Watching): { stop(): Promise<void> } {
  const requests = new Set<AbortController>();

  /** `extend` gives the work the time for downloads. */
  async function calling<Result>(work: (signal: AbortSignal, extend: () => void) => Promise<Result>): Promise<Result> {
    const controller = new AbortController();
    const limit = (ms: number) =>
      setTimeout(() => controller.abort(new Error(`No answer came within ${ms / 1000} s.`)), ms);
    let timer = limit(REQUEST_MS);
    requests.add(controller);
    try {
      return await work(controller.signal, () => {
        clearTimeout(timer);
        timer = limit(DOWNLOAD_MS);
      });
    } finally {
      clearTimeout(timer);
      requests.delete(controller);
    }
  }

  async function visit(task: LeasedTask): Promise<void> {
    const { missionId, taskId, mission, step, asked } = task;
    if (!mission || !step || (await isAbandoned(db, missionId, step))) return cancel(task);
    if (!task.due) return releaseRemoteTask(db, task);
    const later = () => releaseRemoteTask(db, task, Math.min(task.ageMs / 10, remote.settings.poll));

    let state = { open: true, asked };
    let outcome: Callback | undefined;
    try {
      outcome = await calling(async (signal, extend) => {
        const session = await remote.open(signal, await actingIn(db, missionId));
        const found = await session.client.getTask({ tenant: '', id: taskId, historyLength: 0 }).catch((error) => {
          throw finalError(error, session.redact) ?? new Error(session.redact(messageOf(error)));
        });
        const { isUnderWay, ...now } = readTask(found, asked);
        if (isUnderWay) return undefined;
        state = now;
        extend();
        return { result: await resultOf(session, filesOf(mission.tenant, missionId), taskId, found) };
      });
    } catch (error) {
      if (isError(error, 'ToolError')) outcome = { error: clip(error.message, 8000) };
      else
        log.warn({ missionId, taskId, reason: messageOf(error) }, 'a remote task could not be read, and will be again');
    }
    if (!outcome) return later();
    await deliver(task, step, outcome, state).catch(async (error) => {
      if (!(error instanceof Problem)) throw error;
      const isLate = ['conflict', 'wait_settled', 'mission_ended', 'not_found'].includes(error.code);
      if (isLate) return restRemoteTask(db, task, state);
      await deliver(task, step, { error: `The remote agent's result could not be recorded. ${error.message}` }, state);
    });
  }

  /** One commit, since the mission may answer a question as soon as it has it. */
  async function deliver(task: LeasedTask, step: string, outcome: Callback, state: Pick<LeasedTask, 'open' | 'asked'>) {
    await transaction(db, async (tx) => {
      await completeCall(tx, (await callbackToken(tx, task.missionId, step)) ?? '', outcome);
      await restRemoteTask(tx, task, state);
    });
    committed();
  }

  async function cancel(task: LeasedTask): Promise<void> {
    const { missionId, taskId, failedCancels } = task;
    try {
      if (task.open) {
        await calling(async (signal) => {
          const { client, redact } = await remote.open(signal, await actingIn(db, missionId));
          await client.cancelTask({ tenant: '', id: taskId, metadata: undefined }).catch((error) => {
            const refusal = finalError(error, redact);
            if (!refusal) throw new Error(redact(messageOf(error)));
            log.info({ missionId, taskId, reason: refusal.message }, 'a remote task was not cancelled');
          });
        });
      }
    } catch (error) {
      const givesUp = failedCancels + 1 >= CANCEL.attempts;
      log.warn({ missionId, taskId, givesUp, reason: messageOf(error) }, 'a remote task could not be cancelled');
      if (!givesUp) return postponeCancel(db, task, Math.min(1000 * 2 ** failedCancels, CANCEL.maxPauseMs));
    }
    await restRemoteTask(db, task, { open: false, asked: null });
  }

  const loop = new Loop(`watching the tasks of ${remote.name}`, LOOK_MS, log, async () => {
    const tasks = await leaseRemoteTasks(db, remote.name, BATCH, LEASE_MS);
    await forAll(tasks, visit);
    return tasks.length === BATCH;
  });
  return {
    stop() {
      const stopped = loop.stop();
      for (const controller of requests) controller.abort(new Error('The worker is stopping.'));
      return stopped;
    },
  };
}

/**
 * The error, if asking again cannot help. An HTTP status is not the agent's word on the task: a gateway answers 404
 * during a deployment, and 401 while a credential is replaced.
 */
function finalError(error: unknown, redact: Redact): Error | undefined {
  const refusal = asRefusal(error);
  return isError(refusal, 'ToolError') && !refusal.code?.startsWith('http_') ? redactError(refusal, redact) : undefined;
}

/** Whether the agent has stopped waiting for the call: its join has an outcome, or the mission has moved past it. */
async function isAbandoned(db: Database, missionId: string, step: string): Promise<boolean> {
  if (((await readCheckpoint(db, missionId))?.number ?? 0) > checkpointOf(step)) return true;
  const [call] = await readByKey(db, missionId, [step], outline);
  if (call?.kind !== 'tool') return false;
  const filter = { kind: 'joined', after: call.seq, limit: 1 } as const;
  return (
    Boolean(call.error) ||
    (await collectEntries(db, missionId, filter, ({ of }) => of === step || undefined)).length > 0
  );
}

/** A signed token must name the requester who sent the message, or the agent may not show them the task. */
async function actingIn(db: Database, missionId: string): Promise<Acting | undefined> {
  const started = await readStarted(db, missionId);
  return started && { missionId, agent: started.agent, requester: started.requester };
}
