import { isUtf8 } from 'node:buffer';
import { parse as parseDisposition } from 'content-disposition';
import { parseKeepingDigits } from '../../domain/base/digits.ts';
import { messageOf } from '../../domain/base/failure.ts';
import { parseJson } from '../../domain/base/json.ts';
import type { MissionFiles } from '../../domain/files/file.ts';
import { signatureOf } from '../files/text.ts';
import { rootCause } from '../http.ts';
import { type Redact, redactJson } from './credentials.ts';
import { decodeBody, isBinary, unusable } from './exchange.ts';
import { nameInAddress, storeReturned } from './result-files.ts';

export interface Reading {
  url: URL;
  files: MissionFiles;
  redact: Redact;
  /** Of text and JSON. A file has the store's limit. */
  maxBytes: number;
  /** Whether a body with these headers is a file even if it is text. */
  isFile?(headers: Headers): boolean;
}

/** Enough for any signature. */
const HEAD_BYTES = 16;
const BINARY_TYPE = /^(image\/(?!svg)|audio\/|video\/|font\/|application\/(pdf|g?zip|msword|vnd\.openxmlformats))/i;

/** A successful response as JSON, as text, or else as a file, which is stored as it arrives. */
export async function resultOf(
  response: Response,
  { url, files, redact, maxBytes, isFile }: Reading,
): Promise<unknown> {
  if (!response.body) return null;
  const { headers } = response;
  const type = headers.get('content-type');
  const body = new Lookahead(response.body);
  const store = (head: Uint8Array) =>
    storeReturned(files, redact, {
      name: nameIn(headers) ?? nameInAddress(url.pathname),
      type,
      head,
      content: body.all(),
    });
  try {
    const head = await body.peek(HEAD_BYTES);
    if (isFile?.(headers)) return await store(head);
    if (head.length === 0) return null;
    if (signatureOf(head) || BINARY_TYPE.test(type ?? '')) return await store(head);

    const bytes = await body.peek(maxBytes + 1);
    const isWhole = bytes.length <= maxBytes;
    const text = decodeBody(bytes, headers, isWhole);
    const isJson = /json/i.test(type ?? '');
    const value = isWhole && (isJson || !type) ? parseJson(text, parseKeepingDigits) : undefined;
    if (isBinary(bytes, text, type)) {
      if (value === undefined) return await store(bytes);
      throw unusable(`is ${bytes.length} bytes of ${type ?? 'JSON'}, which are not valid in their charset`);
    }
    if (!isWhole) throw unusable(`is over ${maxBytes} bytes`);
    return redactJson(value === undefined ? text : value, redact);
  } finally {
    await body.close();
  }
}

/** Whether a response asks to be saved. JSON is exempt, since some frameworks say so of every reply. */
export function isAttachment(headers: Headers): boolean {
  return (
    /^\s*attachment/i.test(headers.get('content-disposition') ?? '') && !/json/i.test(headers.get('content-type') ?? '')
  );
}

function nameIn(headers: Headers): string | undefined {
  const { filename } = parseDisposition(headers.get('content-disposition') ?? '').parameters;
  if (!filename || /[^\0-\xff]/.test(filename)) return filename;
  // Many servers put UTF-8 in the header as it is, and a header is read as Latin-1.
  const bytes = Buffer.from(filename, 'latin1');
  return isUtf8(bytes) ? bytes.toString() : filename;
}

/** A body whose start can be looked at before it is read. */
class Lookahead {
  readonly #reader: ReadableStreamDefaultReader<Uint8Array>;
  #held = Buffer.alloc(0);

  constructor(body: ReadableStream<Uint8Array>) {
    this.#reader = body.getReader();
  }

  /** At least this many bytes from the start, or all that there are. */
  async peek(wanted: number): Promise<Buffer> {
    const chunks: Uint8Array[] = [this.#held];
    for (let size = this.#held.length; size < wanted; ) {
      const chunk = await this.#next();
      if (!chunk) break;
      chunks.push(chunk);
      size += chunk.length;
    }
    this.#held = Buffer.concat(chunks);
    return this.#held;
  }

  async *all(): AsyncGenerator<Uint8Array> {
    for (let chunk: Uint8Array | undefined = this.#held; chunk; chunk = await this.#next()) yield chunk;
  }

  /** Drops the connection, unless the body was read to its end. */
  close(): Promise<void> {
    return this.#reader.cancel().catch(() => {});
  }

  async #next(): Promise<Uint8Array | undefined> {
    try {
      return (await this.#reader.read()).value;
    } catch (error) {
      throw new Error(`The response was cut off: ${messageOf(rootCause(error))}`);
    }
  }
}
