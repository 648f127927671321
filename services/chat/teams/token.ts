import { createRemoteJWKSet, errors, jwtVerify } from 'jose';
import { clock } from '../../../domain/base/clock.ts';
import { messageOf } from '../../../domain/base/failure.ts';
import { Problem } from '../../../domain/base/problem.ts';
import type { TeamsSettings } from '../../../domain/chat/settings.ts';

const CLOCK_SKEW = '5m';

/**
 * Checks the Bot Connector's token, and returns the service address that it was issued for. The check that the Teams SDK
 * has comes with a web server of its own, and leaves out the key's endorsement.
 */
export function tokenVerifier({ appId, keysUrl, issuer }: TeamsSettings) {
  const keys = createRemoteJWKSet(new URL(keysUrl));

  return async (authorization = ''): Promise<string> => {
    const [, token] = /^Bearer +(\S+)$/i.exec(authorization) ?? [];
    if (!token) throw new Problem('unauthenticated', 'The header authorization has no token.');
    const rules = {
      algorithms: ['RS256'],
      issuer,
      audience: appId,
      requiredClaims: ['exp'],
      clockTolerance: CLOCK_SKEW,
    };
    const { payload, protectedHeader } = await jwtVerify(token, keys, {
      ...rules,
      currentDate: new Date(clock.now()),
    }).catch((error) => {
      const isOutage =
        !(error instanceof errors.JOSEError) ||
        ['ERR_JOSE_GENERIC', 'ERR_JWKS_TIMEOUT', 'ERR_JWKS_INVALID'].includes(error.code);
      if (isOutage) throw new Problem('unavailable', `The Bot Connector's keys could not be read: ${messageOf(error)}`);
      throw new Problem('forbidden', `The token is not valid: ${error.message}.`);
    });
    const key = keys.jwks()?.keys.find(({ kid }) => kid === protectedHeader.kid);
    const endorsements: unknown = key && Reflect.get(key, 'endorsements');
    if (!Array.isArray(endorsements) || !endorsements.includes('msteams'))
      throw new Problem('forbidden', "The token's key is not endorsed for Teams.");
    if (typeof payload.serviceurl !== 'string') throw new Problem('forbidden', 'The token names no service address.');
    return payload.serviceurl;
  };
}
