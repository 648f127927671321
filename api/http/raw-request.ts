import type { FastifyRequest } from 'fastify';
import type { RawRequest } from '../../domain/triggers/signature.ts';
import type { Api } from '../types.ts';

/** For routes that verify a signature, which covers the bytes as they arrived. */
export function acceptRawBodies(app: Api): void {
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', { parseAs: 'buffer' }, (_request, body, done) => done(null, body));
}

export function rawRequest({ headers, body }: FastifyRequest): RawRequest {
  return { headers: lowerCased(headers), body: body instanceof Uint8Array ? body : new Uint8Array() };
}

export function lowerCased(headers: object): Record<string, string> {
  return Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), String(value)]));
}
