import { createRemoteJWKSet, errors, type JWTVerifyGetKey, jwtVerify } from 'jose';
import * as client from 'openid-client';
import { clock } from '../../domain/base/clock.ts';
import { messageOf } from '../../domain/base/failure.ts';
import { Problem } from '../../domain/base/problem.ts';
import { type Claims, lacksClaims, type OidcSettings } from '../../domain/identity/auth.ts';
import type { Log } from '../log.ts';

const TIMEOUT_SECONDS = 5;
const CLOCK_TOLERANCE_SECONDS = 30;
/** A token signed by an unknown key triggers a refetch of the JWKS, at most this often. */
const REFETCH_MS = 1000;
/** How long a key that the provider has withdrawn is still accepted, and how long an outage can go unnoticed. */
const KEEP_KEYS_MS = 10 * 60_000;

/** What ties the provider's answer to the browser that asked. */
export interface Challenge {
  state: string;
  nonce: string;
  verifier: string;
}

/** An OpenID Connect provider. Discovery is lazy, so the API starts, and API keys work, while it is down. */
export class Provider {
  readonly settings: OidcSettings;
  readonly #log: Log;
  #discovery: Promise<{ config: client.Configuration; keys: JWTVerifyGetKey }> | undefined;
  #warned = false;

  constructor(settings: OidcSettings, log: Log) {
    this.settings = settings;
    this.#log = log;
  }

  /** Where to send the browser, and what it must bring back to `finish`. */
  async begin(redirectUri: string): Promise<{ url: URL; challenge: Challenge }> {
    const { config } = await this.#discover();
    const [state, nonce, verifier] = [client.randomState(), client.randomNonce(), client.randomPKCECodeVerifier()];
    const url = client.buildAuthorizationUrl(config, {
      redirect_uri: redirectUri,
      scope: [...new Set(['openid', ...this.settings.scopes])].join(' '),
      state,
      nonce,
      code_challenge: await client.calculatePKCECodeChallenge(verifier),
      code_challenge_method: 'S256',
    });
    return { url, challenge: { state, nonce, verifier } };
  }

  /** Exchanges the authorization code in the callback URL for the person's claims. */
  async finish(returnedTo: URL, { state, nonce, verifier }: Challenge): Promise<Claims> {
    const { config } = await this.#discover();
    try {
      const checks = { expectedState: state, expectedNonce: nonce, pkceCodeVerifier: verifier, idTokenExpected: true };
      const tokens = await client.authorizationCodeGrant(config, returnedTo, checks);
      const claims = tokens.claims() as client.IDToken;
      if (!lacksClaims(this.settings, claims) || !config.serverMetadata().userinfo_endpoint) return claims;
      const more = await client.fetchUserInfo(config, tokens.access_token, claims.sub);
      // The address, and what vouches for it, must come from the same source.
      const source = more.email === undefined ? claims : { ...sameEmail(claims, more), ...more };
      const { email, email_verified, xms_edov } = source;
      return { ...more, ...claims, email, email_verified, xms_edov };
    } catch (error) {
      throw isUnreachable(error) ? this.#outage(error) : error;
    }
  }

  /**
   * Returns a bearer token's claims. Throws `unauthenticated`, or `unavailable` if the provider is down. `resource` is a
   * second audience to accept.
   */
  async verify(token: string, resource?: string): Promise<Claims> {
    const { audience } = this.settings;
    if (!audience) throw new Problem('unauthenticated', 'Tokens are not accepted: auth.oidc.audience is not set.');
    const { config, keys } = await this.#discover();
    const { issuer } = config.serverMetadata();
    try {
      const time = { currentDate: new Date(clock.now()), clockTolerance: CLOCK_TOLERANCE_SECONDS };
      const checks = { issuer, audience: resource ? [audience, resource] : audience, requiredClaims: ['exp'], ...time };
      return (await jwtVerify(token, keys, checks)).payload;
    } catch (error) {
      if (error instanceof Problem) throw error;
      const reason = error instanceof errors.JWTExpired ? 'it has expired' : messageOf(error);
      throw new Problem('unauthenticated', `This token is refused: ${reason}.`);
    }
  }

  #discover() {
    this.#discovery ??= this.#readMetadata().catch((error) => {
      this.#discovery = undefined;
      throw this.#outage(error);
    });
    return this.#discovery;
  }

  async #readMetadata() {
    const { issuer, clientId, clientSecret, clientAuth } = this.settings;
    const withSecret = clientAuth === 'basic' ? client.ClientSecretBasic : client.ClientSecretPost;
    const auth = clientSecret ? withSecret(clientSecret) : client.None();
    const execute = issuer.startsWith('http:') ? [client.allowInsecureRequests] : [];
    const config = await client.discovery(new URL(issuer), clientId, {}, auth, { execute, timeout: TIMEOUT_SECONDS });
    return { config, keys: this.#keysAt(new URL(config.serverMetadata().jwks_uri ?? '')) };
  }

  #keysAt(url: URL): JWTVerifyGetKey {
    const timing = { cooldownDuration: REFETCH_MS, cacheMaxAge: KEEP_KEYS_MS, timeoutDuration: TIMEOUT_SECONDS * 1000 };
    const find = createRemoteJWKSet(url, timing);
    const tokenFaults = [errors.JWKSNoMatchingKey, errors.JWKSMultipleMatchingKeys, errors.JOSENotSupported];
    return async (header, token) => {
      const key = await find(header, token).catch((error) => {
        throw tokenFaults.some((fault) => error instanceof fault) ? error : this.#outage(error);
      });
      this.#warned = false;
      return key;
    };
  }

  #outage(error: unknown): Problem {
    // Warn once per outage, not on every request.
    if (!this.#warned) this.#log.warn({ err: error }, `the provider at ${this.settings.issuer} gave no usable answer`);
    this.#warned = true;
    return new Problem('unavailable', 'The sign-in provider is out of reach. Try again shortly.');
  }
}

function sameEmail(claims: Claims, more: Claims): Claims {
  return claims.email === more.email ? claims : {};
}

/** `fetch` reports a connection that failed as a TypeError with a cause. */
function isUnreachable(error: unknown): boolean {
  if (error instanceof TypeError) return error.cause !== undefined;
  if (!(error instanceof client.ClientError)) return false;
  return error.code === 'OAUTH_TIMEOUT' || (error.cause instanceof Response && error.cause.status >= 500);
}
