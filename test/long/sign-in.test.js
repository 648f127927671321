import { UnsecuredJWT } from 'jose';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { problemOf } from '../api/support.js';
import { AUDIENCE, CLIENT, signingKey, startProvider } from '../sign-in/provider.js';
import { Browser } from '../sign-in/support.js';
import { pageFor } from '../support/browser.js';
import { startStack } from '../support/stack.js';

const verified = (email, more) => ({ email, email_verified: true, ...more });
const ACCOUNTS = {
  ada: verified('Ada@Example.com', { groups: ['Operators', 'admin'] }),
  lee: verified('lee@example.com', { groups: ['Operators'] }),
  impostor: { email: 'ada@example.com', email_verified: false, groups: ['Operators'] },
  contractor: verified('con@example.com', { name: 'Con Tractor', groups: ['Operators'] }),
  stranger: verified('stranger@example.com'),
  [CLIENT.clientId]: verified('robot@example.com', { groups: ['Operators'] }),
};

let provider;
let stack;
let oidc;

beforeAll(async () => {
  provider = await startProvider(ACCOUNTS);
  oidc = {
    name: 'Example ID',
    issuer: provider.issuer,
    ...CLIENT,
    audience: AUDIENCE,
    roles: { map: { Operators: ['operator'] } },
  };
  stack = await startStack({ worker: false, config: { auth: { oidc } }, env: { GODWIT_LOG_LEVEL: 'error' } });
  provider.serve([stack.url]);
  await stack.client.directory.import(
    'id,name,email,roles\ne1,Ada Lovell,ada@example.com,finance\ne2,Lee,lee@example.com,',
  );
});
afterAll(async () => {
  await stack.stop();
  await provider.stop();
});

/** Another process behind the same address. */
const apiWith = (changes) => stack.startApi({ config: { auth: { oidc: changes && { ...oidc, ...changes } } } });
const pageOf = (url) => url.pathname + url.search;

/** Goes to the provider and answers there. Returns the address that the provider sends the browser back to. */
async function visitProvider(browser, answer, next = '/portal/inbox/7', { url } = stack) {
  const form = await browser.follow(`${url}/v1/session/oidc?${new URLSearchParams({ next })}`, /^\/interaction/);
  return browser.follow(`${form}?${answer}`, /\/callback$/);
}

async function signIn(account, next) {
  const browser = new Browser();
  const landed = await browser.follow(await visitProvider(browser, `account=${account}`, next), /^\/portal/);
  return { browser, landed, ...(await browser.session(stack)) };
}

describe('the code flow', () => {
  test("signs a person in as the directory's, with mapped roles, and returns to the page that they wanted", async () => {
    expect(await new Browser().session(stack)).toEqual({
      provider: { name: 'Example ID', url: `${stack.url}/v1/session/oidc` },
    });
    const { browser, landed, caller } = await signIn('ada');
    expect(landed.href).toBe(`${stack.url}/portal/inbox/7`);
    expect(caller).toEqual({
      tenant: 'default',
      subject: 'e1',
      name: 'Ada Lovell',
      roles: ['member', 'operator', 'finance'],
    });
    expect([...browser.cookies.keys()].filter((name) => name.startsWith('godwit'))).toHaveLength(1);
    expect((await signIn('ada', '//other.example/portal/')).landed.href).toBe(`${stack.url}/portal/`);
  });

  test('admits someone in a mapped group, but no stranger and no unverified address', async () => {
    expect((await signIn('contractor')).caller).toMatchObject({ subject: 'con@example.com', name: 'Con Tractor' });
    for (const account of ['stranger', 'impostor']) {
      const { landed, caller } = await signIn(account);
      expect([pageOf(landed), caller]).toEqual([
        '/portal/sign-in?error=no_access&next=%2Fportal%2Finbox%2F7',
        undefined,
      ]);
    }
  });

  test('finishes only in the browser that began it, with its own state, nonce and verifier, and once', async () => {
    const errorAt = async (browser, url) => (await browser.follow(url, /^\/portal/)).searchParams.get('error');
    for (const field of ['state', 'nonce', 'verifier']) {
      const browser = new Browser();
      const back = await visitProvider(browser, 'account=ada');
      const [name, value] = [...browser.cookies].find(([name]) => name.startsWith('godwit-sign-in'));
      const kept = new URLSearchParams(Buffer.from(value, 'base64url').toString());
      kept.set(field, 'x'.repeat(43));
      browser.cookies.set(name, Buffer.from(kept.toString()).toString('base64url'));
      expect([await errorAt(browser, back), await browser.status(stack)], field).toEqual(['failed', 401]);
    }
    const browser = new Browser();
    const back = await visitProvider(browser, 'account=ada');
    const copy = Object.assign(new Browser(), { cookies: new Map(browser.cookies) });
    expect(await errorAt(new Browser(), back)).toBe('expired');
    expect([await errorAt(browser, back), await errorAt(copy, back)]).toEqual([null, 'failed']);
    const unwilling = new Browser();
    expect(await errorAt(unwilling, await visitProvider(unwilling, 'refuse'))).toBe('denied');
  });

  test('works for a public client, and fails with a wrong secret', async () => {
    async function landing(changes) {
      const [api, browser] = [await apiWith(changes), new Browser()];
      const back = await visitProvider(browser, 'account=ada', '/portal/', api);
      return pageOf(await browser.follow(api.url + pageOf(back), /^\/portal/));
    }
    expect(await landing({ clientId: 'public', clientSecret: undefined })).toBe('/portal/');
    expect(await landing({ clientSecret: 'wrong' })).toBe('/portal/sign-in?error=failed');
  });

  test('can be begun in one process and finished in another, and follows the settings in force', async () => {
    const [remapped, without] = [
      await apiWith({ clientAuth: 'basic', roles: { map: { Operators: ['hr'] } } }),
      await apiWith(),
    ];
    const browser = new Browser();
    const back = await visitProvider(browser, 'account=ada');
    await browser.follow(remapped.url + pageOf(back), /^\/portal/);
    expect((await browser.session(stack)).caller.roles).toEqual(['member', 'operator', 'finance']);
    expect((await browser.session(remapped)).caller.roles).toEqual(['member', 'hr', 'finance']);
    expect(await browser.status(without)).toBe(401);
  });
});

describe('a bearer token', () => {
  const me = async (token, { url } = stack) =>
    fetch(`${url}/v1/me`, { headers: { authorization: `Bearer ${await token}` } });

  test('that the provider issued is mapped as a sign-in is', async () => {
    expect(await (await me(provider.issue())).json()).toMatchObject({
      subject: 'robot@example.com',
      roles: ['member', 'operator'],
    });
    expect((await (await me(provider.sign(ACCOUNTS.ada))).json()).subject).toBe('e1');
    const open = await apiWith({ admit: 'anyone', tenant: { claim: 'org', map: { 42: 'acme' } } });
    const caller = await (await me(provider.sign({ ...ACCOUNTS.stranger, org: '42' }), open)).json();
    expect(caller).toEqual({ tenant: 'acme', subject: 'stranger@example.com', roles: ['member'] });
  });

  test('is refused with the reason if anything about it is wrong', async () => {
    const ada = (claims, key) => provider.sign({ ...ACCOUNTS.ada, ...claims }, key);
    const unsigned = new UnsecuredJWT({ ...ACCOUNTS.ada, iss: provider.issuer, aud: AUDIENCE }).setExpirationTime('1h');
    const wrong = [
      [ada({ iss: 'https://other.example' }), '"iss"'],
      [ada({ aud: CLIENT.clientId }), '"aud"'],
      [ada({ exp: Date.now() / 1000 - 60 }), 'expired'],
      [ada({ exp: undefined }), '"exp"'],
      [ada({ nbf: Date.now() / 1000 + 300 }), '"nbf"'],
      [ada({}, { ...(await signingKey()), jwk: provider.keys[0].jwk }), 'signature'],
      [unsigned.encode(), 'alg'],
      ['a.b.c', 'refused'],
      [provider.sign(ACCOUNTS.impostor), 'not verified'],
      [provider.sign(ACCOUNTS.stranger), 'not in the directory'],
    ];
    for (const [token, reason] of wrong) {
      expect(await problemOf(me(token))).toMatchObject({ status: 401, detail: expect.stringContaining(reason) });
    }
    expect((await problemOf(me(ada(), await apiWith({ audience: undefined })))).detail).toContain(
      'audience is not set',
    );
  });

  test('is accepted from a new signing key without a restart, and then no longer from the withdrawn one', async () => {
    const old = await provider.issue();
    expect((await me(old)).status).toBe(200);
    provider.keys = [await signingKey()];
    provider.serve([stack.url]);
    const fresh = await provider.issue();
    await expect.poll(async () => (await me(fresh)).status, { interval: 300, timeout: 30_000 }).toBe(200);
    expect((await me(old)).status).toBe(401);
  });

  test('gets 503 while the provider is down and its key is not known, when keys and sessions still work', async (context) => {
    const [{ browser }, token, midway] = [await signIn('ada'), await provider.issue(), new Browser()];
    const back = await visitProvider(midway, 'account=ada');
    provider.down = true;
    context.onTestFinished(() => Object.assign(provider, { down: false }));
    const cold = await apiWith({});

    const reply = await me(token, cold);
    expect([reply.headers.get('retry-after'), (await problemOf(reply)).status]).toEqual(['1', 503]);
    const unknown = await provider.sign(ACCOUNTS.ada, await signingKey());
    await expect.poll(async () => (await me(unknown)).status, { interval: 300, timeout: 30_000 }).toBe(503);
    for (const url of [`${cold.url}/v1/session/oidc`, back]) {
      expect((await midway.follow(url, /^\/portal/)).searchParams.get('error')).toBe('unavailable');
    }
    expect([(await me(token)).status, (await me(stack.key, cold)).status, await browser.status(cold)]).toEqual([
      200, 200, 200,
    ]);
    provider.down = false;
    expect((await me(token, cold)).status).toBe(200);
  });

  test('and a session both stop working for a leaver, who cannot sign in again', async () => {
    const [{ browser }, token] = [await signIn('lee'), await provider.sign(ACCOUNTS.lee)];
    const access = async () => [await browser.status(stack), (await me(token)).status];
    expect(await access()).toEqual([200, 200]);
    await stack.client.directory.import('id,name,status\ne2,Lee,Left');
    expect(await access()).toEqual([401, 401]);
    expect((await signIn('lee')).landed.searchParams.get('error')).toBe('no_access');
  });
});

test('in Chromium, a link leads through the provider to its page, and the reference works under the policy', async (context) => {
  const page = await pageFor(context);
  const violations = [];
  page.on('console', (message) => /content security policy/i.test(message.text()) && violations.push(message.text()));

  await page.goto(`${stack.url}/portal/missions?status=waiting`);
  await page.getByText(/with Example ID/).click();
  await page.getByLabel('Account').fill('ada');
  await page.getByRole('button', { name: 'Continue' }).click();
  await page.getByText('Ada Lovell').first().waitFor({ state: 'attached' });
  expect(page.url()).toBe(`${stack.url}/portal/missions?status=waiting`);
  expect(await page.evaluate(() => document.cookie)).not.toContain('godwit');

  await page.goto(`${stack.url}/docs`);
  await page.getByText('Submit a mission').click();
  await page.getByRole('button', { name: 'Try it out' }).waitFor();
  expect(violations).toEqual([]);
});
