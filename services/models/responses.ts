import type OpenAI from 'openai';
import { isRecord } from '../../domain/base/json.ts';
import { neverThinks } from '../../domain/models/families.ts';
import type { Media, ModelReply } from '../../domain/models/model.ts';
import { labelledResult, pdfName, toParts, type WireMessage } from './conversation.ts';
import type { Exchange } from './exchange.ts';
import { optionalFields, type ProviderCall } from './provider.ts';
import { MESSAGE_GAP, type ResponsesNative, ResponsesReply } from './responses-reply.ts';
import { isPlainObject } from './tool-offers.ts';

type Item = OpenAI.Responses.ResponseInputItem;
type Part = OpenAI.Responses.ResponseInputContent;

/** Calls the Responses API statelessly: each request carries the whole conversation, with its encrypted reasoning. */
export async function callResponses(call: ProviderCall): Promise<ModelReply> {
  const { settings, exchange } = call;
  const reply = new ResponsesReply(settings.model, call.onText);
  await exchange.post('/responses', { ...toBody(call), stream: settings.stream }, reply.add.bind(reply));
  const whole = reply.finish();
  // llama.cpp calls a reply complete even if the limit cut it off.
  const atLimit = whole.finish === 'stop' && whole.tokens?.output === call.maxOutputTokens;
  return atLimit ? { ...whole, finish: 'length' } : whole;
}

function toBody(call: ProviderCall): OpenAI.Responses.ResponseCreateParamsNonStreaming {
  const { settings } = call;
  // Strict mode, the default here, refuses or rewrites schemas with optional fields. Godwit validates each call itself.
  const tools = call.tools.map(({ name, description, input }) => ({
    type: 'function' as const,
    name,
    description,
    parameters: input,
    strict: false,
  }));
  // A model that does not reason refuses to be asked for its reasoning.
  const reasons = !call.withoutReasoning && !neverThinks(settings.model);
  return {
    ...optionalFields(settings, { store: false, include: reasons ? ['reasoning.encrypted_content'] : null }),
    ...textFormat(call),
    model: settings.model,
    instructions: call.instructions,
    input: call.messages.flatMap((message) => toItems(message, call.exchange)),
    tools: tools.length > 0 ? tools : undefined,
    tool_choice: call.toolChoice,
    max_output_tokens: call.maxOutputTokens,
  };
}

/** The API takes only an object's schema. Any other is left to the instructions, as is all with `text: null`. */
function textFormat({ format, settings }: ProviderCall): { text?: OpenAI.Responses.ResponseTextConfig } {
  const configured = settings.parameters?.text;
  if (format?.type !== 'object' || !isPlainObject(format) || configured === null) return {};
  const { $schema: _dialect, ...schema } = format;
  const wanted = { type: 'json_schema' as const, name: 'answer', schema, strict: false };
  return { text: { ...(isRecord(configured) && configured), format: wanted } };
}

/** `detail: high` bounds an image's tokens. By default, newer models take it at its full size. */
function filePart(media: Media, url: string): Part {
  if (media.kind === 'image') return { type: 'input_image', image_url: url, detail: 'high' };
  return { type: 'input_file', filename: pdfName(media), file_data: url };
}

function toItems(message: WireMessage, exchange: Exchange): Item[] {
  if (message.role !== 'assistant') {
    const parts =
      message.media &&
      toParts<Part>(
        message,
        (text) => ({ type: 'input_text', text }),
        (media) => filePart(media, exchange.dataUrlOf(media)),
      );
    if (message.role === 'user') return [{ role: 'user', content: parts ?? message.text }];
    return [{ type: 'function_call_output', call_id: message.callId, output: parts ?? labelledResult(message) }];
  }
  const calls = message.calls.map(({ id, ...called }) => ({ type: 'function_call' as const, call_id: id, ...called }));
  const items: Item[] = [];
  let offset = 0;
  for (const slot of (message.native as ResponsesNative | undefined)?.layout ?? []) {
    if (slot.type === 'reasoning') items.push(slot);
    else if (slot.type === 'function_call') items.push(...calls.splice(0, 1).map((each) => ({ id: slot.id, ...each })));
    else {
      items.push(...said(message.text.slice(offset, offset + slot.length), slot));
      offset += slot.length + MESSAGE_GAP.length;
    }
  }
  items.push(...said(message.text.slice(offset)), ...calls);
  return items;
}

function said(text: string, { id, phase }: { id?: string; phase?: 'commentary' | 'final_answer' } = {}): Item[] {
  if (!text.trim()) return [];
  if (!id) return [{ type: 'message', role: 'assistant', phase, content: text }];
  const content = [{ type: 'output_text' as const, text, annotations: [], logprobs: [] }];
  return [{ type: 'message', id, role: 'assistant', status: 'completed', phase, content }];
}
