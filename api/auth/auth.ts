import querystring from 'node:querystring';
import { legacyHookDecode } from '@exodus/bytes/encoding.js';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { Problem } from '../../domain/base/problem.ts';
import { requireRole, type SignedIn } from '../../domain/identity/identity.ts';
import { encodingOf } from '../../services/files/text.ts';
import { type Identity, identifySender } from '../../services/identity/identify.ts';
import { hashKey } from '../../services/store/auth/keys.ts';
import {
  type Credential,
  createSession,
  endSession,
  findSession,
  generateToken,
  type StoredSession,
  seal,
} from '../../services/store/auth/sessions.ts';
import type { Services } from '../services.ts';
import { cookieOf } from './cookies.ts';
import { identifyBearer, identifySession } from './credentials.ts';

/** Who sent a request, before `On-Behalf-Of` or act-as is applied. */
export type Sender = Identity & { session?: StoredSession };

/** The effective caller, after `On-Behalf-Of` or act-as. Throws a `Problem` if the request is not authenticated. */
export async function authenticate(services: Services, request: FastifyRequest): Promise<SignedIn> {
  const caller = await effectiveCaller(services, request);
  if (!caller.roles.includes('auditor')) return caller;
  // Only a wait's owners may decide it, whatever their role, and an auditor may be one.
  if (onlyReads(request) || request.routeOptions.schema?.operationId === 'decideWait')
    return { ...caller, auditing: true };
  if (caller.roles.length > 1) return caller;
  throw new Problem('forbidden', 'An auditor can read everything, and change nothing.');
}

function onlyReads({ method }: FastifyRequest): boolean {
  return method === 'GET' || method === 'HEAD';
}

async function effectiveCaller(services: Services, request: FastifyRequest): Promise<SignedIn> {
  const { caller, session } = await findSender(services, request);
  if (session && !onlyReads(request)) requireCsrfToken(request, session);

  const alias = request.headers['on-behalf-of'];
  if (alias === undefined) return (await actedAs(services, caller, session))?.caller ?? caller;
  requireRole({ ...caller, roles: caller.keyRoles }, 'channel');
  return (await identifySender(services.db, caller, decode(String(alias)))).caller;
}

/** A bearer token takes precedence: a wrong one is refused even with a valid session cookie. */
export async function findSender(services: Services, request: FastifyRequest): Promise<Sender> {
  const [, secret] = /^Bearer +(\S+)$/i.exec(request.headers.authorization ?? '') ?? [];
  if (secret) return identifyBearer(services, request, secret);
  const token = cookieOf(services, request, 'session').value;
  if (!token) throw new Problem('unauthenticated', 'Send a key, as Authorization: Bearer KEY.');
  const session = await findSession(services.db, token);
  if (!session) throw new Problem('unauthenticated', 'This session has ended. Sign in again.');
  return { ...(await identifySession(services, session)), session };
}

/** The sample person whom a session acts as, if they are still in the directory. */
export async function actedAs({ db, dev }: Services, opener: SignedIn, session?: StoredSession) {
  if (!dev || !session?.actingFor || !opener.roles.includes('admin')) return undefined;
  return identifySender(db, opener, session.actingFor).catch(unless('forbidden'));
}

/** Signs the browser in with a new token, and ends the session that it had. */
export async function openSession(
  services: Services,
  reply: FastifyReply,
  credentialFor: (token: string) => Credential,
) {
  const { db, auth } = services;
  const token = generateToken();
  const session: StoredSession = { token, credential: credentialFor(token), actingFor: null };
  const cookie = cookieOf(services, reply.request, 'session');
  await createSession(db, session, auth.sessionLifetime);
  if (cookie.value) await endSession(db, cookie.value);
  cookie.set(reply, token, auth.sessionLifetime);
  return session;
}

export function csrfTokenOf({ token }: Pick<StoredSession, 'token'>): string {
  return seal(token, 'cross-site request forgery');
}

/** SameSite is not enough: to a browser, another port or a sibling host is the same site. */
export function requireCsrfToken({ headers }: FastifyRequest, session: StoredSession): void {
  if (hashKey(String(headers['x-csrf-token'])) === hashKey(csrfTokenOf(session))) return;
  throw new Problem('csrf_mismatch', 'Reload the page. X-CSRF-Token must be the csrfToken of GET /v1/session.');
}

/** For `catch`: turns one kind of refusal into `undefined`. */
export function unless(code: Problem['code']) {
  return (error: unknown): undefined => {
    if (!(error instanceof Problem && error.code === code)) throw error;
  };
}

/** A header holds only bytes, so an alias beyond ASCII comes percent-encoded, or as raw UTF-8 or Latin-1. */
function decode(header: string): string {
  const bytes = Buffer.from(header, 'latin1');
  return querystring.unescape(legacyHookDecode(bytes, encodingOf(bytes)));
}
