import type { Readable, Writable } from 'node:stream';
import { z } from 'zod';
import { quoteLongIntegers, toWire } from '../../domain/base/digits.ts';
import { messageOf } from '../../domain/base/failure.ts';
import { parseJson } from '../../domain/base/json.ts';
import { clip } from '../../domain/base/text.ts';
import { HostDown } from '../../domain/hosts/down.ts';
import { MAX_MESSAGE_BYTES } from '../../domain/hosts/protocol.ts';
import { readLines } from '../lines.ts';

/** The two directions of a connection to a host. */
export interface Pipe {
  input: Readable;
  output: Writable;
  /** Resolves with the cause, once the other side has gone. */
  ended: Promise<string>;
  /** Takes a line that is no message, such as one that the host printed while it was starting. */
  print(line: string): void;
  close(): Promise<void>;
}

const Message = z.object({
  jsonrpc: z.literal('2.0'),
  id: z.union([z.int(), z.string().max(200)]).optional(),
  method: z.string().optional(),
  params: z.record(z.string(), z.unknown()).default({}),
  result: z.unknown().optional(),
  error: z.object({ message: z.string() }).optional(),
});

const FAILED = -32000;
const MAX_ERROR_TEXT = 2000;

/** JSON-RPC 2.0 in both directions, a message a line. */
export class Channel {
  /** Handles a request or a notification. If it throws for a notification, the channel is closed. */
  onCall: (method: string, params: Record<string, unknown>) => unknown = () => {};
  /** Resolves once it is closed, from either side. */
  readonly closed: Promise<HostDown>;
  /** Counts the bytes received. */
  heard = 0;
  readonly #host: string;
  readonly #pipe: Pipe;
  readonly #waiting = new Map<unknown, { resolve(result: unknown): void; reject(error: Error): void }>();
  #lastId = 0;
  #down: HostDown | undefined;
  #onClosed = (_down: HostDown) => {};
  #closing: Promise<void> | undefined;

  constructor(host: string, pipe: Pipe) {
    this.#host = host;
    this.#pipe = pipe;
    this.closed = new Promise((resolve) => {
      this.#onClosed = resolve;
    });
    const tooLong = () => void this.close(`it sent a message of over ${MAX_MESSAGE_BYTES / 1e6} MB.`);
    readLines(pipe.input, MAX_MESSAGE_BYTES, (line) => this.#receive(line), tooLong);
    pipe.input.on('data', (chunk: Buffer) => {
      this.heard += chunk.length;
    });
    void pipe.ended.then((cause) => this.close(cause));
  }

  request(method: string, params: object = {}): Promise<unknown> {
    return new Promise((resolve, reject) => {
      if (this.#down) return reject(this.#down);
      const id = ++this.#lastId;
      this.#send({ id, method, params });
      this.#waiting.set(id, { resolve, reject });
    });
  }

  notify(method: string, params: object): void {
    this.#send({ method, params });
  }

  close(cause: string): Promise<void> {
    this.#down ??= new HostDown(this.#host, cause);
    this.#onClosed(this.#down);
    for (const { reject } of this.#waiting.values()) reject(this.#down);
    this.#waiting.clear();
    this.#closing ??= this.#pipe.close();
    return this.#closing;
  }

  #send(message: object): void {
    if (!this.#down) this.#pipe.output.write(`${toWire(JSON.stringify({ jsonrpc: '2.0', ...message }))}\n`);
  }

  #receive(line: string): void {
    if (this.#down) return;
    const { data: message } = Message.safeParse(line.startsWith('{') && parseJson(quoteLongIntegers(line)));
    if (!message) return void this.#pipe.print(line);
    const { id, method, params, result, error } = message;
    if (method !== undefined) return void this.#serve(id, method, params);
    const waiting = this.#waiting.get(id);
    this.#waiting.delete(id);
    if (error) waiting?.reject(new Error(`The host ${this.#host} failed: ${clip(error.message, MAX_ERROR_TEXT)}`));
    else waiting?.resolve(result);
  }

  async #serve(id: unknown, method: string, params: Record<string, unknown>): Promise<void> {
    try {
      const result = (await this.onCall(method, params)) ?? null;
      if (id !== undefined) this.#send({ id, result });
    } catch (error) {
      const message = messageOf(error);
      if (id !== undefined) this.#send({ id, error: { code: FAILED, message } });
      else await this.close(`it broke the protocol. ${clip(message, MAX_ERROR_TEXT)}`);
    }
  }
}
