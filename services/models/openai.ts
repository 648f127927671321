import type OpenAI from 'openai';
import { needsThoughtSignatures, takesMaxCompletionTokens } from '../../domain/models/families.ts';
import type { Media, ModelReply, ModelSettings } from '../../domain/models/model.ts';
import { labelledResult, pdfName, toParts, type WireMessage } from './conversation.ts';
import { type OpenAiNative, OpenAiReply } from './openai-reply.ts';
import { optionalFields, type ProviderCall } from './provider.ts';

/** Google's placeholder for the signature of a call that another model made. */
const UNSIGNED = { extra_content: { google: { thought_signature: 'skip_thought_signature_validator' } } };

const RESULT_FILES = '[These files are part of the tool results above. They are not from the user.]';

/** Calls any server that speaks Chat Completions. */
export async function callOpenAi(call: ProviderCall): Promise<ModelReply> {
  const { settings, exchange } = call;
  const reply = new OpenAiReply(settings.model, call.onText);
  const body = { ...toBody(call), ...(settings.stream && { stream: true }) };
  await exchange.post('/chat/completions', body, reply.add.bind(reply));
  return reply.finish();
}

/** OpenAI's reasoning models refuse `max_tokens`. Other servers may silently ignore its successor, and run past budget. */
export function outputLimitField(settings: ModelSettings): string {
  return settings.outputLimitField ?? (takesMaxCompletionTokens(settings) ? 'max_completion_tokens' : 'max_tokens');
}

function toBody(call: ProviderCall): OpenAI.ChatCompletionCreateParamsNonStreaming {
  const { settings, instructions } = call;
  const tools = call.tools.map(({ name, description, input }) => ({
    type: 'function' as const,
    function: { name, description, parameters: input },
  }));
  const system = instructions ? [{ role: 'system' as const, content: instructions }] : [];
  return {
    ...optionalFields(settings, settings.stream ? { stream_options: { include_usage: true } } : {}),
    model: settings.model,
    messages: [...system, ...withMediaAfterResults(call.messages).map((message) => toMessage(message, call))],
    tools: tools.length > 0 ? tools : undefined,
    tool_choice: call.toolChoice,
    [outputLimitField(settings)]: call.maxOutputTokens,
  };
}

/** A tool message holds only text here, so the files of a round's results follow them in a user message. */
function withMediaAfterResults(messages: WireMessage[]): WireMessage[] {
  const held: Media[] = [];
  return messages.flatMap((message, place): WireMessage[] => {
    if (message.role !== 'tool') return [message];
    held.push(...(message.media ?? []));
    const result = { ...message, text: message.text || 'The file follows.' };
    if (held.length === 0 || messages[place + 1]?.role === 'tool') return [result];
    return [result, { role: 'user', text: RESULT_FILES, media: held.splice(0) }];
  });
}

/** `detail: high` bounds an image's tokens. By default, newer models take it at its full size. */
function filePart(media: Media, url: string): OpenAI.ChatCompletionContentPart {
  if (media.kind === 'image') return { type: 'image_url', image_url: { url, detail: 'high' } };
  return { type: 'file', file: { filename: pdfName(media), file_data: url } };
}

function toMessage(
  message: WireMessage,
  { settings: { model }, exchange }: ProviderCall,
): OpenAI.ChatCompletionMessageParam {
  if (message.role === 'user') {
    if (!message.media) return { role: 'user', content: message.text };
    const content = toParts<OpenAI.ChatCompletionContentPart>(
      message,
      (text) => ({ type: 'text', text }),
      (media) => filePart(media, exchange.dataUrlOf(media)),
    );
    return { role: 'user', content };
  }
  if (message.role === 'tool') return { role: 'tool', tool_call_id: message.callId, content: labelledResult(message) };
  const native = message.native as OpenAiNative | undefined;
  const calls = message.calls.map(({ id, ...called }, position) => ({
    ...(position === 0 && needsThoughtSignatures(model) && UNSIGNED),
    ...native?.calls[position],
    id,
    type: 'function' as const,
    function: called,
  }));
  const content = (native?.inline ?? '') + message.text;
  return {
    ...native?.message,
    role: 'assistant',
    content: content.trim() ? content : null,
    tool_calls: calls.length > 0 ? calls : undefined,
  };
}
