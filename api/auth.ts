import { isUtf8 } from 'node:buffer';
import querystring from 'node:querystring';
import type { FastifyRequest } from 'fastify';
import { BUILT_IN_ROLES, type Caller, DEFAULT_TENANT, requireRole, type SignedIn } from '../domain/identity.ts';
import { Problem } from '../domain/problem.ts';
import { identify, identifySender } from '../services/identity.ts';
import { findKeyHolder, hashKey } from '../services/store/keys.ts';
import type { Services } from './services.ts';

const ADMIN: Caller = { tenant: DEFAULT_TENANT, subject: 'admin', roles: BUILT_IN_ROLES };

export async function authenticate({ db, adminKey }: Services, request: FastifyRequest): Promise<SignedIn> {
  const [, key] = /^Bearer +(\S+)$/i.exec(request.headers.authorization ?? '') ?? [];
  if (!key) throw new Problem('unauthenticated', 'Send a key, as Authorization: Bearer KEY.');
  // Hashes are compared, so the time taken says nothing about the key.
  const holder = adminKey && hashKey(key) === hashKey(adminKey) ? ADMIN : await findKeyHolder(db, key);
  if (!holder) throw new Problem('unauthenticated', 'This key is unknown, or was revoked.');
  const caller = holder === ADMIN ? { ...ADMIN, keyRoles: ADMIN.roles } : await identify(db, holder);

  const alias = request.headers['on-behalf-of'];
  if (alias === undefined) return caller;
  requireRole(holder, 'channel');
  return identifySender(db, caller, decode(String(alias)));
}

/** A header holds only bytes, so an alias beyond ASCII comes percent-encoded, or as raw UTF-8. */
function decode(header: string): string {
  const utf8 = Buffer.from(header, 'latin1');
  return querystring.unescape(isUtf8(utf8) ? utf8.toString() : header);
}
