import type { FastifyRequest } from 'fastify';
import { Problem } from '../../domain/base/problem.ts';
import { ByteSemaphore } from '../../services/byte-semaphore.ts';
import { nameOf, networkOf } from '../auth/limiter.ts';
import type { Api } from '../types.ts';

/** Smaller bodies wait for nothing. */
const SMALL_BYTES = 32 * 1024;
/** Parsed JSON takes up to 24 times the size of its text, and a request makes a copy or two. */
const PARSED_BYTES = 8 * 2 ** 20;

/**
 * Bounds the memory that request bodies take. A large body is left unread in its socket until there is room for it,
 * and then waits its turn to be parsed. One caller gets a quarter of the room, so a slow sender holds up only itself.
 */
export function limitIncoming(app: Api, bufferBytes: number): void {
  const [received, parsed] = [new ByteSemaphore(bufferBytes), new ByteSemaphore(PARSED_BYTES)];
  const shares = new Map<string, ByteSemaphore>();
  const releases = new WeakMap<FastifyRequest, (() => void)[]>();

  app.addHook('preParsing', async (request) => {
    const { 'content-length': length = 0, 'transfer-encoding': chunked } = request.headers;
    const { bodyLimit, config } = request.routeOptions;
    const most = config.heldBytes ?? bodyLimit;
    const bytes = chunked ? most : Math.min(Number(length), config.heldBytes ?? Infinity);
    if (bytes <= SMALL_BYTES || bytes > most) return;
    const name = request.caller ? nameOf(request.caller) : networkOf(request);
    const share = shares.get(name) ?? new ByteSemaphore(bufferBytes / 4);
    shares.set(name, share);
    const forget = () => share.idle && shares.delete(name);
    releases.set(request, [await share.take(bytes), forget, await received.take(bytes)]);
    // Fastify would wait for ever for the body of a client that has gone.
    if (request.raw.destroyed) throw new Problem('bad_request', 'The connection closed before the body was read.');
  });

  app.decorateRequest('turnToParse', async function (this: FastifyRequest, bytes: number) {
    if (bytes > SMALL_BYTES) releases.get(this)?.push(await parsed.take(bytes));
  });

  // Not when the connection closes, since the handler goes on holding the body after its client has gone.
  app.addHook('onSend', (request, _reply, _payload, done) => {
    // A client that is slow to read the reply would keep the body alive.
    request.body = undefined;
    for (const release of releases.get(request)?.splice(0) ?? []) release();
    done();
  });
}

declare module 'fastify' {
  interface FastifyContextConfig {
    /** On a route that streams its body: the most that it holds at a time. */
    heldBytes?: number;
  }
  interface FastifyRequest {
    /** A body's parser awaits this first. */
    turnToParse(bytes: number): Promise<void>;
  }
}
