import type { FastifyRequest } from 'fastify';
import { BUILT_IN_ROLES, type Caller, DEFAULT_TENANT } from '../domain/identity.ts';
import { Problem } from '../domain/problem.ts';
import { findKeyHolder, hashKey } from '../services/store/keys.ts';
import type { Services } from './services.ts';

const ADMIN: Caller = { tenant: DEFAULT_TENANT, subject: 'admin', roles: BUILT_IN_ROLES };

export async function authenticate({ db, adminKey }: Services, request: FastifyRequest): Promise<Caller> {
  const [, key] = /^Bearer +(\S+)$/i.exec(request.headers.authorization ?? '') ?? [];
  if (!key) throw new Problem('unauthenticated', 'Send a key, as Authorization: Bearer KEY.');
  // Hashes are compared, so the time taken says nothing about the key.
  const holder = adminKey && hashKey(key) === hashKey(adminKey) ? ADMIN : await findKeyHolder(db, key);
  if (!holder) throw new Problem('unauthenticated', 'This key is unknown, or was revoked.');
  return holder;
}
