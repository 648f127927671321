import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import Provider from 'oidc-provider';

export const CLIENT = { clientId: 'godwit', clientSecret: 'a secret: of+the/client' };
export const AUDIENCE = 'https://godwit.example';

const FORM = `<!doctype html><title>Provider</title>
  <form><label>Account <input name="account"></label> <button>Continue</button></form>`;

export async function signingKey() {
  const { privateKey } = await generateKeyPair('RS256', { extractable: true });
  return { privateKey, jwk: { ...(await exportJWK(privateKey)), kid: randomUUID(), alg: 'RS256' } };
}

/** oidc-provider on loopback. `accounts` are claims by `sub`. Its sign-in page takes `?account=`, or `?refuse`. */
export async function startProvider(accounts) {
  let handle;
  const server = createServer((request, response) =>
    provider.down ? response.writeHead(503).end() : handle(request, response),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const issuer = `http://127.0.0.1:${server.address().port}`;

  const provider = {
    issuer,
    down: false,
    keys: [await signingKey()],

    /** Starts afresh with the present keys, knowing Godwit at these addresses. */
    serve(urls) {
      const oidc = new Provider(issuer, settings(urls, provider.keys, accounts));
      const callback = oidc.callback();
      handle = (request, response) =>
        request.url.startsWith('/interaction/') ? interact(oidc, request, response) : callback(request, response);
    },

    /** An access token that the provider itself issues, to the client. */
    async issue() {
      const { clientId: client_id, clientSecret: client_secret } = CLIENT;
      const body = new URLSearchParams({
        grant_type: 'client_credentials',
        resource: AUDIENCE,
        client_id,
        client_secret,
      });
      return (await (await fetch(`${issuer}/token`, { method: 'POST', body })).json()).access_token;
    },

    /** A token with whatever claims a test needs. */
    sign: (claims, { privateKey, jwk } = provider.keys[0]) =>
      new SignJWT({ iss: issuer, aud: AUDIENCE, exp: Date.now() / 1000 + 600, ...claims })
        .setProtectedHeader({ alg: 'RS256', kid: jwk.kid })
        .sign(privateKey),

    stop() {
      server.closeAllConnections();
      return new Promise((resolve) => server.close(resolve));
    },
  };
  return provider;
}

function settings(urls, keys, accounts) {
  const client = {
    client_id: CLIENT.clientId,
    client_secret: CLIENT.clientSecret,
    grant_types: ['authorization_code', 'client_credentials'],
    redirect_uris: urls.map((url) => `${url}/v1/session/oidc/callback`),
  };
  const resourceIndicators = { getResourceServerInfo: () => ({ scope: '', accessTokenFormat: 'jwt' }) };
  return {
    clients: [client, { client_id: 'public', token_endpoint_auth_method: 'none', redirect_uris: client.redirect_uris }],
    jwks: { keys: keys.map(({ jwk }) => jwk) },
    cookies: { keys: ['of the provider'] },
    pkce: { required: () => true },
    claims: { email: ['email', 'email_verified'], profile: ['name', 'groups'] },
    features: { devInteractions: { enabled: false }, clientCredentials: { enabled: true }, resourceIndicators },
    ttl: { AccessToken: 600, ClientCredentials: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
    findAccount: (_context, sub) => ({ accountId: sub, claims: () => ({ sub, ...accounts[sub] }) }),
    extraTokenClaims: (_context, token) => (token.kind === 'ClientCredentials' ? accounts[token.clientId] : undefined),
  };
}

async function interact(oidc, request, response) {
  const query = new URL(request.url, oidc.issuer).searchParams;
  if (query.has('refuse')) return oidc.interactionFinished(request, response, { error: 'access_denied' });
  const accountId = query.get('account');
  if (!accountId) return response.writeHead(200, { 'content-type': 'text/html' }).end(FORM);
  const { params } = await oidc.interactionDetails(request, response);
  const grant = new oidc.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope('openid email profile');
  await oidc.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
}
