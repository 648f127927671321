import { Agent, fetch as request } from 'undici';
import { isError, messageOf, RetryableError, ToolError } from '../../domain/failure.ts';
import { clip } from '../../domain/text.ts';
import type { Redact } from './credentials.ts';

/** The tool's own timeout is the only one: by default, `fetch` gives up after five minutes. */
const dispatcher = new Agent({ headersTimeout: 0, bodyTimeout: 0 });

/** Failures before the first byte of a request is sent: finding the host, connecting, and TLS. */
const NEVER_CONNECTED = /^UND_ERR_CONNECT_TIMEOUT$|CERT|^UNABLE_TO_|^ERR_SSL_WRONG_VERSION_NUMBER$/;

/** The server did nothing, and the agent is not at fault: a wrong credential is for an operator to mend. */
const NOT_NOW = [401, 407, 408, 425, 429, 503];

const MAX_ERROR_BYTES = 64_000;
const MAX_DETAIL_CHARS = 2000;

/** One request, to this address and no other. */
export async function send(url: string | URL, init: RequestInit = {}): Promise<Response> {
  try {
    return await (request as unknown as typeof fetch)(url, { ...init, redirect: 'manual', dispatcher } as never);
  } catch (error) {
    const cause = (error instanceof Error && error.cause) || error;
    if (neverConnected(cause)) throw new RetryableError(`The server could not be reached: ${messageOf(cause)}`);
    throw new Error(`The connection failed: ${messageOf(cause)}`);
  }
}

function neverConnected(error: unknown): boolean {
  if (error instanceof AggregateError) return error.errors.every(neverConnected);
  const { syscall, code = '' } = error as NodeJS.ErrnoException;
  return syscall === 'connect' || syscall === 'getaddrinfo' || NEVER_CONNECTED.test(code);
}

/** The text of a body, of which no more than `maxBytes` is held. */
export async function readText(response: Response, maxBytes: number): Promise<{ text: string; whole: boolean }> {
  const decoder = decoderFor(response.headers.get('content-type') ?? '');
  let [text, room] = ['', maxBytes];
  for await (const chunk of response.body ?? []) {
    text += decoder.decode(chunk.subarray(0, room), { stream: true });
    room -= chunk.length;
    if (room < 0) return { text, whole: false };
  }
  return { text: text + decoder.decode(), whole: true };
}

function decoderFor(contentType: string) {
  try {
    return new TextDecoder(/charset="?([\w-]+)/i.exec(contentType)?.[1]);
  } catch {
    return new TextDecoder();
  }
}

/** What a status outside 2xx means. The class of the error tells the engine whether the call may have had an effect. */
export async function errorOf(response: Response, redact: Redact): Promise<Error> {
  const { status, headers } = response;
  const { text } = await readText(response, MAX_ERROR_BYTES).catch(() => ({ text: '' }));
  const page = headers.get('content-type')?.includes('html');
  const detail = clip((page ? wordsOf(redact(text)) : redact(text)).trim(), MAX_DETAIL_CHARS);
  if (status < 400) return new Error(`The server answered ${status}, and no redirect is followed. Correct the url.`);

  const message = `The server answered ${status}${detail ? `: ${detail}` : '.'}`;
  const retryAfterMs = retryAfter(headers.get('retry-after'));
  if (NOT_NOW.includes(status) || (status === 409 && retryAfterMs !== undefined)) {
    return new RetryableError(message, { retryAfterMs });
  }
  return status < 500 ? new ToolError(message, { code: `http_${status}` }) : new Error(message);
}

function wordsOf(html: string): string {
  return html.replace(/<(script|style)\b.*?(<\/\1>|$)|<[^<>]*>/gis, ' ').replace(/\s+/g, ' ');
}

function retryAfter(header: string | null): number | undefined {
  if (!header) return undefined;
  const pauseMs = /^[\d.]+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return Number.isNaN(pauseMs) ? undefined : Math.max(0, pauseMs);
}

/** The call was made, so the agent is told, and nothing calls again. */
export function unusable(why: string): ToolError {
  return new ToolError(`The tool ran, but its result ${why}.`, { code: 'unusable_result' });
}

/** An error of the same class without secrets. It is a new one, since a stack and a cause repeat the message. */
export function redactError(error: unknown, redact: Redact): Error {
  const message = redact(messageOf(error));
  if (isError(error, 'ToolError')) return new ToolError(message, { code: error.code });
  if (isError(error, 'RetryableError')) return new RetryableError(message, { retryAfterMs: error.retryAfterMs });
  return new Error(message);
}
