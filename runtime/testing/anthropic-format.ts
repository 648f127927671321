import { hash } from 'node:crypto';
import { z } from 'zod';
import { fingerprint, isRecord, parseJson } from '../../domain/base/json.ts';
import { Slug } from '../../domain/base/text.ts';
import { IMAGE_TYPES } from '../../domain/models/media.ts';
import {
  type Answer,
  FilledText,
  type Format,
  inPieces,
  type Prompt,
  ToolInput,
  toolChoiceOf,
  type Writer,
} from './format.ts';
import { Base64, contentOf, joinParts } from './model-files.ts';
import type { ReceivedMessage, ReceivedRequest } from './script.ts';

const STOP_REASONS = { stop: 'end_turn', calls: 'tool_use', length: 'max_tokens', refused: 'refusal' };
const ERROR_TYPES: Record<number, string> = {
  401: 'authentication_error',
  402: 'billing_error',
  403: 'permission_error',
  404: 'not_found_error',
  429: 'rate_limit_error',
  529: 'overloaded_error',
};

const CallId = z.string().regex(/^[\w-]+$/, 'must be letters, digits, "_" or "-"');
const Text = z.object({ type: z.literal('text'), text: FilledText });
const Thinking = z.object({ type: z.literal('thinking'), thinking: z.string(), signature: z.string() });
const ToolUse = z.object({ type: z.literal('tool_use'), id: CallId, name: Slug, input: z.looseObject({}) });
const JoinedText = z.union([z.string(), z.array(Text).transform((blocks) => blocks.map(({ text }) => text).join(''))]);
const fileBlock = <Type extends string>(type: Type, mediaTypes: readonly string[]) =>
  z
    .object({
      type: z.literal(type),
      source: z.strictObject({ type: z.literal('base64'), media_type: z.enum(mediaTypes), data: Base64 }),
    })
    .transform(({ source }) => ({ type: source.media_type, bytes: source.data }));
const Part = z.discriminatedUnion('type', [
  Text,
  fileBlock('image', IMAGE_TYPES),
  fileBlock('document', ['application/pdf']),
]);
const ToolResult = z
  .object({
    type: z.literal('tool_result'),
    tool_use_id: CallId,
    content: contentOf(Part).prefault(''),
    is_error: z.boolean().default(false),
  })
  .refine((result) => result.content.text || !result.is_error, 'must have content if is_error is true');

function blocks<Block extends z.ZodType>(block: Block) {
  const asBlocks = (content: unknown) => (typeof content === 'string' ? [{ type: 'text', text: content }] : content);
  return z.preprocess(asBlocks, z.array(block).min(1, 'must not be empty'));
}

const Body = z.object({
  model: FilledText,
  max_tokens: z.int().min(1),
  system: JoinedText.optional(),
  messages: z.array(
    z.discriminatedUnion('role', [
      z.object({
        role: z.literal('user'),
        content: blocks(z.discriminatedUnion('type', [...Part.options, ToolResult])),
      }),
      z.object({
        role: z.literal('assistant'),
        content: blocks(z.discriminatedUnion('type', [Text, Thinking, ToolUse])),
      }),
    ]),
  ),
  tools: z.array(z.object({ name: Slug, description: z.string().default(''), input_schema: ToolInput })).default([]),
  tool_choice: z.object({ type: z.string() }).optional(),
  stream: z.boolean().default(false),
});

/** The Messages API. */
export function anthropicFormat(): Format {
  return {
    read,
    writer,
    errorBody({ status, message, code }) {
      const type = ERROR_TYPES[status] ?? (status >= 500 ? 'api_error' : 'invalid_request_error');
      return { type: 'error', error: { type, message, details: code && { error_code: code } } };
    },
    overflow: (tokens, contextWindow) => ({
      status: 400,
      message: `prompt is too long: ${tokens} tokens > ${contextWindow} maximum`,
    }),
  };
}

/** Like the real signature, it is valid only for this thinking, from this model, after this prompt. */
function sign(thinking: string, { model, instructions, tools, messages }: Prompt): string {
  const said = messages.map(({ files, ...rest }) => [rest, files?.map(({ bytes }) => hash('sha256', bytes))]);
  return fingerprint([thinking.toWellFormed(), model, instructions, tools, said]);
}

function read(json: unknown): Prompt {
  const body = Body.parse(json);
  const prompt: Prompt = {
    model: body.model,
    instructions: body.system,
    messages: [],
    tools: body.tools.map(({ input_schema, ...tool }) => ({ ...tool, input: input_schema })),
    toolChoice: toolChoiceOf(body.tool_choice?.type),
    maxOutputTokens: body.max_tokens,
    stream: body.stream,
  };
  for (const { role, content } of body.messages) {
    if (role === 'user') prompt.messages.push(...fromUser(content));
    else prompt.messages.push(fromAssistant(content, prompt));
  }
  return prompt;
}

/** Each block is a message, but files and the text around them are one, as in the other formats. */
function fromUser(content: z.infer<typeof Part | typeof ToolResult>[]): ReceivedMessage[] {
  const messages = content.map((block): ReceivedMessage => {
    if (!('tool_use_id' in block)) return { role: 'user', ...joinParts([block]) };
    return { role: 'tool', ...block.content, callId: block.tool_use_id, isError: block.is_error };
  });
  const first = messages.findIndex(({ role }) => role === 'user');
  const rest = content.slice(first);
  const parts = rest.flatMap((block) => ('tool_use_id' in block ? [] : block));
  const joined = joinParts(parts);
  return joined.files && parts.length === rest.length
    ? [...messages.slice(0, first), { role: 'user', ...joined }]
    : messages;
}

function fromAssistant(content: z.infer<typeof Text | typeof Thinking | typeof ToolUse>[], before: Prompt) {
  const message: ReceivedMessage = { role: 'assistant', text: '' };
  for (const block of content) {
    if (block.type === 'text') {
      message.text += block.text;
    } else if (block.type === 'tool_use') {
      message.calls ??= [];
      message.calls.push({ id: block.id, name: block.name, arguments: JSON.stringify(block.input) });
    } else if (block === content[0] && block.signature === sign(block.thinking, before)) {
      message.thinking = block.thinking;
    } else {
      throw new Error('Invalid signature in thinking block: it was changed or moved, or what comes before it was.');
    }
  }
  return message;
}

function writer(request: ReceivedRequest): Writer {
  const head = { id: `msg_${request.index}`, type: 'message', role: 'assistant', model: request.model };
  const event = (type: string, fields: object = {}) =>
    `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`;
  let index = -1;
  let openType: string | undefined;

  const delta = (fields: object) => event('content_block_delta', { index, delta: fields });
  const close = () => (openType ? event('content_block_stop', { index }) : '');
  function open(block: { type: string; [field: string]: unknown }) {
    const closing = close();
    openType = block.type;
    return closing + event('content_block_start', { index: ++index, content_block: block });
  }
  const usageOf = ({ usage }: Answer) => usage && { input_tokens: usage.input, output_tokens: usage.output };

  return {
    whole(answer) {
      const { thinking, text, calls } = answer;
      const content = [
        ...(thinking ? [{ type: 'thinking', thinking, signature: sign(thinking, request) }] : []),
        ...(text ? [{ type: 'text', text }] : []),
        ...calls.map(({ id, name, arguments: sent }) => ({ type: 'tool_use', id, name, input: wholeInput(sent) })),
      ];
      return {
        ...head,
        content,
        stop_reason: STOP_REASONS[answer.finish],
        stop_sequence: null,
        usage: usageOf(answer),
      };
    },
    start({ thinking, usage }) {
      const counted = usage && { input_tokens: usage.input, output_tokens: 1 };
      const events = [event('message_start', { message: { ...head, content: [], stop_reason: null, usage: counted } })];
      if (thinking) {
        events.push(
          open({ type: 'thinking', thinking: '', signature: '' }),
          ...inPieces(thinking).map((piece) => delta({ type: 'thinking_delta', thinking: piece })),
          delta({ type: 'signature_delta', signature: sign(thinking, request) }),
        );
      }
      return events.join('') + event('ping');
    },
    text: (text) => (openType === 'text' ? '' : open({ type: 'text', text: '' })) + delta({ type: 'text_delta', text }),
    end(answer) {
      const events = answer.calls.flatMap(({ id, name, arguments: text }) => [
        open({ type: 'tool_use', id, name, input: {} }),
        ...inPieces(text).map((piece) => delta({ type: 'input_json_delta', partial_json: piece })),
      ]);
      const ending = {
        delta: { stop_reason: STOP_REASONS[answer.finish], stop_sequence: null },
        usage: usageOf(answer),
      };
      return events.join('') + close() + event('message_delta', ending) + event('message_stop');
    },
  };
}

/** Outside a stream, this format has no way to carry arguments that are not an object. */
function wholeInput(text: string): unknown {
  const input = parseJson(text);
  return isRecord(input) ? input : {};
}
