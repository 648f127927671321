import type Anthropic from '@anthropic-ai/sdk';
import { parseKeepingDigits } from '../../domain/base/digits.ts';
import { fingerprint } from '../../domain/base/json.ts';
import type { Media, ModelReply } from '../../domain/models/model.ts';
import { type AnthropicNative, AnthropicReply } from './anthropic-reply.ts';
import { toParts, type WireMessage } from './conversation.ts';
import { optionalFields, type ProviderCall } from './provider.ts';

type Block = Anthropic.ContentBlockParam;
type Part = Anthropic.TextBlockParam | Anthropic.ImageBlockParam | Anthropic.DocumentBlockParam;

const PATH = '/v1/messages';
const VERSION = { 'anthropic-version': '2023-06-01' };

/** Calls the Messages API. */
export async function callAnthropic(call: ProviderCall): Promise<ModelReply> {
  const { settings, exchange } = call;
  const { messages, prefix } = toMessages(call);
  const tools = call.tools.map(({ name, description, input }) => ({
    name,
    description,
    input_schema: { ...input, type: 'object' as const },
  }));
  const body: Anthropic.MessageCreateParamsNonStreaming = {
    // This marks the last block for the prompt cache, so each turn reads what the one before it wrote.
    ...optionalFields(settings, { cache_control: { type: 'ephemeral' } }),
    model: settings.model,
    system: call.instructions,
    messages,
    tools: tools.length > 0 ? tools : undefined,
    tool_choice: call.toolChoice && { type: call.toolChoice === 'required' ? 'any' : 'none' },
    max_tokens: call.maxOutputTokens,
  };

  const reply = new AnthropicReply(settings.model, call.onText);
  if (settings.stream) await exchange.post(PATH, { ...body, stream: true }, reply.add.bind(reply), VERSION);
  else await exchange.post(PATH, body, reply.begin.bind(reply), VERSION);
  return reply.finish(prefix);
}

/** `prefix` is a digest of the whole prompt. Thinking is signed for its prefix, and rejected after any other. */
function toMessages(call: ProviderCall): { messages: Anthropic.MessageParam[]; prefix: string } {
  const messages: { role: 'user' | 'assistant'; content: Block[] }[] = [];
  let prefix = fingerprint([call.instructions, call.tools]);
  for (const message of call.messages) {
    const role = message.role === 'assistant' ? 'assistant' : 'user';
    const content = toBlocks(message, prefix, (media) => call.exchange.base64Of(media));
    // What stands for a file's bytes differs in each request, and its id does not.
    const stable = 'media' in message && message.media ? toBlocks(message, prefix, ({ file }) => file.$file) : content;
    prefix = fingerprint([prefix, role, stable]);
    const last = messages.at(-1);
    if (last?.role === role) last.content.push(...content);
    else messages.push({ role, content });
  }
  return { messages, prefix };
}

function toBlocks(message: WireMessage, prefix: string, dataOf: (media: Media) => string): Block[] {
  if (message.role !== 'assistant') {
    const parts = toParts<Part>(
      message,
      (text) => ({ type: 'text', text }),
      (media) => fileBlock(media, dataOf(media)),
    );
    if (message.role === 'user') return parts;
    const content = message.media ? parts : message.text;
    return [{ type: 'tool_result', tool_use_id: message.callId, content, is_error: message.isError }];
  }
  const native = message.native as AnthropicNative | undefined;
  const calls = message.calls.map(
    ({ id, name, arguments: text }): Block => ({ type: 'tool_use', id, name, input: parseKeepingDigits(text) }),
  );
  const blocks: Block[] = [];
  let offset = 0;
  for (const slot of native?.prefix === prefix ? native.layout : []) {
    if (slot.type === 'text') {
      blocks.push(...textBlocks(message.text.slice(offset, offset + slot.length)));
      offset += slot.length;
    } else {
      blocks.push(...(slot.type === 'tool_use' ? calls.splice(0, 1) : [slot]));
    }
  }
  const rest = message.text.slice(offset);
  blocks.push(...textBlocks(rest), ...calls);
  return blocks;
}

function fileBlock({ kind, type }: Media, data: string): Part {
  if (kind === 'pdf') return { type: 'document', source: { type: 'base64', media_type: 'application/pdf', data } };
  return {
    type: 'image',
    source: { type: 'base64', media_type: type as Anthropic.Base64ImageSource['media_type'], data },
  };
}

function textBlocks(text: string): Block[] {
  return text.trim() ? [{ type: 'text', text }] : [];
}
