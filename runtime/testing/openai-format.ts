import { z } from 'zod';
import { isRecord, parseJson } from '../../domain/base/json.ts';
import { Slug } from '../../domain/base/text.ts';
import { type Answer, FilledText, type Format, inPieces, ToolInput, toolChoiceOf, type Writer } from './format.ts';
import { contentOf, ImageUrl, PdfUrl } from './model-files.ts';
import type { ReceivedMessage, ReceivedRequest } from './script.ts';

const FINISH_REASONS = { stop: 'stop', calls: 'tool_calls', length: 'length', refused: 'content_filter' };

const TextPart = z.object({ type: z.literal('text'), text: z.string() });
const TextParts = z.array(TextPart);
const Content = z.union([z.string(), TextParts.transform((parts) => parts.map(({ text }) => text).join(''))]);
const UserContent = contentOf(
  z.discriminatedUnion('type', [
    TextPart,
    z
      .object({
        type: z.literal('image_url'),
        image_url: z.strictObject({ url: ImageUrl, detail: z.enum(['auto', 'low', 'high']).optional() }),
      })
      .transform(({ image_url }) => image_url.url),
    z
      .object({ type: z.literal('file'), file: z.strictObject({ filename: FilledText, file_data: PdfUrl }) })
      .transform(({ file }) => ({ ...file.file_data, name: file.filename })),
  ]),
).refine(({ text, files }) => text.trim() || files, 'must not be empty');
const CallId = z.string().min(1).max(40);

const Call = z.object({
  id: CallId,
  type: z.literal('function'),
  function: z.object({
    name: Slug,
    arguments: z.string().refine((text) => isRecord(parseJson(text)), 'must be a JSON object'),
  }),
});

const Message = z.discriminatedUnion('role', [
  z.object({ role: z.enum(['system', 'developer']), content: Content.pipe(FilledText) }),
  z.object({ role: z.literal('user'), content: UserContent }),
  z.object({ role: z.literal('tool'), content: Content, tool_call_id: CallId }),
  z
    .object({
      role: z.literal('assistant'),
      content: Content.nullish(),
      tool_calls: z.array(Call).min(1).optional(),
      reasoning_content: z.string().optional(),
    })
    .refine((message) => message.content?.trim() || message.tool_calls, 'must have content or tool_calls'),
]);

const Tool = z.object({
  type: z.literal('function'),
  function: z.object({ name: Slug, description: z.string().default(''), parameters: ToolInput.optional() }),
});

const Body = z
  .object({
    model: FilledText,
    messages: z.array(Message),
    tools: z.array(Tool).min(1).max(128).optional(),
    tool_choice: z.unknown().optional(),
    max_tokens: z.int().min(1).nullish(),
    max_completion_tokens: z.int().min(1).nullish(),
    stream: z.boolean().nullish(),
    stream_options: z.object({}).nullish(),
  })
  .refine((body) => body.stream || !body.stream_options, 'stream_options is allowed only with stream');

export const openAiErrors: Pick<Format, 'errorBody' | 'overflow'> = {
  errorBody: ({ status, message, code = null }) => ({
    error: { message, type: status >= 500 ? 'server_error' : 'invalid_request_error', param: null, code },
  }),
  overflow: (tokens, contextWindow) => ({
    status: 400,
    code: 'context_length_exceeded',
    message: `This model's maximum context length is ${contextWindow} tokens. However, your messages resulted in ${tokens} tokens.`,
  }),
};

/** Chat Completions. */
export function openAiFormat(): Format {
  const issuedThinking = new Set<string>();
  return {
    read(json) {
      const body = Body.parse(json);
      const system = body.messages.filter(({ role }) => role === 'system' || role === 'developer');
      const messages = body.messages.filter((message) => !system.includes(message)).map(toMessage);
      if (messages.some(({ thinking }) => thinking && !issuedThinking.has(thinking))) {
        throw new Error('reasoning_content must be passed back unchanged.');
      }
      return {
        model: body.model,
        instructions: system.map(({ content }) => content).join('\n') || undefined,
        messages,
        tools: (body.tools ?? []).map(({ function: { parameters = {}, ...tool } }) => ({ ...tool, input: parameters })),
        toolChoice: toolChoiceOf(body.tool_choice),
        maxOutputTokens: body.max_completion_tokens ?? body.max_tokens ?? undefined,
        stream: body.stream ?? false,
      };
    },
    writer: (request) => writer(request, issuedThinking),
    ...openAiErrors,
  };
}

function toMessage(message: z.infer<typeof Message>): ReceivedMessage {
  if (message.role === 'user') return { role: 'user', ...message.content };
  const text = message.content ?? '';
  if (message.role === 'tool') {
    return { role: 'tool', text, callId: message.tool_call_id, isError: /^error\b/i.test(text) };
  }
  if (message.role !== 'assistant') return { role: 'user', text };
  const calls = message.tool_calls?.map(({ id, function: called }) => ({ id, ...called }));
  const thinking = message.reasoning_content;
  return { role: 'assistant', text, ...(calls && { calls }), ...(thinking && { thinking }) };
}

function writer({ index, model, body }: ReceivedRequest, issuedThinking: Set<string>): Writer {
  const head = { id: `chatcmpl-${index}`, created: Math.floor(Date.now() / 1000), model };
  const event = (fields: object) =>
    `data: ${JSON.stringify({ ...head, object: 'chat.completion.chunk', ...fields })}\n\n`;
  const delta = (fields: object, reason: string | null = null) =>
    event({ choices: [{ index: 0, delta: fields, finish_reason: reason }] });
  const usageOf = ({ usage }: Answer) =>
    usage && { prompt_tokens: usage.input, completion_tokens: usage.output, total_tokens: usage.input + usage.output };
  const issue = ({ thinking }: Answer) => {
    if (thinking) issuedThinking.add(thinking.toWellFormed());
    return thinking;
  };

  return {
    whole(answer) {
      const calls = answer.calls.map(({ id, ...called }) => ({ id, type: 'function', function: called }));
      const message = {
        role: 'assistant',
        content: answer.text || null,
        refusal: null,
        reasoning_content: issue(answer),
        tool_calls: calls.length > 0 ? calls : undefined,
      };
      const choice = { index: 0, message, logprobs: null, finish_reason: FINISH_REASONS[answer.finish] };
      return { ...head, object: 'chat.completion', choices: [choice], usage: usageOf(answer) };
    },
    start(answer) {
      const thoughts = inPieces(issue(answer) ?? '').map((piece) => delta({ reasoning_content: piece }));
      return delta({ role: 'assistant', content: '' }) + thoughts.join('');
    },
    text: (piece) => delta({ content: piece }),
    end(answer) {
      const events = answer.calls.flatMap(({ id, name, arguments: text }, index) => [
        delta({ tool_calls: [{ index, id, type: 'function', function: { name, arguments: '' } }] }),
        ...inPieces(text).map((piece) => delta({ tool_calls: [{ index, function: { arguments: piece } }] })),
      ]);
      events.push(delta({}, FINISH_REASONS[answer.finish]));
      const wantsUsage = isRecord(body.stream_options) && body.stream_options.include_usage;
      if (wantsUsage && answer.usage) events.push(event({ choices: [], usage: usageOf(answer) }));
      return `${events.join('')}data: [DONE]\n\n`;
    },
  };
}
