// The manual's settings for each provider, against a server that answers in that provider's shape. People are fictional.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { SignJWT } from 'jose';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { parse } from 'yaml';
import { samplesIn } from '../docs/support.js';
import { startStack } from '../support/stack.js';
import { signingKey } from './provider.js';
import { Browser } from './support.js';

const [email, OID, GROUP] = [
  'Fay@Example.com',
  '5c1e0f3a-7d21-4b6e-9a10-3f2a8c4d9e77',
  'a7b1c2d3-0000-4000-8000-000000000001',
];
const BASIC_SCOPES = ['openid', 'email', 'profile'];
const OVERAGE = { _claim_names: { groups: 'src1' }, _claim_sources: { src1: { endpoint: 'https://graph.invalid' } } };

/** `token` and `userinfo` are the claims of each. A scope that is not in `scopes` fails the sign-in. */
const SHAPES = {
  Microsoft: { token: { oid: OID, email, xms_edov: true, roles: ['Godwit.Finance'] }, userinfo: { email } },
  Okta: {
    ...{ scopes: [...BASIC_SCOPES, 'groups'], basic: true, token: { email } },
    userinfo: { email, email_verified: true, groups: ['Everyone', 'Finance approvers'] },
  },
  Google: { token: { email, email_verified: true, hd: 'example.com' }, userinfo: { email, email_verified: true } },
  Keycloak: {
    token: { email, email_verified: true, realm_access: { roles: ['offline_access', 'finance-approver'] } },
    userinfo: { email, email_verified: true },
  },
};

const manual = Object.fromEntries(
  samplesIn('docs/operate/providers.md').map(({ code }) => {
    const { oidc } = parse(code.replace(/\$\{\w+\}/g, 'given')).auth;
    return [oidc.name, oidc];
  }),
);

let [stack, key, issuer, shape, asked] = [];
const server = createServer(async (request, response) => {
  const { pathname, searchParams } = new URL(request.url, issuer);
  const json = (body, status = 200) =>
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
  if (pathname === '/keys') return json({ keys: [key.jwk] });
  if (pathname === '/userinfo') return json({ sub: 'pairwise', ...shape.userinfo });
  if (pathname === '/authorize') {
    asked = Object.fromEntries(searchParams);
    const isKnown = asked.scope.split(' ').every((scope) => (shape.scopes ?? BASIC_SCOPES).includes(scope));
    const back = new URLSearchParams({ state: asked.state, ...(isKnown ? { code: 'a' } : { error: 'invalid_scope' }) });
    return response.writeHead(302, { location: `${asked.redirect_uri}?${back}` }).end();
  }
  if (pathname === '/token') {
    const hasSecret = shape.basic ? request.headers.authorization : (await text(request)).includes('client_secret');
    if (!hasSecret) return json({ error: 'invalid_client' }, 401);
    const claims = { iss: issuer, aud: asked.client_id, sub: 'pairwise', nonce: asked.nonce, ...shape.token };
    const token = new SignJWT(claims).setIssuedAt().setExpirationTime('1h');
    const id_token = await token.setProtectedHeader({ alg: 'RS256', kid: key.jwk.kid }).sign(key.privateKey);
    return json({ id_token, access_token: 'opaque', token_type: 'Bearer' });
  }
  const endpoints = {
    authorization_endpoint: 'authorize',
    token_endpoint: 'token',
    userinfo_endpoint: 'userinfo',
    jwks_uri: 'keys',
  };
  json({ issuer, ...Object.fromEntries(Object.entries(endpoints).map(([name, path]) => [name, `${issuer}/${path}`])) });
});

beforeAll(async () => {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  issuer = `http://127.0.0.1:${server.address().port}`;
  [stack, key] = await Promise.all([startStack({ worker: false }), signingKey()]);
  await stack.client.directory.import(`id,name,email\n${OID},Fay Example,fay@example.com`);
});
afterAll(() => Promise.all([stack.stop(), server.close()]));

/** `signIn(claims)` gives the roles of whoever signed in, or the error that the portal is sent. */
async function godwitFor({ onTestFinished }, name, settings) {
  const config = { auth: { oidc: { ...manual[name], issuer, ...settings } } };
  const api = await stack.startApi({ config, env: { GODWIT_PUBLIC_URL: undefined } });
  onTestFinished(api.stop);
  return async (claims, userinfo) => {
    shape = { ...SHAPES[name], token: { ...SHAPES[name].token, ...claims }, ...(userinfo && { userinfo }) };
    const browser = new Browser();
    const { searchParams } = await browser.follow(`${api.url}/v1/session/oidc`, /^\/portal/);
    const { caller } = await browser.session(api);
    return caller?.subject === OID ? caller.roles : searchParams.get('error');
  };
}

const FINANCE = ['member', 'finance'];

test('Entra ID vouches for an address with xms_edov', async (context) => {
  const signIn = await godwitFor(context, 'Microsoft');
  expect(await signIn()).toEqual(FINANCE);
  expect(await signIn({ roles: undefined, xms_edov: '1' })).toEqual(['member']);
  expect(await signIn({ xms_edov: undefined })).toBe('no_access');
  expect(await signIn({ roles: undefined, email: 'other@example.com' }, { email })).toBe('no_access');
});

test('with Entra ID, trustEmail does not overrule xms_edov, and groups that are left out are reported', async (context) => {
  const signIn = await godwitFor(context, 'Microsoft', { trustEmail: true, roles: { map: { [GROUP]: ['finance'] } } });
  expect(await signIn({ groups: [GROUP], xms_edov: undefined })).toEqual(FINANCE);
  expect(await signIn({ groups: [GROUP], xms_edov: false })).toBe('no_access');
  expect([await signIn(OVERAGE), await signIn({ hasgroups: true })]).toEqual(['too_many_groups', 'too_many_groups']);
});

test('Entra ID can name people by their object id', async (context) => {
  const signIn = await godwitFor(context, 'Microsoft', { subject: 'oid' });
  expect(await signIn({ email: undefined, xms_edov: undefined, ...OVERAGE })).toEqual(FINANCE);
});

test.for(['Okta', 'Keycloak'])('%s gives roles', async (name, context) => {
  expect(await (await godwitFor(context, name))()).toEqual(FINANCE);
});

test("Google admits only the company's domain", async (context) => {
  const signIn = await godwitFor(context, 'Google');
  expect([await signIn(), await signIn({ hd: undefined })]).toEqual([['member'], 'no_access']);
});
