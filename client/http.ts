import type { Page } from '../domain/base/page.ts';
import type { ProblemDocument } from '../domain/base/problem.ts';
import { isOverLimit, MIN_RETRY_WAIT_MS, pause, retryAfterMs } from './retry.ts';

export interface ClientOptions {
  url: string;
  /** A key, or a token of the configured provider. Without one, a browser's session cookie is used. */
  key?: string;
  /** With a channel's key: the id, address or alias of the person to act for. */
  onBehalfOf?: string;
  /** The most that one rate-limited request waits in total for Retry-After. 30 s by default; 0 never waits. */
  maxRetryWaitMs?: number;
}

export interface RequestOptions {
  query?: Record<string, string | number | boolean | string[] | undefined>;
  /** Sent as JSON. */
  body?: unknown;
  file?: { bytes: Uint8Array | Blob; contentType: string };
  headers?: Record<string, string | undefined>;
  signal?: AbortSignal;
}

export interface PageOptions {
  limit?: number;
  cursor?: string;
}

export interface Once {
  /** Makes the request safe to repeat after a `ConnectionError`. */
  idempotencyKey?: string;
}

/** The API refused the request. */
export class ApiError extends Error {
  override readonly name = 'ApiError';
  readonly status: number;
  readonly code: string;
  readonly problem: ProblemDocument;
  /** How long the reply asked to wait before trying again. */
  readonly retryAfterMs: number | undefined;

  constructor(problem: ProblemDocument, retryAfterMs?: number) {
    super(problem.detail);
    this.status = problem.status;
    this.code = problem.code;
    this.problem = problem;
    this.retryAfterMs = retryAfterMs;
  }
}

/** No reply came. The request may or may not have taken effect. */
export class ConnectionError extends Error {
  override readonly name = 'ConnectionError';
}

export class Http {
  /** The CSRF token of the session that was last read. */
  csrfToken: string | undefined;
  readonly #options: ClientOptions;

  constructor(options: ClientOptions) {
    this.#options = { ...options, url: options.url.replace(/\/+$/, '') };
  }

  async json<Reply>(method: string, path: string, options?: RequestOptions): Promise<Reply> {
    const response = await this.send(method, path, options);
    const text = await response.text().catch((cause) => this.#lost(cause, options?.signal));
    try {
      return text ? JSON.parse(text) : (undefined as Reply);
    } catch {
      throw new ConnectionError(`The reply from ${this.#options.url} is not JSON. Is that Godwit's address?`);
    }
  }

  list<Item>(path: string, query: object = {}): Promise<Page<Item>> {
    return this.json('GET', path, { query: { ...query } });
  }

  /** Retries on 429. A rate-limited request has had no effect, so any method is safe to repeat. */
  async send(method: string, path: string, options: RequestOptions = {}): Promise<Response> {
    let remainingMs = this.#options.maxRetryWaitMs ?? 30_000;
    for (;;) {
      const response = await this.#sendOnce(method, path, options);
      if (response.ok) return response;
      const error = new ApiError(await toProblem(response), retryAfterMs(response));
      const waitMs = Math.max(error.retryAfterMs ?? Infinity, MIN_RETRY_WAIT_MS);
      if (!isOverLimit(error) || waitMs > remainingMs) throw error;
      remainingMs -= waitMs;
      await pause(waitMs, options.signal);
    }
  }

  async #sendOnce(method: string, path: string, options: RequestOptions): Promise<Response> {
    const { query = {}, body, file, signal } = options;
    const url = new URL(this.#options.url + path);
    for (const [name, value] of Object.entries(query)) {
      for (const item of [value ?? []].flat()) url.searchParams.append(name, String(item));
    }
    const headers = new Headers();
    if (this.#options.onBehalfOf) headers.set('on-behalf-of', encodeURIComponent(this.#options.onBehalfOf));
    if (file || body !== undefined) headers.set('content-type', file?.contentType ?? 'application/json');
    const { key } = this.#options;
    const credential = key === undefined ? { 'x-csrf-token': this.csrfToken } : { authorization: `Bearer ${key}` };
    for (const [name, value] of Object.entries({ ...credential, ...options.headers })) {
      if (!value) continue;
      // Refused here because the error of `Headers` would quote the value, which may be a key.
      if (/[^ -~]/.test(value.trim())) throw new TypeError(`The ${name} header can hold only printable ASCII.`);
      headers.set(name, value);
    }

    const sent = (file?.bytes as Uint8Array<ArrayBuffer> | Blob | undefined) ?? toJson(body);
    return fetch(url, { method, headers, body: sent, signal }).catch((cause) => this.#lost(cause, signal));
  }

  #lost(cause: unknown, signal?: AbortSignal): never {
    signal?.throwIfAborted();
    throw new ConnectionError(`No reply from Godwit at ${this.#options.url}.`, { cause });
  }
}

/**
 * The API takes every digit of an integer as meant. So a `bigint` is written in full, and a `number` that is too large
 * to be exact is written with an exponent, rather than padded with zeros.
 */
function toJson(body: unknown): string | undefined {
  const mark = `number-${Math.random()}:`;
  const text = JSON.stringify(body, (_key, part) => {
    if (typeof part === 'bigint') return mark + part;
    return Number.isInteger(part) && !Number.isSafeInteger(part) ? mark + part.toExponential() : part;
  });
  return text?.replace(new RegExp(`"${mark}([^"]+)"`, 'g'), '$1');
}

export function once({ idempotencyKey }: Once = {}) {
  return { 'idempotency-key': idempotencyKey };
}

/** A path whose interpolated ids are escaped. */
export function path(parts: TemplateStringsArray, ...ids: string[]): string {
  return String.raw(parts, ...ids.map(encodeURIComponent));
}

/** Every item of a list, fetching pages as needed. */
export async function* paginate<Item>(list: (cursor?: string) => Promise<Page<Item>>): AsyncGenerator<Item> {
  let cursor: string | undefined;
  do {
    const page = await list(cursor);
    yield* page.items;
    cursor = page.nextCursor ?? undefined;
  } while (cursor);
}

/** A proxy in front of the API may answer in its own format. */
async function toProblem(response: Response): Promise<ProblemDocument> {
  const { status, statusText: title } = response;
  const sent = (await response.json().catch(() => undefined)) as ProblemDocument | undefined;
  return sent?.code ? sent : { type: 'about:blank', title, status, code: 'http_error', detail: `${status} ${title}` };
}
