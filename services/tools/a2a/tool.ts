import { SendMessageRequest } from '@a2a-js/sdk';
import { A2A_ERROR_CODE, isJsonRpcError } from '@a2a-js/sdk/errors';
import { ToolError } from '../../../domain/base/failure.ts';
import { fingerprint } from '../../../domain/base/json.ts';
import { clip, Name } from '../../../domain/base/text.ts';
import type { RemoteCall, RemoteResult } from '../../../domain/tools/remote-task.ts';
import type { ToolCode, ToolContext } from '../../../domain/tools/tool.ts';
import type { Database } from '../../store/db/database.ts';
import { findRemoteTask, saveRemoteTask } from '../../store/queues/remote-tasks.ts';
import { invalid } from '../address.ts';
import { redactError, unusable } from '../exchange.ts';
import type { Remote } from './connection.ts';
import { readTask, resultOf, textIn } from './results.ts';

/** A2A has no streaming of bytes, so a call's files are in memory, several times over. */
const MAX_FILE_BYTES = 16 * 2 ** 20;

/** Sends one message. A task that is not over at once is left to `watchTasks`, and the mission waits with no process. */
export function remoteTool(remote: Remote, db: Database): ToolCode {
  return {
    async run(call: RemoteCall, context): Promise<RemoteResult> {
      const { missionId, idempotencyKey } = context;
      const own = { missionId, remote: remote.name };
      // All missions share the credential, so a model could otherwise reach the task of another.
      const earlier = call.taskId ? await findRemoteTask(db, { ...own, taskId: call.taskId }) : undefined;
      if (call.taskId && !earlier)
        throw invalid('taskId', `is not a task that this mission has given to ${remote.name}`);
      const messageId = fingerprint(idempotencyKey);
      const message = {
        ...{ messageId, role: 'ROLE_USER', contextId: earlier?.contextId, parts: await partsOf(call, context) },
        taskId: earlier?.open ? earlier.taskId : undefined,
      };

      const session = await remote.open(context.signal, context);
      try {
        const request = SendMessageRequest.fromJSON({ message, configuration: { returnImmediately: true } });
        const reply = await session.client.sendMessage(request);
        const isMessage = 'messageId' in reply;
        const [taskId, { contextId }] = [isMessage ? (message.taskId ?? messageId) : reply.id, reply];
        if (!Name.safeParse(taskId).success || !Name.safeParse(contextId || '-').success)
          throw unusable('has no usable id of a task');
        const { isUnderWay, ...state } = isMessage
          ? { isUnderWay: false, open: Boolean(message.taskId), asked: null }
          : readTask(reply, earlier?.asked ?? null);
        const step = isUnderWay ? idempotencyKey.slice(missionId.length + 1) : null;
        await saveRemoteTask(db, { ...own, taskId, contextId, step, ...state });
        if (!isUnderWay || isMessage) return await resultOf(session, context.files, taskId, reply);
        return { status: 'working', taskId, text: session.redact(clip(textIn(reply.status?.message?.parts), 1000)) };
      } catch (error) {
        throw redactError(asRefusal(error), session.redact);
      }
    },
  };
}

/** Any error of the protocol but an internal one says that the agent did nothing. */
export function asRefusal(error: unknown): unknown {
  if (!isJsonRpcError(error) || error.envelopeCode === A2A_ERROR_CODE.INTERNAL_ERROR) return error;
  return new ToolError(`The remote agent refused: ${clip(error.message, 2000)}`);
}

async function partsOf({ message, data, files = [] }: RemoteCall, context: ToolContext): Promise<object[]> {
  const size = files.reduce((sum, file) => sum + file.size, 0);
  if (size > MAX_FILE_BYTES)
    throw invalid('files', `come to ${size} bytes, and a message takes at most ${MAX_FILE_BYTES}`);
  const parts: object[] = [...(message ? [{ text: message }] : []), ...(data ? [{ data }] : [])];
  for (const file of files)
    parts.push({ raw: (await context.files.read(file)).toString('base64'), filename: file.name, mediaType: file.type });
  if (parts.length === 0) throw invalid('message', 'is required, unless there is data or a file');
  return parts;
}
