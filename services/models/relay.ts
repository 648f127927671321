import { messageOf } from '../../domain/failure.ts';
import { type FetchResult, type HttpRequest, isCredential } from '../../domain/fetch.ts';
import { isRecord } from '../../domain/json.ts';
import { ModelError, type ModelSettings } from '../../domain/model.ts';
import { clip } from '../../domain/text.ts';
import { classify, neverConnected, retryAfterMs, rootCause, wordsOf } from './errors.ts';
import { parseJson } from './json-text.ts';
import { outputLimitField } from './openai.ts';
import { type Overheard, Overhearing } from './overhearing.ts';
import { withoutSecrets } from './secrets.ts';

export type Relayed = Overheard & { result: FetchResult };

const LIMIT_FIELDS = ['max_completion_tokens', 'max_tokens', 'max_output_tokens'];
/** Tokens that a provider adds of its own, such as a preamble on how to call tools. */
const OVERHEAD_TOKENS = 600;
const MAX_REPLY_CHARS = 32_000_000;
const MAX_ERROR_TEXT = 2000;
const NO_TOKENS = { input: 0, cacheRead: 0, cacheWrite: 0, output: 0 };

/** Passes on a request that someone else's SDK wrote. Only its output limit is changed, to what the budget allows. */
export function relay(http: HttpRequest, spec: ModelSettings) {
  const json = parseJson(http.body ?? '');
  const body = isRecord(json) ? json : {};
  const field = LIMIT_FIELDS.find((name) => typeof body[name] === 'number') ?? usualLimitField(http.url, spec);
  const choices = Number(body.n) || 1;
  const limit = field && typeof body[field] === 'number' ? body[field] : spec.maxOutputTokens;
  return {
    // A token is at least a byte.
    need: { inputTokens: Buffer.byteLength(http.body ?? '') + OVERHEAD_TOKENS, maxOutputTokens: limit * choices },
    send(allowed: number, options: { signal: AbortSignal; onText(text: string): void }) {
      const limited =
        field && isRecord(json) ? JSON.stringify({ ...json, [field]: Math.floor(allowed / choices) }) : http.body;
      return exchange({ ...http, body: limited }, spec, options);
    },
  };
}

function usualLimitField(url: string, spec: ModelSettings): string | undefined {
  const { pathname } = new URL(url);
  if (pathname.endsWith('/chat/completions')) return outputLimitField({ ...spec, baseUrl: url });
  return pathname.endsWith('/responses') ? 'max_output_tokens' : undefined;
}

/** What another try may mend is thrown. A refusal of the request itself is the SDK's to read. */
async function exchange(
  { url, method, headers, body }: HttpRequest,
  spec: ModelSettings,
  { signal, onText }: { signal: AbortSignal; onText(text: string): void },
): Promise<Relayed> {
  const { host, origin, searchParams } = new URL(url);
  const credentials = [...headers, ...searchParams].filter(([name]) => isCredential(name));
  const redact = (text: string) =>
    withoutSecrets(text, { ...spec, baseUrl: origin, headers: Object.fromEntries(credentials) });
  const error = (...[kind, what, details]: ConstructorParameters<typeof ModelError>) =>
    new ModelError(kind, `${spec.model} at ${host} ${clip(redact(what), MAX_ERROR_TEXT)}`, details);

  const heard = new Overhearing(onText);
  let response: Response;
  let text = '';
  try {
    const sent = headers.filter(([name]) => name !== 'content-length');
    response = await fetch(url, { method, headers: sent, body, signal, redirect: 'manual' });
    for await (const piece of response.body?.pipeThrough(new TextDecoderStream()) ?? []) {
      text += piece;
      if (text.length > MAX_REPLY_CHARS) throw new Error(`it is over ${MAX_REPLY_CHARS} characters`);
      if (response.ok && isStream(response)) heard.feed(piece);
    }
  } catch (thrown) {
    throw error('transient', `gave no whole answer: ${messageOf(rootCause(thrown))}`, {
      maybeBilled: !neverConnected(thrown),
    });
  }

  const { status } = response;
  const result = { status, contentType: response.headers.get('content-type') ?? undefined, body: text };
  if (!response.ok) {
    const kind = classify(status, text);
    if (kind === 'rejected' || kind === 'context_overflow')
      return { result: { ...result, body: redact(text) }, tokens: NO_TOKENS };
    throw error(kind, `answered ${status}: ${wordsOf(text)}`, {
      maybeBilled: false,
      status,
      retryAfterMs: retryAfterMs(response.headers),
    });
  }
  if (!isStream(response)) heard.add(parseJson(text));
  else if (heard.error)
    throw error(classify(undefined, heard.error), `failed while answering: ${wordsOf(heard.error)}`, {
      maybeBilled: true,
    });
  else if (heard.cutShort) throw error('transient', 'stopped in mid-answer', { maybeBilled: true });
  return { result, ...heard.summary };
}

function isStream({ headers }: Response): boolean {
  return headers.get('content-type')?.startsWith('text/event-stream') ?? false;
}
