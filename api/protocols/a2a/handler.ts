import {
  AgentCard,
  Artifact,
  type ListTasksRequest,
  type SendMessageRequest,
  type StreamResponse,
  type Task,
  TaskState,
} from '@a2a-js/sdk';
import {
  PushNotificationNotSupportedError,
  TaskNotCancelableError,
  UnsupportedOperationError,
} from '@a2a-js/sdk/errors';
import type { A2ARequestHandler } from '@a2a-js/sdk/server';
import { z } from 'zod';
import { PAGE_BYTES } from '../../../domain/base/page.ts';
import { Problem } from '../../../domain/base/problem.ts';
import { footprint } from '../../../domain/base/size.ts';
import { Name } from '../../../domain/base/text.ts';
import type { Standing } from '../../../domain/view/standing.ts';
import { cancelMission } from '../../../services/missions/controls.ts';
import { listTasks } from '../../../services/store/queries/tasks.ts';
import { baseUrl } from '../../auth/cookies.ts';
import { type Exchange, reread, within } from '../exchange.ts';
import { parsed } from '../requests.ts';
import { readCard } from './card.ts';
import { send } from './send.ts';
import { artifactOf, RESULT, STATES, stateOf, statusOf, taskOf } from './task.ts';

/** A cancelled mission first finishes its calls and undoes its effects, which may take longer. */
const CANCEL_MS = 10_000;

const Listing = z.object({
  contextId: Name.or(z.literal('')),
  pageSize: z.int().min(1).max(100).default(50),
  statusTimestampAfter: z.iso.datetime({ offset: true }).optional(),
});

/** A2A's operations on one agent, for one request. A task is a mission, and a context a thread. */
export function handlerFor(exchange: Exchange, agent: string): A2ARequestHandler {
  const { services, views, request, hungUp } = exchange;
  const { caller } = request;

  async function read(id: string): Promise<Standing> {
    const standing = await views.read(caller, parsed(Name, id, 'id'));
    if (standing.agent !== agent) throw new Problem('not_found', `There is no mission ${id}.`);
    return standing;
  }

  async function accept({ message, configuration }: SendMessageRequest): Promise<string> {
    if (!message) throw Problem.invalid([{ field: 'message', message: 'is required' }]);
    if (configuration?.taskPushNotificationConfig) await noPush();
    return send(exchange, agent, message, message.taskId ? await read(message.taskId) : undefined);
  }

  /** A stream stays open through an approval, which is given elsewhere. `asks` also ends it at a question. */
  async function* stream(first: Standing, asks: boolean, after?: number): AsyncGenerator<StreamResponse> {
    const ids = { taskId: first.missionId, contextId: first.threadId, metadata: undefined };
    const update = (standing: Standing, progress?: string): StreamResponse => ({
      payload: { $case: 'statusUpdate', value: { ...ids, status: statusOf(standing, progress) } },
    });
    const fill = (artifact: Artifact, append: boolean, lastChunk: boolean): StreamResponse => ({
      payload: { $case: 'artifactUpdate', value: { ...ids, artifact, append, lastChunk } },
    });
    yield { payload: { $case: 'task', value: taskOf(services, first) } };
    if (first.ending) return;

    const working = { ...first, status: 'running' as const, waits: [] };
    let [current, block, append] = [stateOf(first), '', false];
    for await (const event of views.follow(caller, first.missionId, hungUp, after)) {
      // The artifact holds one text, so of parallel turns only the newest is shown.
      if (event.kind === 'textStart') [block, append] = [event.id, false];
      if (event.kind === 'text' && event.id === block) {
        yield fill(Artifact.fromJSON({ ...RESULT, parts: [{ text: event.text }] }), append, false);
        append = true;
      }
      if (event.kind === 'progress' && (current === 'running' || current === 'queued'))
        yield update(working, event.text);
      if (event.kind === 'standing' && (event.resting || event.standing.waits.length === 0)) {
        current = stateOf(event.standing);
        yield update(event.standing);
        if (asks && current === 'input') return;
      }
      if (event.kind === 'end') {
        const artifact = artifactOf(services, event.standing);
        if (artifact) yield fill(artifact, false, true);
        return yield update(event.standing);
      }
    }
    throw new Problem('unavailable', 'The stream was closed, and the task goes on. Subscribe to it again.');
  }

  async function list(query: ListTasksRequest) {
    const { contextId, pageSize, statusTimestampAfter: since } = parsed(Listing, query, '');
    const [state = 'none'] = Object.entries(STATES).find(([, each]) => each === query.status) ?? [];
    const { rows, total } = await listTasks(services.db, caller, {
      agent,
      threadId: contextId,
      state: query.status === TaskState.TASK_STATE_UNSPECIFIED ? undefined : state,
      updatedSince: since ? new Date(since) : undefined,
      limit: pageSize,
      cursor: query.pageToken || undefined,
    });
    const tasks: Task[] = [];
    let bytes = 0;
    for (const { id } of rows.slice(0, pageSize)) {
      const task = taskOf(services, await read(id), query.historyLength);
      tasks.push(query.includeArtifacts ? task : { ...task, artifacts: [] });
      bytes += footprint(tasks.at(-1));
      if (bytes > PAGE_BYTES / 2) break;
    }
    const nextPageToken = (rows.length > tasks.length && rows[tasks.length - 1]?.position) || '';
    return { tasks, nextPageToken, pageSize, totalSize: total };
  }

  const card = async () => AgentCard.fromJSON(await readCard(services, baseUrl(services, request), agent, caller));

  return {
    getAgentCard: card,
    getAuthenticatedExtendedAgentCard: card,
    getTask: async ({ id, historyLength }) => taskOf(services, await read(id), historyLength),
    listTasks: list,

    async sendMessage(params) {
      const id = await accept(params);
      const { returnImmediately, historyLength } = params.configuration ?? {};
      for await (const event of returnImmediately ? [] : views.follow(caller, id, hungUp)) {
        if (event.kind === 'standing' && event.resting && ['input', 'approval'].includes(stateOf(event.standing)))
          break;
      }
      return taskOf(services, await reread(exchange, id), historyLength);
    },

    async *sendMessageStream(params) {
      const first = await read(await accept(params));
      yield* stream(first, true, params.message?.taskId ? undefined : 0);
    },

    async *resubscribe({ id }) {
      const standing = await read(id);
      if (standing.ending) throw new UnsupportedOperationError(`This task is ${standing.status}. Get it instead.`);
      yield* stream(standing, false);
    },

    async cancelTask({ id }) {
      const { status, ending } = await read(id);
      if (ending && status !== 'cancelled') throw new TaskNotCancelableError(`This task is ${status}.`);
      await cancelMission(services.db, caller, id, { reason: 'Cancelled over A2A.' });
      services.committed();
      for await (const _event of views.follow(caller, id, within(exchange, CANCEL_MS)));
      return taskOf(services, await reread(exchange, id));
    },

    createTaskPushNotificationConfig: noPush,
    getTaskPushNotificationConfig: noPush,
    listTaskPushNotificationConfigs: noPush,
    deleteTaskPushNotificationConfig: noPush,
  };
}

async function noPush(): Promise<never> {
  throw new PushNotificationNotSupportedError(
    'This agent sends no push notifications. Subscribe to the task, or poll it.',
  );
}
