import type { FastifyRequest } from 'fastify';
import { Problem } from '../../domain/base/problem.ts';
import { type Claimed, mappedRoles, readClaims } from '../../domain/identity/auth.ts';
import { ADMIN } from '../../domain/identity/identity.ts';
import { admit, type Identity } from '../../services/identity/identify.ts';
import type { Provider } from '../../services/identity/oidc.ts';
import { hashKey, isKeyShaped, useKey } from '../../services/store/auth/keys.ts';
import { type StoredSession, seal } from '../../services/store/auth/sessions.ts';
import type { Services } from '../services.ts';

const JWT = /^[\w-]+\.[\w-]+\.[\w-]*$/;
const THE_ADMIN: Identity = { caller: { ...ADMIN, keyRoles: ADMIN.roles }, name: ADMIN.subject, inDirectory: false };

/** Identifies the holder of an API key or a provider's token. A wrong one counts as a failed sign-in. */
export async function identifyBearer(services: Services, request: FastifyRequest, secret: string): Promise<Identity> {
  const { provider, limiter } = services;
  if (!provider || !JWT.test(secret) || isAdminKey(services, secret)) return identifyKey(services, request, secret);
  const { config, url } = request.routeOptions;
  const resource = config.isAudience ? services.publicUrl() + url : undefined;
  return limiter.countingFailure(request, async () =>
    identifyClaimed(services, provider, readClaims(provider.settings, await provider.verify(secret, resource))),
  );
}

/** The admin key has no `keyId`. */
export async function identifyKey(
  services: Services,
  request: FastifyRequest,
  secret: string,
): Promise<Identity & { keyId?: string }> {
  const { db, limiter } = services;
  const [isAdmin, isRandom] = [isAdminKey(services, secret), isKeyShaped(secret)];
  // Only the admin key can be chosen by a person, so only it can be guessed. Generated keys keep working from an
  // address with too many failures, since a whole office may share that address.
  if (!isRandom) limiter.countGuess(request, isAdmin);
  if (isAdmin) return THE_ADMIN;
  if (!isRandom) throw unknownKey();
  return limiter.countingFailure(request, async () => {
    const key = await useKey(db, { hash: hashKey(secret) });
    if (!key) throw unknownKey();
    return { ...(await admit(db, key)), keyId: key.id };
  });
}

export async function identifyClaimed({ db }: Services, { settings }: Provider, claimed: Claimed): Promise<Identity> {
  const mapped = mappedRoles(settings, claimed.groups);
  const identity = await admit(db, { ...claimed, roles: [...new Set([...settings.roles.always, ...mapped])] });
  if (identity.inDirectory || mapped.length > 0 || settings.admit === 'anyone') return identity;
  throw new Problem('unauthenticated', `${claimed.subject} is not in the directory, nor in a group that has a role.`);
}

/** The session's owner, with their current roles. Throws `unauthenticated` if its credential is no longer valid. */
export async function identifySession(services: Services, { token, credential }: StoredSession): Promise<Identity> {
  const { db, adminKey, provider } = services;
  if (credential.kind === 'admin' && adminKey && credential.seal === seal(token, adminKey)) return THE_ADMIN;
  if (credential.kind === 'provider' && credential.issuer === provider?.settings.issuer) {
    return identifyClaimed(services, provider, credential);
  }
  const key = credential.kind === 'key' && (await useKey(db, { id: credential.id }));
  if (key) return admit(db, key);
  throw new Problem('unauthenticated', 'This session has ended, with the key or provider that opened it.');
}

/** Compares hashes, so that timing reveals nothing about the key. */
function isAdminKey({ adminKey }: Services, secret: string): boolean {
  return adminKey !== undefined && hashKey(secret) === hashKey(adminKey);
}

function unknownKey(): Problem {
  return new Problem('unauthenticated', 'This key is unknown, or was revoked.');
}

declare module 'fastify' {
  interface FastifyContextConfig {
    /** The route also takes a token whose audience is the route's own address, which is what MCP clients ask for. */
    isAudience?: boolean;
  }
}
