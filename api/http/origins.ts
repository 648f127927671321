import type { FastifyRequest } from 'fastify';
import { Problem } from '../../domain/base/problem.ts';
import type { Services } from '../services.ts';
import type { Api } from '../types.ts';

const EXPOSED =
  'content-disposition, location, mcp-session-id, retry-after, www-authenticate, x-vercel-ai-ui-message-stream';

/** CORS for the pages under `protocols.origins`. Credentials are not allowed, so such a page cannot use a portal session. */
export function allowOrigins(app: Api, { protocols: { origins } }: Services): void {
  if (origins.length === 0) return;
  app.addHook('onRequest', async ({ method, headers }, reply) => {
    reply.header('vary', 'origin');
    if (!headers.origin || !origins.includes(headers.origin)) return;
    reply.headers({ 'access-control-allow-origin': headers.origin, 'access-control-expose-headers': EXPOSED });
    if (method !== 'OPTIONS') return;
    return reply
      .headers({
        'access-control-allow-methods': 'GET, POST, PUT, PATCH, DELETE',
        'access-control-allow-headers': headers['access-control-request-headers'] ?? '',
        'access-control-max-age': 600,
      })
      .code(204)
      .send();
  });
}

/** Refuses a request from any other page. It does not go by `Host`, which DNS rebinding lets a page choose. */
export function assertOrigin({ protocols, publicUrl }: Services, { headers: { origin } }: FastifyRequest): void {
  if (origin === undefined || protocols.origins.includes(origin)) return;
  const own = new URL(publicUrl()).origin;
  if (origin === own || origin === own.replace('//127.0.0.1', '//localhost')) return;
  throw new Problem('forbidden', `Pages of ${origin} may not call this. Add it to protocols.origins.`);
}
