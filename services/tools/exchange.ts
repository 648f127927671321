import { isUtf8 } from 'node:buffer';
import { legacyHookDecode, normalizeEncoding } from '@exodus/bytes/encoding.js';
import { fetch as request } from 'undici';
import { MIMEType } from 'whatwg-mimetype';
import { isError, messageOf, RetryableError, ToolError } from '../../domain/base/failure.ts';
import { clip } from '../../domain/base/text.ts';
import { StreamedBody } from '../files/streamed-body.ts';
import { signatureOf } from '../files/text.ts';
import { neverConnected, retryAfterMs } from '../http.ts';
import type { Redact } from './credentials.ts';

/** The server did nothing, and the agent is not at fault. That includes 401: an operator must fix the credential. */
const RETRYABLE_STATUSES = [401, 407, 408, 425, 429, 503];

const TEXT_TYPE = /^text\/|json|[/+]xml|yaml|javascript|urlencoded/i;

const MAX_ERROR_BYTES = 64_000;
const MAX_DETAIL_CHARS = 2000;

export type Sent = Omit<RequestInit, 'body'> & { body?: RequestInit['body'] | StreamedBody };

/** Sends one request, and follows no redirect. */
export async function send(url: string | URL, { body, ...init }: Sent = {}): Promise<Response> {
  try {
    if (body instanceof StreamedBody) return await body.send(url, init);
    return await (request as unknown as typeof fetch)(url, { body, ...init, redirect: 'manual' });
  } catch (error) {
    const cause = (error instanceof Error && error.cause) || error;
    if (neverConnected(cause)) throw new RetryableError(`The server could not be reached: ${messageOf(cause)}`);
    throw new Error(`The connection failed: ${messageOf(cause)}`);
  }
}

/** The text of a body, truncated at `maxBytes`. */
export async function readText(response: Response, maxBytes: number) {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of response.body ?? []) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > maxBytes) break;
  }
  const bytes = Buffer.concat(chunks, Math.min(size, maxBytes));
  const whole = size <= maxBytes;
  return { text: decodeBody(bytes, response.headers, whole), bytes, whole };
}

/** Bytes that are not valid in the stated charset become U+FFFD. A body that is not `whole` may end inside a character. */
export function decodeBody(bytes: Uint8Array, headers: Headers, whole: boolean): string {
  const charset = MIMEType.parse(headers.get('content-type') ?? '')?.parameters.get('charset') ?? '';
  const text = legacyHookDecode(bytes, normalizeEncoding(charset) ?? 'utf-8');
  return whole ? text : text.replace(/\ufffd$/, '');
}

/** Whether `text`, the decoded body, has lost or garbled its bytes. */
export function isBinary(bytes: Uint8Array, text: string, type: string | null): boolean {
  const isDamaged = text.includes('\ufffd') && !isUtf8(bytes);
  return isDamaged || (text.includes('\0') && !TEXT_TYPE.test(type ?? ''));
}

/** An error's text with a few wrong letters still says what is wrong. Anything else is named. */
async function errorText(response: Response): Promise<string> {
  const { text, bytes, whole } = await readText(response, MAX_ERROR_BYTES);
  const type = response.headers.get('content-type');
  const isText = !signatureOf(bytes) && (TEXT_TYPE.test(type ?? 'text/') || !isBinary(bytes, text, type));
  return isText ? text : `[${whole ? '' : 'over '}${bytes.length} bytes of ${type ?? 'binary data'}]`;
}

/** What a status outside 2xx means. The class of the error tells the engine whether the call may have had an effect. */
export async function errorOf(response: Response, redact: Redact): Promise<Error> {
  const { status, headers } = response;
  const text = await errorText(response).catch(() => '');
  const page = headers.get('content-type')?.includes('html');
  const detail = clip((page ? stripTags(redact(text)) : redact(text)).trim(), MAX_DETAIL_CHARS);
  if (status < 400) return new Error(`The server answered ${status}, and no redirect is followed. Correct the url.`);

  const message = `The server answered ${status}${detail ? `: ${detail}` : '.'}`;
  const pauseMs = retryAfterMs(headers);
  if (RETRYABLE_STATUSES.includes(status) || (status === 409 && pauseMs !== undefined)) {
    return new RetryableError(message, { retryAfterMs: pauseMs });
  }
  return status < 500 ? new ToolError(message, { code: `http_${status}` }) : new Error(message);
}

function stripTags(html: string): string {
  return html.replace(/<(script|style)\b.*?(<\/\1>|$)|<[^<>]*>/gis, ' ').replace(/\s+/g, ' ');
}

/** The call took effect, so this is a `ToolError`: it goes to the agent, and is not retried. */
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
