import type { Services } from './services.ts';
import type { Api } from './types.ts';

const POLICY = [
  "default-src 'self'",
  "img-src 'self' data:",
  "object-src 'none'",
  "base-uri 'none'",
  "form-action 'self'",
  "frame-ancestors 'none'",
].join('; ');

const HEADERS = {
  'content-security-policy': POLICY,
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'permissions-policy': 'camera=(), geolocation=(), microphone=()',
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
  'x-frame-options': 'DENY',
  // A route with something to cache says so itself.
  'cache-control': 'no-store',
};

/** Swagger UI writes style elements. */
const REFERENCE = { 'content-security-policy': `${POLICY}; style-src 'self' 'unsafe-inline'` };

export function sendSecurityHeaders(app: Api, { configuredUrl }: Services): void {
  app.addHook('onRequest', async (request, reply) => {
    reply.headers(HEADERS);
    if (request.routeOptions.url?.startsWith('/docs')) reply.headers(REFERENCE);
    if ((configuredUrl ?? request.protocol).startsWith('https'))
      reply.header('strict-transport-security', 'max-age=31536000');
  });
}
