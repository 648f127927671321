import type { Message } from '@a2a-js/sdk';
import { UnsupportedOperationError } from '@a2a-js/sdk/errors';
import { z } from 'zod';
import { Problem } from '../../../domain/base/problem.ts';
import { Name } from '../../../domain/base/text.ts';
import { readTraceparent } from '../../../domain/telemetry/traceparent.ts';
import { questionsIn, type Standing } from '../../../domain/view/standing.ts';
import { chooseVersion, submitMission } from '../../../services/missions/submit.ts';
import { addMessage, answerQuestion } from '../../../services/protocols/answers.ts';
import type { Exchange } from '../exchange.ts';
import { parsed } from '../requests.ts';
import { type Attachment, take } from '../take.ts';
import { inputOf, inWords } from './input.ts';

const CHANNEL = 'a2a';
const Ids = z.object({ messageId: Name, contextId: Name.or(z.literal('')) });

/** Starts a mission, or gives the message to the task that it names. Returns the mission's id. */
export function send(exchange: Exchange, agent: string, message: Message, task?: Standing): Promise<string> {
  const { services, request } = exchange;
  const { caller } = request;
  const { messageId, contextId } = parsed(Ids, message, 'message');
  const { text, data, attachments } = partsOf(message);
  if (task && contextId && contextId !== task.threadId) throw invalid('contextId', "is not the task's");
  const waitId = message.metadata?.waitId;

  return take(services, request, {
    key: [messageId],
    content: { text, data, contextId, waitId, taskId: task?.missionId },
    attachments,
    async run(tx, files) {
      if (!task) {
        const { manifest } = await chooseVersion(tx, { agent });
        const { input, beside } = inputOf(manifest, { text, data, files });
        const submission = { agent, version: manifest.version, input, threadId: contextId || undefined };
        const span = readTraceparent(request.headers.traceparent);
        const { id } = await submitMission(tx, caller, submission, { span, channel: CHANNEL });
        if (beside) await addMessage(tx, caller, id, { text: beside, channel: CHANNEL });
        return id;
      }

      const { missionId, ending } = task;
      if (ending)
        throw new UnsupportedOperationError(`This task is ${ending.status}. Send a message without a taskId.`);
      const question = questionsIn(task).find(({ id }) => waitId === undefined || id === waitId);
      if (waitId !== undefined && !question) throw invalid('metadata.waitId', 'is not an open question of yours');
      if (question?.kind !== 'answer') {
        await addMessage(tx, caller, missionId, { text: inWords({ text, data }), files, channel: CHANNEL });
        return missionId;
      }
      if (data !== undefined && text) await addMessage(tx, caller, missionId, { text, channel: CHANNEL });
      await answerQuestion(tx, caller, missionId, question.id, { value: data ?? text, files });
      return missionId;
    },
  });
}

function partsOf({ parts }: Message) {
  const [texts, values, attachments]: [string[], unknown[], Attachment[]] = [[], [], []];
  for (const { content, filename: name, mediaType: type } of parts) {
    if (!content) throw invalid('parts', 'must each have text, data, raw or url');
    if (content.$case === 'text') texts.push(content.value);
    else if (content.$case === 'data') values.push(content.value);
    else if (content.$case === 'url') attachments.push({ name, type, url: content.value });
    else attachments.push({ name, type, base64: content.value.toString('base64') });
  }
  const text = texts.join('\n');
  if (!text.trim() && values.length + attachments.length === 0) throw invalid('parts', 'must not be empty');
  if (values.length > 1) throw invalid('parts', 'may hold one part of data at most');
  return { text, data: values[0], attachments };
}

function invalid(field: string, message: string): Problem {
  return Problem.invalid([{ field: `message.${field}`, message }]);
}
