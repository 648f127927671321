import type { FastifyRequest } from 'fastify';
import { z } from 'zod';
import { Name } from '../domain/base/text.ts';
import type { Database } from '../services/store/db/database.ts';
import { forgetKey, idempotently } from '../services/store/queues/idempotency-keys.ts';
import type { Services } from './services.ts';

export const IdempotencyHeaders = z.looseObject({
  'idempotency-key': Name.optional().describe('Repeat a request with the same key and it takes effect once.'),
});

/** Commits a request's change, once per Idempotency-Key, and wakes the outbox relay. */
export async function commit<Reply>(
  services: Services,
  request: Pick<FastifyRequest, 'caller' | 'params' | 'body'> & {
    routeOptions: { url?: string };
    headers: z.infer<typeof IdempotencyHeaders>;
  },
  change: (db: Database) => Promise<Reply>,
): Promise<Reply> {
  const key = keyOf(request);
  const asked = [request.routeOptions.url, request.params, request.body];
  const reply = await idempotently(services.db, request.caller, key, asked, change);
  services.committed();
  return reply;
}

/** For a request that is refused after its commit. As after any refusal, its key can be used again. */
export async function releaseKey({ db }: Services, request: Keyed & Pick<FastifyRequest, 'caller'>): Promise<void> {
  const key = keyOf(request);
  if (key !== undefined) await forgetKey(db, request.caller, key);
}

type Keyed = { headers: z.infer<typeof IdempotencyHeaders> };

export function keyOf({ headers }: Keyed | Pick<FastifyRequest, 'headers'>): string | undefined {
  return headers['idempotency-key']?.toString().replace(/^"(.+)"$/, '$1');
}
