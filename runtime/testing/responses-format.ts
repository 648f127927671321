import { z } from 'zod';
import { fingerprint, isRecord, parseJson } from '../../domain/base/json.ts';
import { Slug } from '../../domain/base/text.ts';
import { type Answer, FilledText, type Format, inPieces, ToolInput, toolChoiceOf, type Writer } from './format.ts';
import { contentOf, ImageUrl, PdfUrl } from './model-files.ts';
import { openAiErrors } from './openai-format.ts';
import type { ReceivedMessage, ReceivedRequest } from './script.ts';

const INCOMPLETE = { length: 'max_output_tokens', refused: 'content_filter', stop: undefined, calls: undefined };

const Content = contentOf(
  z.discriminatedUnion('type', [
    z.object({ type: z.enum(['input_text', 'output_text']), text: z.string() }),
    z
      .object({
        type: z.literal('input_image'),
        image_url: ImageUrl,
        detail: z.enum(['auto', 'low', 'high', 'original']).nullish(),
      })
      .transform(({ image_url }) => image_url),
    z
      .object({ type: z.literal('input_file'), filename: FilledText, file_data: PdfUrl })
      .transform(({ filename, file_data }) => ({ ...file_data, name: filename })),
  ]),
);
const CallId = z.string().min(1).max(64);

const Item = z.discriminatedUnion('type', [
  z
    .object({
      type: z.literal('message').optional(),
      role: z.enum(['system', 'developer', 'user', 'assistant']),
      content: Content.refine(({ text, files }) => text.trim() || files, 'must not be empty'),
    })
    .refine(({ role, content }) => role === 'user' || !content.files, 'may hold files only in the role user'),
  z.object({
    type: z.literal('function_call'),
    call_id: CallId,
    name: Slug,
    arguments: z.string().refine((text) => isRecord(parseJson(text)), 'must be a JSON object'),
  }),
  z.object({ type: z.literal('function_call_output'), call_id: CallId, output: Content }),
  z.object({
    type: z.literal('reasoning'),
    id: z.string(),
    summary: z.array(z.unknown()),
    encrypted_content: z.string('must be sent back, since this server stores nothing'),
  }),
]);
type Item = z.infer<typeof Item>;

const Tool = z.object({
  type: z.literal('function'),
  name: Slug,
  description: z.string().nullish(),
  parameters: ToolInput.nullish(),
});

const Body = z.object({
  model: FilledText,
  instructions: z.string().nullish(),
  input: z.preprocess(
    (input) => (typeof input === 'string' ? [{ role: 'user', content: input }] : input),
    z.array(Item),
  ),
  tools: z.array(Tool).max(128).optional(),
  tool_choice: z.unknown().optional(),
  max_output_tokens: z.int().min(16).nullish(),
  stream: z.boolean().nullish(),
  previous_response_id: z.null('cannot be used, since this server stores nothing').optional(),
});

/** OpenAI's Responses API, without state. */
export function responsesFormat(): Format {
  /** The thinking that each encrypted content stands for. */
  const issued = new Map<string, string>();
  return {
    read(json) {
      const body = Body.parse(json);
      const system = body.input.filter((item) => 'role' in item).filter(({ role }) => /system|developer/.test(role));
      const others = body.input.filter((item) => !system.some((each) => each === item));
      return {
        model: body.model,
        instructions:
          [body.instructions ?? [], system.map(({ content }) => content.text)].flat().join('\n') || undefined,
        messages: toMessages(others, issued),
        tools: (body.tools ?? []).map(({ name, description, parameters }) => ({
          name,
          description: description ?? '',
          input: parameters ?? {},
        })),
        toolChoice: toolChoiceOf(body.tool_choice),
        maxOutputTokens: body.max_output_tokens ?? undefined,
        stream: body.stream ?? false,
      };
    },
    writer: (request) => writer(request, issued),
    ...openAiErrors,
  };
}

/** The items of one reply are folded into one assistant message. */
function toMessages(items: Item[], issued: Map<string, string>): ReceivedMessage[] {
  const messages: ReceivedMessage[] = [];
  function assistant(): ReceivedMessage {
    const last = messages.at(-1);
    if (last?.role === 'assistant') return last;
    messages.push({ role: 'assistant', text: '' });
    return assistant();
  }
  for (const item of items) {
    if (item.type === 'function_call_output') {
      const { output, call_id: callId } = item;
      messages.push({ role: 'tool', ...output, callId, isError: /^error\b/i.test(output.text) });
    } else if (item.type === 'function_call') {
      const message = assistant();
      message.calls = [...(message.calls ?? []), { id: item.call_id, name: item.name, arguments: item.arguments }];
    } else if (item.type === 'reasoning') {
      const thinking = issued.get(item.encrypted_content);
      if (thinking === undefined) throw new Error(`The encrypted content for item ${item.id} could not be verified.`);
      assistant().thinking = thinking;
    } else if (item.role === 'assistant') assistant().text += item.content.text;
    else messages.push({ role: 'user', ...item.content });
  }
  if (messages.some(({ thinking, text, calls }) => thinking && !text && !calls)) {
    throw new Error("An item of type 'reasoning' was provided without its required following item.");
  }
  return messages;
}

function writer({ index, model }: ReceivedRequest, issued: Map<string, string>): Writer {
  const head = { id: `resp_${index}`, object: 'response', created_at: Math.floor(Date.now() / 1000), model };
  let sequence = 0;
  let messageAt = 0;
  let hasText = false;
  const event = (name: string, fields: object) =>
    `event: response.${name}\ndata: ${JSON.stringify({ type: `response.${name}`, sequence_number: sequence++, ...fields })}\n\n`;
  const itemEvent = (name: string, at: number, item: object) =>
    event(`output_item.${name}`, { output_index: at, item });
  const inMessage = () => ({ item_id: `msg_${index}`, output_index: messageAt, content_index: 0 });
  const part = (text: string) => ({ type: 'output_text', text, annotations: [], logprobs: [] });
  const message = (content: object[], status: string) => ({
    type: 'message',
    id: `msg_${index}`,
    role: 'assistant',
    status,
    content,
  });

  function reasoning({ thinking }: Answer) {
    if (!thinking) return [];
    const encrypted = fingerprint([index, thinking]);
    issued.set(encrypted, thinking);
    return [{ type: 'reasoning', id: `rs_${index}`, summary: [], encrypted_content: encrypted }];
  }
  const callsOf = ({ calls }: Answer) =>
    calls.map(({ id, ...called }, at) => ({
      type: 'function_call',
      id: `fc_${index}_${at}`,
      call_id: id,
      ...called,
      status: 'completed',
    }));

  function whole(answer: Answer) {
    const { text, finish, usage } = answer;
    const reason = INCOMPLETE[finish];
    return {
      ...head,
      status: reason ? 'incomplete' : 'completed',
      error: null,
      incomplete_details: reason ? { reason } : null,
      output: [...reasoning(answer), ...(text ? [message([part(text)], 'completed')] : []), ...callsOf(answer)],
      usage: usage && {
        input_tokens: usage.input,
        input_tokens_details: { cached_tokens: 0, cache_write_tokens: 0 },
        output_tokens: usage.output,
        output_tokens_details: { reasoning_tokens: 0 },
        total_tokens: usage.input + usage.output,
      },
    };
  }

  return {
    whole,
    start(answer) {
      const created = event('created', { response: { ...head, status: 'in_progress', output: [] } });
      const thoughts = reasoning(answer);
      messageAt = thoughts.length;
      return created + thoughts.map((item) => itemEvent('added', 0, item) + itemEvent('done', 0, item)).join('');
    },
    text(delta) {
      if (!delta) return '';
      const opening = hasText
        ? ''
        : itemEvent('added', messageAt, message([], 'in_progress')) +
          event('content_part.added', { ...inMessage(), part: part('') });
      hasText = true;
      return opening + event('output_text.delta', { ...inMessage(), delta, logprobs: [] });
    },
    end(answer) {
      const { text } = answer;
      const events = hasText
        ? [
            event('output_text.done', { ...inMessage(), text, logprobs: [] }),
            event('content_part.done', { ...inMessage(), part: part(text) }),
            itemEvent('done', messageAt, message([part(text)], 'completed')),
          ]
        : [];
      for (const [position, call] of callsOf(answer).entries()) {
        const at = messageAt + Number(hasText) + position;
        const inCall = { item_id: call.id, output_index: at };
        events.push(
          itemEvent('added', at, { ...call, arguments: '', status: 'in_progress' }),
          ...inPieces(call.arguments).map((delta) => event('function_call_arguments.delta', { ...inCall, delta })),
          event('function_call_arguments.done', { ...inCall, name: call.name, arguments: call.arguments }),
          itemEvent('done', at, call),
        );
      }
      const response = whole(answer);
      return events.join('') + event(response.status, { response });
    },
  };
}
