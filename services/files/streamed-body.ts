import { randomUUID } from 'node:crypto';
import { Readable } from 'node:stream';
import type { FileRef, MissionFiles } from '../../domain/files/file.ts';

export type OpenFile = MissionFiles['stream'];
export type BodyPart = string | { file: FileRef; base64?: true };

const NO_BODY = [204, 205, 304];

/** A request's body of text and files, of a known length. It reads one chunk at a time, and can be sent again. */
export class StreamedBody {
  readonly #parts: BodyPart[];
  readonly #open: OpenFile;
  /** Called as each chunk is sent. */
  onProgress?: () => void;

  constructor(parts: BodyPart[], open: OpenFile) {
    this.#parts = parts;
    this.#open = open;
  }

  get length(): number {
    return this.#parts.reduce((sum, part) => sum + lengthOf(part), 0);
  }

  open(): Readable {
    return Readable.from(this.#chunks(), { objectMode: false });
  }

  /**
   * Like `fetch`, following no redirect. `fetch` itself keeps a copy of all that it has sent, in case of a redirect,
   * and cannot return a 401 to a streamed request.
   */
  async send(url: string | URL, { method = 'POST', headers: given, signal }: RequestInit): Promise<Response> {
    const { request } = await import('undici');
    const headers = new Headers(given);
    headers.set('content-length', String(this.length));
    const reply = await request(url, { method, headers: Object.fromEntries(headers), body: this.open(), signal });
    const { statusCode: status } = reply;
    const pairs = Object.entries(reply.headers).map(([name, value]): [string, string] => [name, String(value)]);
    if (NO_BODY.includes(status)) await reply.body.dump();
    return new Response(NO_BODY.includes(status) ? null : Readable.toWeb(reply.body), { status, headers: pairs });
  }

  async *#chunks(): AsyncGenerator<Buffer> {
    for (const part of this.#parts) {
      if (typeof part === 'string') {
        yield Buffer.from(part);
        continue;
      }
      const bytes = await this.#open(part.file);
      for await (const chunk of part.base64 ? inBase64(bytes) : bytes) {
        this.onProgress?.();
        yield chunk;
      }
    }
  }
}

/** Stands in for files' base64 while a JSON body is built, so that no file is ever whole in memory. */
export class Base64Slots {
  /** Random, so that no other text in the body can name a slot. */
  readonly #mark = randomUUID();
  readonly #files: FileRef[] = [];

  slotFor(file: FileRef): string {
    return `${this.#mark}${this.#files.push(file) - 1}${this.#mark}`;
  }

  fill(json: string): BodyPart[] {
    if (this.#files.length === 0) return [json];
    const pieces = json.split(this.#mark);
    return pieces.map((piece, place) =>
      place % 2 ? { file: this.#files[Number(piece)] as FileRef, base64: true } : piece,
    );
  }
}

/** Plain text if no part is a file. */
export function toBody(parts: BodyPart[], open: OpenFile): string | StreamedBody {
  return parts.every((part) => typeof part === 'string') ? parts.join('') : new StreamedBody(parts, open);
}

function lengthOf(part: BodyPart): number {
  if (typeof part === 'string') return Buffer.byteLength(part);
  return part.base64 ? 4 * Math.ceil(part.file.size / 3) : part.file.size;
}

/** Base64 encodes three bytes at a time, so up to two are carried over to the next chunk. */
async function* inBase64(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let rest = Buffer.alloc(0);
  for await (const chunk of chunks) {
    const bytes = Buffer.concat([rest, chunk]);
    const whole = bytes.length - (bytes.length % 3);
    rest = bytes.subarray(whole);
    yield Buffer.from(bytes.toString('base64', 0, whole), 'latin1');
  }
  yield Buffer.from(rest.toString('base64'), 'latin1');
}
