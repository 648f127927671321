import { Readable } from 'node:stream';
import type { FastifyReply } from 'fastify';
import { TIMED_OUT, withTimeout } from '../../services/timeout.ts';
import type { Services } from '../services.ts';

export const EVENT_STREAM = {
  'content-type': 'text/event-stream',
  'cache-control': 'no-store',
  'x-accel-buffering': 'no',
};
export const KEEP_ALIVE = ': keep-alive\n\n';
/** Below the idle timeout of common proxies. */
export const KEEP_ALIVE_MS = 15_000;

/** Sends each value as an unnamed server-sent event: a text as it is, and anything else as JSON. */
export function sendEvents({ outgoing }: Services, reply: FastifyReply, events: AsyncGenerator<unknown>): FastifyReply {
  async function* frames() {
    try {
      for (let next = events.next(); ; ) {
        const taken = await withTimeout(KEEP_ALIVE_MS, next);
        if (taken === TIMED_OUT) {
          yield KEEP_ALIVE;
          continue;
        }
        if (taken.done) return;
        const data = typeof taken.value === 'string' ? taken.value : JSON.stringify(taken.value);
        yield* outgoing.send(reply, Buffer.from(`data: ${data}\n\n`));
        next = events.next();
      }
    } finally {
      await events.return(undefined);
    }
  }
  return reply.headers(EVENT_STREAM).send(Readable.from(frames(), { highWaterMark: 1 }));
}
