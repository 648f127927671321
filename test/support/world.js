import { EventEmitter, once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

/** An answer that ends the connection instead. */
export const HANG_UP = Symbol('hang up');

/**
 * An outside system that keeps its own count. `answer(call)` gives the JSON reply to each POST, and may hold it back;
 * by default it echoes the body. A reply of `{ status }` is an HTTP error.
 */
export async function startWorld(answer = (call) => call.body) {
  const calls = [];
  const arrivals = new EventEmitter().setMaxListeners(0);
  const server = createServer(async (request, response) => {
    const body = await json(request).catch(() => HANG_UP);
    if (body === HANG_UP) return response.destroy();
    const call = { name: request.url.slice(1), key: request.headers['idempotency-key'], body };
    calls.push(call);
    arrivals.emit('call');
    const reply = await answer(call, calls.length);
    if (reply === HANG_UP) return response.destroy();
    response.writeHead(reply?.status ?? 200, { 'content-type': 'application/json' }).end(JSON.stringify(reply ?? null));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    calls,
    /** Resolves once it has had this many calls. */
    async called(count = 1) {
      while (calls.length < count) await once(arrivals, 'call');
    },
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
}

/** A promise that the test opens. */
export function gate() {
  let open;
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return { opened, open };
}

/** A world that closes with the test whose context is given. */
export async function worldFor({ onTestFinished }, answer) {
  const world = await startWorld(answer);
  onTestFinished(world.close);
  return world;
}
