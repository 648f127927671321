import type { Socket } from 'node:net';
import type { FastifyReply } from 'fastify';
import type { Api } from './types.ts';

/** For a reply that is held open: fires when the client goes away, or the server begins to close. */
export function hangUpSignal(reply: FastifyReply, closing: AbortSignal): AbortSignal {
  const controller = new AbortController();
  const hangUp = () => {
    closing.removeEventListener('abort', hangUp);
    controller.abort();
  };
  closing.addEventListener('abort', hangUp);
  reply.raw.once('close', hangUp);
  if (closing.aborted || reply.raw.destroyed) hangUp();
  return controller.signal;
}

/** Node closes the connections that are idle when closing begins. Two other kinds would keep the server open. */
export function closePromptly(app: Api, closing: AbortSignal): void {
  // Those that become idle later, when a held reply ends.
  app.addHook('onResponse', async () => {
    if (closing.aborted) app.server.closeIdleConnections();
  });

  // Those opened ahead of need and never used, as by browsers and `fetch`.
  const sockets = new Set<Socket>();
  app.server.on('connection', (socket) => {
    sockets.add(socket);
    socket.once('close', () => sockets.delete(socket));
  });
  app.addHook('preClose', async () => {
    for (const socket of sockets) if (socket.bytesRead === 0) socket.destroy();
  });
}
