// The UI message stream of Vercel's AI SDK.
import type { UIMessageChunk } from 'ai';
import { z } from 'zod';
import { Problem } from '../../domain/base/problem.ts';
import { MAX_MEMBERS } from '../../domain/base/size.ts';
import { Name } from '../../domain/base/text.ts';
import type { Standing } from '../../domain/view/standing.ts';
import type { Call } from '../../domain/view/steps.ts';
import type { Turn, WaitResponse } from '../../services/protocols/chat-turns.ts';
import { findReply } from '../../services/store/queries/chat-replies.ts';
import { sendEvents } from '../http/event-stream.ts';
import { type ReplyEvent, replyTo, sendMessage, sendResponses } from './conversation.ts';
import type { Exchange } from './exchange.ts';
import { type ChatRequest, Comment, parsed } from './requests.ts';
import { fileUrl } from './take.ts';

const Message = z.object({
  id: Name.optional(),
  role: z.string(),
  parts: z.array(z.looseObject({ type: z.string() })).max(10 * MAX_MEMBERS),
});
const UserPart = z.discriminatedUnion('type', [
  z.object({ type: z.literal('text'), text: z.string() }),
  z.object({ type: z.literal('file'), url: z.string(), mediaType: z.string(), filename: z.string().optional() }),
]);
const Approvals = z
  .array(z.object({ approval: z.object({ id: Name, approved: z.boolean(), reason: Comment }) }))
  .max(100);

export async function chat(
  exchange: Exchange,
  agent: string,
  { id: threadId, messages, messageId, input }: ChatRequest,
) {
  // After an approval the SDK names the assistant's message that goes on, which need not be the last.
  const named = messages.findIndex((each) => Object(each).id === messageId && Object(each).role === 'assistant');
  const index = messageId && named >= 0 ? named : messages.length - 1;
  const { id, role, parts } = parsed(Message, messages[index], `messages.${index}`);
  const field = `messages.${index}.parts`;

  if (role === 'user') {
    const said = parsed(z.array(UserPart), parts, field);
    const text = said.flatMap((part) => (part.type === 'text' ? part.text : [])).join('\n');
    const attachments = said.flatMap((part) =>
      part.type === 'file' ? { url: part.url, name: part.filename, type: part.mediaType } : [],
    );
    const turn = await sendMessage(exchange, {
      agent,
      channel: 'ai-sdk',
      threadId,
      messageId: id,
      text,
      attachments,
      input,
    });
    return stream(exchange, turn, turn.id);
  }

  const lastStep = parts.slice(parts.findLastIndex(({ type }) => type === 'step-start') + 1);
  const responded = lastStep.filter(({ state }) => state === 'approval-responded');
  const responses = parsed(Approvals, responded, field).map(
    ({ approval: { id, approved, reason } }): WaitResponse => ({
      id: id.replace(/@.*/, ''),
      approved,
      comment: reason ?? undefined,
    }),
  );
  if (responses.length === 0)
    throw Problem.invalid([
      { field: 'messages', message: "must end with a user's message, or respond to an approval" },
    ]);
  const known = parts.map(({ toolCallId }) => toolCallId);
  return stream(exchange, await sendResponses(exchange, threadId, responses), undefined, known);
}

/** Sends the newest unfinished reply again from its start, which is what the SDK's transport expects. */
export async function resume(exchange: Exchange, threadId: string) {
  const found = await findReply(exchange.services.db, exchange.request.caller, threadId);
  return found ? stream(exchange, found, found.id) : exchange.reply.code(204).send();
}

function stream(exchange: Exchange, turn: Turn, messageId: string | undefined, knownCalls: unknown[] = []) {
  const { services, reply } = exchange;
  const known = new Set(knownCalls);
  // A later message may ask for the same approval. The SDK gives a response to the first message that has its id, and
  // sends only those of the last, so each message needs ids of its own.
  const suffix = messageId && turn.after > 0 ? `@${messageId}` : '';
  const announce = ({ id: toolCallId, name: toolName, input }: Call): UIMessageChunk => {
    known.add(toolCallId);
    return { type: 'tool-input-available', toolCallId, toolName, input, providerExecuted: true };
  };

  function* render(event: ReplyEvent): Generator<UIMessageChunk> {
    switch (event.kind) {
      case 'textStart':
        return yield { type: 'text-start', id: event.id };
      case 'text':
        return yield { type: 'text-delta', id: event.id, delta: event.text };
      case 'textEnd':
        return yield { type: 'text-end', id: event.id };
      case 'progress':
        return yield { type: 'data-progress', data: event.text, transient: true };
      case 'call': {
        const { id: toolCallId, result: output = null, error: errorText } = event;
        if (!known.has(toolCallId)) yield announce(event);
        if (errorText === undefined) return yield { type: 'tool-output-available', toolCallId, output };
        // The SDK's denied state belongs to an approval that this client was asked for.
        const wasAsked = event.denied && knownCalls.includes(toolCallId);
        return yield wasAsked
          ? { type: 'tool-output-denied', toolCallId }
          : { type: 'tool-output-error', toolCallId, errorText };
      }
      case 'standing':
        return yield statusOf(event.standing);
      case 'stop': {
        const approvals = event.asks.flatMap(({ id, call }) => (call ? { id, call } : []));
        // The SDK sends responses by itself only once every call of the last step has one.
        if (approvals.length > 0) yield* [{ type: 'finish-step' }, { type: 'start-step' }] as const;
        for (const { id, call } of approvals) {
          yield announce(call);
          yield { type: 'tool-approval-request', approvalId: id + suffix, toolCallId: call.id };
        }
        yield { type: 'finish-step' };
        return yield { type: 'finish', finishReason: approvals.length > 0 ? 'tool-calls' : 'stop' };
      }
      case 'end': {
        const { status, text, sources, files, result } = event.standing.ending;
        for (const [index, { title, url, ...godwit }] of sources.entries()) {
          const source = { sourceId: String(index + 1), title, providerMetadata: { godwit } };
          yield url
            ? { type: 'source-url', url, ...source }
            : { type: 'source-document', mediaType: 'text/plain', ...source };
        }
        for (const file of files) {
          const providerMetadata = { godwit: file };
          yield { type: 'file', url: fileUrl(services, file), mediaType: file.type, providerMetadata };
        }
        yield statusOf(event.standing, result);
        if (status === 'failed') yield { type: 'error', errorText: text };
        yield { type: 'finish-step' };
        return yield { type: 'finish', finishReason: status === 'failed' ? 'error' : 'stop' };
      }
      case 'cut':
        return yield { type: 'error', errorText: event.message };
    }
  }

  async function* chunks() {
    const messageMetadata = turn.missionId && { missionId: turn.missionId };
    yield* [{ type: 'start', messageId, messageMetadata }, { type: 'start-step' }] satisfies UIMessageChunk[];
    for await (const event of replyTo(exchange, turn)) yield* render(event);
    yield '[DONE]';
  }
  return sendEvents(services, reply.header('x-vercel-ai-ui-message-stream', 'v1'), chunks());
}

function statusOf({ missionId, status, text, waits, url, ending }: Standing, result?: unknown): UIMessageChunk {
  // The chat's `error` is cleared by the next message, so the cause of a failure is kept here too.
  const told = ending && status !== 'failed' ? { result } : { text };
  return { type: 'data-mission', id: missionId, data: { status, url, waits, ...told } };
}
