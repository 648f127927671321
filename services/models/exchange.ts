import { StringDecoder } from 'node:string_decoder';
import { createParser } from 'eventsource-parser';
import { type Dispatcher, request } from 'undici';
import { quoteLongIntegers } from '../../domain/base/digits.ts';
import { toMs } from '../../domain/base/duration.ts';
import { messageOf } from '../../domain/base/failure.ts';
import { isRecord, parseJson } from '../../domain/base/json.ts';
import { clip } from '../../domain/base/text.ts';
import {
  type CallOptions,
  type Media,
  ModelError,
  type ModelErrorKind,
  type ModelSettings,
} from '../../domain/models/model.ts';
import { Base64Slots, StreamedBody } from '../files/streamed-body.ts';
import { neverConnected, retryAfterMs, rootCause } from '../http.ts';
import { PACKAGE } from '../package.ts';
import { classify, errorMessageOf, hintFor } from './errors.ts';
import { wellFormedJson } from './json-text.ts';
import { serverError } from './provider.ts';
import { withoutSecrets } from './secrets.ts';

const OPENAI = 'https://api.openai.com/v1';
const DEFAULT_ADDRESS = { openai: OPENAI, 'openai-responses': OPENAI, anthropic: 'https://api.anthropic.com' };
const OWN_HEADERS = {
  accept: 'application/json',
  'accept-encoding': 'identity',
  'content-type': 'application/json',
  'user-agent': `godwit/${PACKAGE.version}`,
};
/** The SDKs add headers from environment variables that may be meant for another server. Only these pass. */
const SDK_HEADERS = ['accept', 'content-type', 'user-agent', 'anthropic-version'];
const MAX_ERROR_TEXT = 2000;
const MAX_ERROR_BODY = 200_000;
/** A stream spends about 300 bytes on each token. */
const MAX_REPLY_BYTES = 64_000_000;

/**
 * One HTTP request to a model server, which knows how far it got if it fails. It uses undici and not the providers' SDKs,
 * whose `fetch` and web streams cost several times the processor time for each chunk.
 */
export class Exchange {
  readonly #settings: ModelSettings;
  readonly #address: URL;
  readonly #options: CallOptions;
  readonly #ending = new AbortController();
  readonly #end = () => this.#ending.abort();
  #slots: Base64Slots | undefined;
  #stallTimer: NodeJS.Timeout | undefined;
  #stalled = false;
  #sent = false;
  #response: Dispatcher.ResponseData | undefined;
  #errorBody = '';

  constructor(settings: ModelSettings, options: CallOptions) {
    this.#settings = settings;
    this.#options = options;
    this.#address = addressOf(settings);
  }

  /** Stands for a file's base64 in the body. The bytes are read only as the request is sent. */
  base64Of({ file }: Media): string {
    this.#slots ??= new Base64Slots();
    return this.#slots.slotFor(file);
  }

  dataUrlOf(media: Media): string {
    return `data:${media.type};base64,${this.base64Of(media)}`;
  }

  /** Calls `take` with each event of a streamed reply, or else once with the whole reply. */
  async post<Piece>(path: string, body: object, take: (piece: Piece) => void, more: Record<string, string> = {}) {
    const { signal } = this.#options;
    const { stream, stallTimeout } = this.#settings;
    const json = wellFormedJson(JSON.stringify(body));
    signal.throwIfAborted();
    signal.addEventListener('abort', this.#end);
    if (stream) this.#stallTimer = setTimeout(() => this.#stall(), toMs(stallTimeout));
    try {
      this.#response = await this.#send(path, json, more);
      if (this.#response.statusCode >= 300) {
        await this.#read((text) => (this.#errorBody = (this.#errorBody + text).slice(0, MAX_ERROR_BODY))).catch(
          () => {},
        );
        throw new Error(`HTTP ${this.#response.statusCode}`);
      }
      await (stream ? this.#readEvents(take) : this.#readWhole(take));
    } finally {
      clearTimeout(this.#stallTimer);
      signal.removeEventListener('abort', this.#end);
    }
  }

  /** Converts whatever the request or a decoder threw into a `ModelError`. */
  explain(thrown: unknown): ModelError {
    const response = this.#response;
    const headers = new Headers(
      Object.entries(response?.headers ?? {}).flatMap(([name, value]): [string, string][] =>
        /^(content-type|retry-after)/.test(name) ? [[name, String(value)]] : [],
      ),
    );
    if (response && response.statusCode >= 300) {
      const { statusCode: status } = response;
      const words = status < 400 ? 'redirects are not followed; correct baseUrl' : errorMessageOf(this.#errorBody);
      const details = { maybeBilled: false, status, retryAfterMs: retryAfterMs(headers) };
      return this.#error(
        classify(status, this.#errorBody),
        `answered ${status}: ${words}${hintFor(this.#errorBody)}`,
        details,
      );
    }
    const billing = { maybeBilled: this.#sent && !neverConnected(thrown) };
    const { stream, stallTimeout } = this.#settings;
    const { signal } = this.#options;
    if (this.#stalled) return this.#error('transient', `sent nothing for ${stallTimeout}, its stallTimeout`, billing);
    if (signal.aborted) return this.#error('transient', `was cut off: ${messageOf(signal.reason)}`, billing);
    if (!this.#sent) return this.#error('rejected', `was not called: ${messageOf(thrown)}`, billing);
    if (!response) return this.#error('transient', `gave no answer: ${messageOf(rootCause(thrown))}`, billing);
    const type = headers.get('content-type') ?? '';
    if (type.startsWith('text/html'))
      return this.#error('rejected', 'answered with a web page; correct baseUrl', billing);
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

  #send(path: string, json: string, more: Record<string, string>): Promise<Dispatcher.ResponseData> {
    const { origin, pathname, search } = this.#address;
    const headers = Object.fromEntries(withOwnHeaders(this.#settings, new Headers({ ...OWN_HEADERS, ...more })));
    const { openFile } = this.#options;
    const parts = this.#slots?.fill(json) ?? [];
    const streamed = parts.length > 1 && openFile ? new StreamedBody(parts, openFile) : undefined;
    if (streamed) {
      streamed.onProgress = () => this.#stallTimer?.refresh();
      headers['content-length'] = String(streamed.length);
    }
    this.#sent = true;
    return request(origin + pathname.replace(/\/+$/, '') + path + search, {
      ...{ method: 'POST', headers, body: streamed?.open() ?? json, signal: this.#ending.signal },
      // The call has timeouts of its own.
      ...{ headersTimeout: 0, bodyTimeout: 0 },
    });
  }

  async #readWhole<Piece>(take: (piece: Piece) => void): Promise<void> {
    let whole = '';
    await this.#read((text) => (whole += text));
    take(JSON.parse(quoteLongIntegers(whole)));
  }

  /** Long integers are quoted, since some servers send a call's arguments as an object. */
  async #readEvents<Piece>(take: (piece: Piece) => void): Promise<void> {
    let done = false;
    const parser = createParser({
      onEvent({ event, data }) {
        done ||= data.startsWith('[DONE]');
        if (done || !data || event === 'ping') return;
        if (event === 'error') throw serverError(parseJson(data) ?? data);
        const piece = JSON.parse(quoteLongIntegers(data));
        if (piece?.error) throw serverError(piece.error);
        take(piece);
      },
    });
    await this.#read((text) => parser.feed(text));
    // Some servers end their last event without a blank line.
    parser.feed('\n\n');
  }

  /** Any bytes reset the stall timer, not only events: servers send pings and comments during thinking. */
  async #read(onText: (text: string) => unknown): Promise<void> {
    const { body } = this.#response as Dispatcher.ResponseData;
    const decoder = new StringDecoder();
    let size = 0;
    this.#stallTimer?.refresh();
    for await (const bytes of body) {
      size += bytes.length;
      if (size > MAX_REPLY_BYTES) throw new Error(`it is over ${MAX_REPLY_BYTES / 1e6} MB`);
      this.#stallTimer?.refresh();
      onText(decoder.write(bytes));
    }
  }

  #stall(): void {
    this.#stalled = true;
    this.#end();
  }
}

export function addressOf({ baseUrl, api }: ModelSettings): URL {
  return new URL(baseUrl ?? DEFAULT_ADDRESS[api]);
}

/** The model's key and configured headers, over those of an SDK's that may pass. `more` names others that may. */
export function headersFor(settings: ModelSettings, fromSdk: Headers, more: string[] = []): Headers {
  return withOwnHeaders(
    settings,
    new Headers([...fromSdk].filter(([name]) => SDK_HEADERS.includes(name) || more.includes(name))),
  );
}

function withOwnHeaders({ apiKey, headers: configured = {} }: ModelSettings, headers: Headers): Headers {
  if (apiKey) headers.set('authorization', `Bearer ${apiKey}`);
  for (const [name, value] of Object.entries(configured)) headers.set(name, value);
  return headers;
}
