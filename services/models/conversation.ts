import { isRecord, parseJson } from '../../domain/base/json.ts';
import type { Media, ModelRequest, ModelSettings, ToolCall } from '../../domain/models/model.ts';
import { wellFormedJson } from './json-text.ts';
import type { Offers } from './tool-offers.ts';

/** Here every call has a unique legal id, a legal name, a JSON object for arguments, and one result. */
export type WireMessage =
  | { role: 'user'; text: string; media?: Media[] }
  | { role: 'assistant'; text: string; calls: ToolCall[]; native: unknown }
  | { role: 'tool'; text: string; callId: string; isError: boolean; media?: Media[] };

const LEGAL_ID = { openai: /^[!-~]{1,40}$/, 'openai-responses': /^[\w-]{1,64}$/, anthropic: /^[\w-]{1,64}$/ };
const EMPTY = '(empty)';

/**
 * Repairs a conversation so that providers accept it, whatever the model did. Each repair depends only on earlier
 * messages, so a longer conversation starts with the same bytes, as prompt caches and signed thinking require.
 */
export function toConversation(request: ModelRequest, offers: Offers, settings: ModelSettings): WireMessage[] {
  const wire: WireMessage[] = [];
  const uniqueId = uniqueIds(LEGAL_ID[settings.api]);
  let unanswered: string[] = [];

  function closeCalls() {
    for (const callId of unanswered) wire.push({ role: 'tool', callId, text: 'No result.', isError: true });
    unanswered = [];
  }

  function ensureModelIsNext() {
    closeCalls();
    if ((wire.at(-1)?.role ?? 'assistant') === 'assistant') wire.push({ role: 'user', text: 'Continue.' });
  }

  for (const message of request.messages) {
    const media = message.role === 'assistant' ? undefined : message.media;
    const text = message.text.trim() || media ? message.text : EMPTY;
    if (message.role === 'assistant') {
      ensureModelIsNext();
      const calls = message.calls.map((call) => ({
        id: uniqueId(call.id),
        name: call.name.replace(/[^\w-]/g, '_').slice(0, 64) || 'unnamed',
        arguments: objectText(offers.wrap(call).arguments),
      }));
      const isOurs = message.native?.api === settings.api && message.native.model === settings.model;
      const native = isOurs && !request.withoutReasoning ? message.native?.value : undefined;
      wire.push({ role: 'assistant', text: calls.length > 0 ? message.text : text, calls, native });
      unanswered = calls.map(({ id }) => id);
      continue;
    }
    const callId = message.role === 'tool' ? unanswered.shift() : undefined;
    if (message.role === 'tool' && callId) {
      wire.push({ role: 'tool', callId, text, isError: message.isError ?? false, media });
    } else {
      closeCalls();
      wire.push({ role: 'user', text, media });
    }
  }
  ensureModelIsNext();
  return wire;
}

/** OpenAI's formats have no flag for a failed call, so the text must say it. */
export function labelledResult({ text, isError }: { text: string; isError: boolean }): string {
  return isError && !/^error\b/i.test(text) ? `Error: ${text}` : text;
}

/** A message's text, and then each file after its label, as a provider's content parts. */
export function toParts<Part>(
  { text, media = [] }: { text: string; media?: Media[] },
  textPart: (text: string) => Part,
  filePart: (media: Media) => Part,
): Part[] {
  return [...(text.trim() ? [textPart(text)] : []), ...media.flatMap((each) => [textPart(each.label), filePart(each)])];
}

/** OpenAI goes by the extension of a PDF's name. */
export function pdfName({ file: { name } }: Media): string {
  return name.endsWith('.pdf') ? name : `${name}.pdf`;
}

function uniqueIds(legal: RegExp): (wanted: string) => string {
  const taken = new Set<string>();
  let made = 0;
  return (wanted) => {
    let id = wanted;
    // Nine letters and digits: the only form that Mistral's models take.
    while (!legal.test(id) || taken.has(id)) id = `call${String(++made).padStart(5, '0')}`;
    taken.add(id);
    return id;
  };
}

/** Servers parse the arguments of earlier calls, so a non-object is wrapped, which still shows the model its error. */
function objectText(text: string): string {
  if (!text.trim()) return '{}';
  return wellFormedJson(isRecord(parseJson(text)) ? text : JSON.stringify({ invalid_arguments: text }));
}
