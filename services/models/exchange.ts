import { toMs } from '../../domain/base/duration.ts';
import { messageOf } from '../../domain/base/failure.ts';
import { isRecord } from '../../domain/base/json.ts';
import { clip } from '../../domain/base/text.ts';
import {
  type CallOptions,
  type Media,
  ModelError,
  type ModelErrorKind,
  type ModelSettings,
} from '../../domain/models/model.ts';
import { Base64Slots, type OpenFile, StreamedBody } from '../files/streamed-body.ts';
import { neverConnected, retryAfterMs, rootCause } from '../http.ts';
import { classify, errorMessageOf, hintFor } from './errors.ts';
import { ExactLines, wellFormedJson } from './json-text.ts';
import { withoutSecrets } from './secrets.ts';

const OPENAI = 'https://api.openai.com/v1';
const DEFAULT_ADDRESS = { openai: OPENAI, 'openai-responses': OPENAI, anthropic: 'https://api.anthropic.com' };
/** The SDKs add headers from environment variables that may be meant for another server. Only these pass. */
const SDK_HEADERS = ['accept', 'content-type', 'user-agent', 'anthropic-version'];
const MAX_ERROR_TEXT = 2000;
const MAX_ERROR_BODY = 200_000;
/** A stream spends about 300 bytes on each token. */
const MAX_REPLY_BYTES = 64_000_000;

/** One HTTP request to a model server. It wraps the SDK's `fetch`, so it knows how far a failed request got. */
export class Exchange {
  readonly signal: AbortSignal;
  readonly #settings: ModelSettings;
  readonly #address: URL;
  readonly #callerSignal: AbortSignal;
  readonly #ending = new AbortController();
  readonly #end = () => this.#ending.abort();
  readonly #slots = new Base64Slots();
  readonly #openFile: OpenFile | undefined;
  #stallTimer: NodeJS.Timeout | undefined;
  #stalled = false;
  #sent = false;
  #networkError: unknown;
  #response: Response | undefined;
  #errorBody = '';

  constructor(settings: ModelSettings, { signal, openFile }: CallOptions) {
    this.#settings = settings;
    this.#openFile = openFile;
    this.#address = addressOf(settings);
    this.#callerSignal = signal;
    this.signal = this.#ending.signal;
    if (signal.aborted) this.#end();
    signal.addEventListener('abort', this.#end);
  }

  /** Options for both SDKs. They read any option that is left out from the environment. */
  get clientOptions() {
    return {
      baseURL: this.#address.origin + this.#address.pathname,
      defaultQuery: Object.fromEntries(this.#address.searchParams),
      // Never sent. With no key, one SDK refuses to start and the other searches the machine for one.
      apiKey: 'unused',
      maxRetries: 0,
      timeout: toMs(this.#settings.timeout),
      logLevel: 'off' as const,
      fetch: (url: string | URL | Request, init?: RequestInit) => this.#fetch(url, init),
    };
  }

  /** Stands for a file's base64 in the body. The bytes are read only as the request is sent. */
  base64Of({ file }: Media): string {
    return this.#slots.slotFor(file);
  }

  dataUrlOf(media: Media): string {
    return `data:${media.type};base64,${this.base64Of(media)}`;
  }

  /** Closes the connection, unless its reply was read to the end. */
  close(): void {
    clearTimeout(this.#stallTimer);
    this.#callerSignal.removeEventListener('abort', this.#end);
    this.#end();
  }

  /** Converts whatever an SDK or a decoder threw into a `ModelError`. */
  explain(thrown: unknown): ModelError {
    const response = this.#response;
    if (response && !response.ok) {
      const { status, headers } = response;
      const words = status < 400 ? 'redirects are not followed; correct baseUrl' : errorMessageOf(this.#errorBody);
      const details = { maybeBilled: false, status, retryAfterMs: retryAfterMs(headers) };
      return this.#error(
        classify(status, this.#errorBody),
        `answered ${status}: ${words}${hintFor(this.#errorBody)}`,
        details,
      );
    }
    const billing = { maybeBilled: this.#sent && !neverConnected(this.#networkError) };
    const { stream, stallTimeout } = this.#settings;
    if (this.#stalled) return this.#error('transient', `sent nothing for ${stallTimeout}, its stallTimeout`, billing);
    if (this.#callerSignal.aborted) {
      return this.#error('transient', `was cut off: ${messageOf(this.#callerSignal.reason)}`, billing);
    }
    if (!this.#sent) return this.#error('rejected', `was not called: ${messageOf(thrown)}`, billing);
    if (!response) {
      return this.#error('transient', `gave no answer: ${messageOf(rootCause(this.#networkError))}`, billing);
    }
    const type = response.headers.get('content-type') ?? '';
    if (type.startsWith('text/html')) {
      return this.#error('rejected', 'answered with a web page; correct baseUrl', billing);
    }
    // Both SDKs put an error that arrives inside a stream in `error`.
    if (isRecord(thrown) && thrown.error) {
      const body = JSON.stringify(thrown.error);
      return this.#error(classify(undefined, body), `failed while answering: ${errorMessageOf(body)}`, billing);
    }
    if (stream && type.startsWith('application/json')) {
      return this.#error('transient', 'sent JSON in place of a stream; set stream: false', billing);
    }
    // A parser's message quotes a piece of the text, which could be a piece of a secret.
    const cause = thrown instanceof SyntaxError ? 'it is not JSON' : messageOf(thrown);
    return this.#error('transient', `sent a broken reply: ${cause}`, billing);
  }

  #error(kind: ModelErrorKind, what: string, details: ConstructorParameters<typeof ModelError>[2]): ModelError {
    const words = clip(withoutSecrets(what, this.#settings), MAX_ERROR_TEXT);
    return new ModelError(kind, `${this.#settings.model} at ${this.#address.host} ${words}`, details);
  }

  async #fetch(url: string | URL | Request, init: RequestInit = {}): Promise<Response> {
    const headers = headersFor(this.#settings, new Headers(init.headers));
    const body = wellFormedJson(String(init.body));
    this.signal.throwIfAborted();
    if (this.#settings.stream) this.#watchForStall();
    this.#sent = true;
    const response = await this.#send(url, { ...init, headers }, body).catch((error) => {
      this.#networkError = error;
      throw error;
    });
    this.#response = response;
    this.#stallTimer?.refresh();
    const watched = new Response(response.body?.pipeThrough(this.#watcher(), { signal: this.signal }), response);
    if (response.ok) return watched;
    // Read here, as an SDK drops an error body that is not in its own provider's shape.
    this.#errorBody = (await watched.text().catch(() => '')).slice(0, MAX_ERROR_BODY);
    throw new Error(`HTTP ${response.status}`);
  }

  #send(url: string | URL | Request, init: RequestInit, json: string): Promise<Response> {
    const parts = this.#slots.fill(json);
    if (parts.length === 1 || !this.#openFile) return fetch(url, { ...init, body: json, redirect: 'manual' });
    const body = new StreamedBody(parts, this.#openFile);
    body.onProgress = () => this.#stallTimer?.refresh();
    return body.send(String(url), init);
  }

  /** Any bytes reset the stall timer, not only events: the SDKs hide the pings that servers send during thinking. */
  #watcher() {
    let size = 0;
    const lines = new ExactLines();
    return new TransformStream<Uint8Array, Uint8Array>({
      transform: (bytes, stream) => {
        size += bytes.length;
        if (size > MAX_REPLY_BYTES) throw new Error(`it is over ${MAX_REPLY_BYTES / 1e6} MB`);
        this.#stallTimer?.refresh();
        stream.enqueue(lines.add(bytes));
      },
      flush: (stream) => stream.enqueue(lines.rest()),
    });
  }

  #watchForStall() {
    this.#stallTimer = setTimeout(() => {
      this.#stalled = true;
      this.#end();
    }, toMs(this.#settings.stallTimeout));
  }
}

export function addressOf({ baseUrl, api }: ModelSettings): URL {
  return new URL(baseUrl ?? DEFAULT_ADDRESS[api]);
}

/** The model's key and configured headers, over those of an SDK's that may pass. `more` names others that may. */
export function headersFor(
  { apiKey, headers: configured = {} }: ModelSettings,
  fromSdk: Headers,
  more: string[] = [],
): Headers {
  const headers = new Headers([...fromSdk].filter(([name]) => SDK_HEADERS.includes(name) || more.includes(name)));
  if (apiKey) headers.set('authorization', `Bearer ${apiKey}`);
  for (const [name, value] of Object.entries(configured)) headers.set(name, value);
  return headers;
}
