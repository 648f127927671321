import type { FastifyReply } from 'fastify';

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
