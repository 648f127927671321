import { isRecord, parseJson } from '../../domain/base/json.ts';
import { embeddedIn } from '../../domain/models/embedded-files.ts';
import type { HttpRequest } from '../../domain/models/fetch.ts';
import {
  imageTokensOf,
  MAX_READ_BYTES,
  type Measure,
  PER_REQUEST,
  tokensOf,
  type Unreadable,
} from '../../domain/models/media.ts';
import type { ModelSettings } from '../../domain/models/model.ts';
import { outputLimitField } from './openai.ts';
import { count } from './provider.ts';

const LIMIT_FIELDS = ['max_completion_tokens', 'max_tokens', 'max_output_tokens'];
/** Tokens that a provider adds of its own, such as a preamble on how to call tools. */
const OVERHEAD_TOKENS = 600;
/** An image that is not shrunk costs a token for each patch, times this on OpenAI's smallest models. */
const PATCH = { pixels: 32, tokens: 2.46 };
const MAY_HOLD_FILES = /"(image_url|input_image|file_data|source)"/;

/** Budgets a request from a framework's SDK: bounds its tokens, caps its output, and asks for usage in the reply. */
export function metering({ url, body: text }: HttpRequest, spec: ModelSettings) {
  const json = parseJson(text ?? '');
  const body = isRecord(json) ? json : {};
  const { pathname } = new URL(url);
  const isChat = pathname.endsWith('/chat/completions');
  const usualField = isChat
    ? outputLimitField({ ...spec, baseUrl: url })
    : pathname.endsWith('/responses') && 'max_output_tokens';
  const field = isRecord(json) && (LIMIT_FIELDS.find((name) => typeof body[name] === 'number') ?? usualField);
  const asked = field && count(body[field]);
  const choices = count(body.n) || 1;
  const streams = body.stream === true;
  const addsUsage = isChat && streams && !body.stream_options && spec.parameters?.stream_options !== null;

  return {
    streams,
    need: {
      // A token is at least a byte.
      inputTokens: Buffer.byteLength(text ?? '') + OVERHEAD_TOKENS,
      maxOutputTokens: (asked || spec.maxOutputTokens) * choices,
    },
    /** The body with its output capped. Returns the original bytes if nothing changes, since they may be signed. */
    bodyWithin(outputTokens: number): string | undefined {
      const limit = Math.floor(outputTokens / choices);
      if (!field || (limit === asked && !addsUsage)) return text;
      return JSON.stringify({ ...body, [field]: limit, ...(addsUsage && { stream_options: { include_usage: true } }) });
    },
    /** Removes the usage chunk that we added: code that did not ask for it may not expect a chunk without choices. */
    asAsked: (reply: string) => (addsUsage ? reply.replace(/^data:.*(\r?\n){2}/gm, unlessUsage) : reply),
  };
}

/**
 * The most that a request's images and PDFs cost, and the `bytes` of base64 that this stands in for. A file that cannot
 * be measured is left to count as text.
 */
export async function tokensOfFiles(
  { body = '' }: HttpRequest,
  spec: ModelSettings,
  measureOf: (type: string, data: string) => Promise<Measure | Unreadable>,
): Promise<{ bytes: number; tokens: number }> {
  const total = { bytes: 0, tokens: 0 };
  for (const { kind, type, data, fullSize } of MAY_HOLD_FILES.test(body) ? embeddedIn(parseJson(body)) : []) {
    const measure = data && Buffer.byteLength(data, 'base64') <= MAX_READ_BYTES && (await measureOf(type, data));
    if (!measure || 'unreadable' in measure || measure.kind === 'other') {
      if (kind === 'image') total.tokens += imageTokensOf(spec);
      continue;
    }
    const patches =
      measure.kind === 'image' && fullSize
        ? Math.ceil(measure.width / PATCH.pixels) * Math.ceil(measure.height / PATCH.pixels)
        : 0;
    total.tokens += Math.max(tokensOf(measure, spec).most, Math.ceil(patches * PATCH.tokens));
    // The text of so long a PDF was not counted.
    if (measure.kind === 'image' || measure.pages <= PER_REQUEST.pages) total.bytes += data.length;
  }
  return total;
}

function unlessUsage(event: string): string {
  const chunk = parseJson(event.slice('data:'.length));
  return isRecord(chunk) && chunk.usage && !(Array.isArray(chunk.choices) && chunk.choices.length > 0) ? '' : event;
}
