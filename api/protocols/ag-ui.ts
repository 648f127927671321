import type { Event, EventType, Interrupt } from '@ag-ui/core';
import { z } from 'zod';
import { isRecord } from '../../domain/base/json.ts';
import { Problem } from '../../domain/base/problem.ts';
import { MAX_MEMBERS } from '../../domain/base/size.ts';
import { Name } from '../../domain/base/text.ts';
import { describeQuestion, readWaitViewId, type Standing, type WaitView } from '../../domain/view/standing.ts';
import type { Call } from '../../domain/view/steps.ts';
import type { Turn, WaitResponse } from '../../services/protocols/chat-turns.ts';
import { findAsker } from '../../services/store/queries/chat-replies.ts';
import { sendEvents } from '../http/event-stream.ts';
import { type ReplyEvent, replyTo, sendMessage, sendResponses } from './conversation.ts';
import type { Exchange } from './exchange.ts';
import { Comment, parsed, type RunAgentInput } from './requests.ts';
import { fileUrl } from './take.ts';

/** The SDK's events with plain text for its enum, so that only its types are needed. */
type Sent<Each = Event> = Each extends { type: infer Type extends EventType }
  ? Omit<Each, 'type'> & { type: `${Type}` }
  : never;

const Part = z.discriminatedUnion('type', [
  z.object({ type: z.literal('text'), text: z.string() }),
  z.object({
    type: z.enum(['image', 'audio', 'video', 'document']),
    source: z.object({ type: z.enum(['data', 'url']), value: z.string(), mimeType: z.string().optional() }),
    metadata: z.object({ filename: z.string().optional() }).nullish(),
  }),
]);
const UserMessage = z.object({
  id: Name,
  content: z.preprocess(
    (given) => (typeof given === 'string' ? [{ type: 'text', text: given }] : given),
    z.array(Part).max(MAX_MEMBERS),
  ),
});
const Approval = z.object({ approved: z.boolean(), editedArgs: z.unknown().optional(), comment: Comment });
const APPROVAL_SCHEMA = {
  type: 'object',
  properties: { approved: { type: 'boolean' }, editedArgs: { type: 'object' }, comment: { type: 'string' } },
  required: ['approved'],
};

export async function run(exchange: Exchange, agent: string, input: RunAgentInput) {
  const { threadId, messages } = input;
  const index = messages.findLastIndex((message) => Object(message).role === 'user');
  const responses = await responsesIn(exchange, input);
  const resumed = responses.length > 0 ? await sendResponses(exchange, threadId, responses) : undefined;
  const hasNewMessage = index >= 0 && index === messages.length - 1;
  if (resumed && !hasNewMessage) {
    // If this run repeats one that was cut, the client has the start of its reply already.
    const kept = messages.filter((message) => !String(Object(message).id).startsWith(resumed.id));
    return stream(exchange, input, resumed, kept);
  }

  if (index < 0) throw Problem.invalid([{ field: 'messages', message: "must hold a user's message" }]);
  const { id: messageId, content } = parsed(UserMessage, messages[index], `messages.${index}`);
  const text = content.flatMap((part) => (part.type === 'text' ? part.text : [])).join('\n');
  const attachments = content.flatMap((part) => {
    if (part.type === 'text') return [];
    const { type, value, mimeType } = part.source;
    return { name: part.metadata?.filename, type: mimeType, ...(type === 'url' ? { url: value } : { base64: value }) };
  });
  const said = {
    agent,
    channel: 'ag-ui',
    threadId,
    messageId,
    text,
    attachments,
    input: Object(input.forwardedProps).input,
  };
  const turn = await sendMessage(exchange, said);
  // The reply also shows what came of the responses, which were recorded before the message.
  const after = resumed && resumed.missionId === turn.missionId ? resumed.after : turn.after;
  return stream(exchange, input, { ...turn, after, responded: resumed?.responded }, messages.slice(0, index + 1));
}

/** The protocol asks that an unknown interrupt be passed over with a warning. */
async function responsesIn({ services, request }: Exchange, { threadId, resume }: RunAgentInput) {
  const responses: WaitResponse[] = [];
  for (const { interruptId: id, status, payload } of resume ?? []) {
    if (!(await findAsker(services.db, request.caller, threadId, readWaitViewId(id).waitId))) {
      request.log.warn({ interruptId: id }, 'a run resumes an interrupt that is not on its thread');
      continue;
    }
    const { approved, editedArgs: edit, comment } = Approval.safeParse(payload).data ?? {};
    responses.push(
      status === 'cancelled'
        ? { id, declined: true }
        : { id, approved, edit, comment: comment ?? undefined, value: payload },
    );
  }
  return responses;
}

/** `kept` are the client's messages from before this reply. If it has more, it is told to drop them. */
function stream(exchange: Exchange, { threadId, runId, messages }: RunAgentInput, turn: Turn, kept: unknown[]) {
  const { services, reply } = exchange;
  const idOf = (part: string) => `${turn.id}:${part}`;
  const known = new Set(kept.flatMap((message) => [Object(message).toolCalls].flat().map((call) => Object(call).id)));

  function* announce({ id: toolCallId, name: toolCallName, input }: Call): Generator<Sent> {
    known.add(toolCallId);
    yield { type: 'TOOL_CALL_START', toolCallId, toolCallName, parentMessageId: idOf(`call-${known.size}`) };
    yield { type: 'TOOL_CALL_ARGS', toolCallId, delta: JSON.stringify(input ?? {}) };
    yield { type: 'TOOL_CALL_END', toolCallId };
  }

  function activityOf({ missionId, status, text, waits, url, ending }: Standing): Sent {
    const files = ending?.files.map((file) => ({ ...file, url: fileUrl(services, file) }));
    const content = { status, url, waits, ...(ending ? { sources: ending.sources, files } : { text }) };
    return { type: 'ACTIVITY_SNAPSHOT', messageId: missionId, activityType: 'mission', content };
  }

  function* render(event: ReplyEvent): Generator<Sent> {
    switch (event.kind) {
      case 'textStart':
        return yield { type: 'TEXT_MESSAGE_START', messageId: idOf(event.id), role: 'assistant' };
      case 'text':
        return yield { type: 'TEXT_MESSAGE_CONTENT', messageId: idOf(event.id), delta: event.text };
      case 'textEnd':
        return yield { type: 'TEXT_MESSAGE_END', messageId: idOf(event.id) };
      case 'progress':
        return yield { type: 'CUSTOM', name: 'progress', value: event.text };
      case 'call': {
        const { id: toolCallId, error, result = null } = event;
        if (!known.has(toolCallId)) yield* announce(event);
        const content =
          error === undefined && typeof result === 'string'
            ? result
            : JSON.stringify(error === undefined ? result : { error });
        return yield { type: 'TOOL_CALL_RESULT', messageId: idOf(toolCallId), toolCallId, role: 'tool', content };
      }
      case 'standing':
        return yield activityOf(event.standing);
      case 'stop': {
        for (const { call } of event.asks) if (call) yield* announce(call);
        // An agent that awaits a message needs no interrupt: the next run brings one.
        const interrupts = event.asks.filter(({ kind }) => kind !== 'message').map(interruptOf);
        const outcome =
          interrupts.length > 0 ? ({ type: 'interrupt', interrupts } as const) : ({ type: 'success' } as const);
        return yield { type: 'RUN_FINISHED', threadId, runId, outcome };
      }
      case 'end': {
        const { status, text, code, result } = event.standing.ending;
        yield activityOf(event.standing);
        if (status === 'failed') return yield { type: 'RUN_ERROR', message: text, code };
        const outcome = { type: status === 'completed' ? 'success' : 'cancelled' } as const;
        return yield { type: 'RUN_FINISHED', threadId, runId, outcome, result: result ?? undefined };
      }
      case 'cut':
        return yield { type: 'RUN_ERROR', message: event.message, code: event.code };
    }
  }

  async function* events() {
    yield { type: 'RUN_STARTED', threadId, runId, protocolVersion: '1.0' } satisfies Sent;
    if (kept.length < messages.length) yield { type: 'MESSAGES_SNAPSHOT', messages: kept.filter(isRecord) };
    for await (const event of replyTo(exchange, turn)) yield* render(event);
  }
  return sendEvents(services, reply, events());
}

function interruptOf(wait: WaitView): Interrupt {
  const { id, call, schema, deadline: expiresAt, url } = wait;
  const asked = call
    ? { reason: 'tool_call', toolCallId: call.id, responseSchema: APPROVAL_SCHEMA }
    : { reason: 'input_required', responseSchema: schema };
  return { id, message: describeQuestion(wait), expiresAt, metadata: { url }, ...asked };
}
