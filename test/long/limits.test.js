import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { createClient } from 'godwit/client';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { problemOf, statusOf } from '../api/support.js';
import { echo } from '../fixtures/api-agents.ts';
import { startStack } from '../support/stack.js';

const limits = {
  bodyBytes: 2000,
  headerBytes: 4000,
  nesting: 10,
  pageSize: 2000,
  streams: 3,
  streamsPerCaller: 2,
  requestsPerMinute: 60,
  failedSignInsPerMinute: 2,
};
let stack;

/** The worker publishes its agents and goes, so that missions stay queued. */
beforeAll(async () => {
  const config = { limits: { ...limits, trustedProxies: ['127.0.0.0/8'] }, auth: { recheck: '100ms' } };
  stack = await startStack({ agents: [echo], config });
  await stack.worker.stop();
});
afterAll(() => stack.stop());

const from = (address) => ({ 'x-forwarded-for': address });
const submit = (client) => client.missions.submit({ agent: 'echo', input: { text: 'Hello' } });

test('a body, a nesting or a page over its limit is refused with the limit', async () => {
  const post = (input) => problemOf(stack.fetch('/v1/missions', { body: { agent: 'echo', input } }));
  expect(await post('x'.repeat(2000))).toMatchObject({ status: 413, detail: expect.stringContaining('2000 bytes') });
  const nested = JSON.parse('['.repeat(10) + ']'.repeat(10));
  expect(await post(nested)).toMatchObject({ status: 422, detail: expect.stringContaining('10 levels') });
  expect((await stack.fetch('/v1/missions?limit=2000')).status).toBe(200);
  expect((await problemOf(stack.fetch('/v1/missions?limit=2001'))).detail).toBe('limit: must be at most 2000');
});

test('an oversized header, an announced oversized body and broken HTTP get problem documents', async () => {
  const oversized = stack.fetch('/v1/me', { headers: { cookie: 'x'.repeat(200_000) } });
  expect(await problemOf(oversized)).toMatchObject({ status: 431, code: 'headers_too_large' });
  function raw(request) {
    const socket = connect(new URL(stack.url).port, '127.0.0.1');
    socket.write(`${request}\r\n\r\n`);
    return text(socket);
  }
  expect(await raw('Hello')).toMatch(/^HTTP\/1.1 400 .*application\/problem\+json.*"code":"bad_request"/s);
  const announced =
    'POST /v1/session HTTP/1.1\r\nhost: a\r\ncontent-type: application/json\r\ncontent-length: 99999999';
  expect(await raw(announced)).toMatch(/^HTTP\/1.1 413 .*"code":"too_large"/s);
});

test('a caller over the rate is told when to return, others go on, and the client waits its turn', async () => {
  const { key } = await stack.as('hasty');
  const impatient = createClient({ url: stack.url, key, maxRetryWaitMs: 0 });
  let [served, refusal] = [0];
  while (!refusal && served < 1000)
    refusal = await impatient.me().then(
      () => void served++,
      (error) => error,
    );
  expect(served).toBeGreaterThanOrEqual(60);
  expect(refusal).toMatchObject({ status: 429, code: 'rate_limited', retryAfterMs: 1000 });
  expect((await stack.fetch('/v1/me')).status).toBe(200);

  const { id } = await submit(createClient({ url: stack.url, key }));
  const { items } = await stack.client.missions.list();
  expect(items.filter(({ requester }) => requester === 'hasty')).toMatchObject([{ id }]);
});

test('streams and held requests share their places, which come back when they close', async (context) => {
  const [ann, bob] = [await stack.as('ann', ['member']), await stack.as('bob', ['operator'])];
  const { id } = await submit(ann);
  const [first, rest] = [new AbortController(), new AbortController()];
  context.onTestFinished(() => rest.abort());
  const open = ({ key }, { signal } = rest) => stack.fetch(`/v1/missions/${id}/events`, { key, signal });
  const hold = ({ key }) => stack.fetch(`/v1/missions/${id}?wait=0.01`, { key });

  const held = [await open(ann, first), await open(ann)];
  const refused = await open(ann);
  expect(refused.headers.get('retry-after')).toBe('1');
  expect(await problemOf(refused)).toMatchObject({
    code: 'too_many_streams',
    detail: expect.stringContaining('may have 2'),
  });
  held.push(await open(bob));
  expect((await problemOf(stack.fetch(`/v1/missions/${id}?wait=60`, { key: bob.key }))).detail).toContain('allows 3');
  expect((await ann.missions.get(id)).status).toBe('queued');

  expect(held.map(({ status }) => status)).toEqual([200, 200, 200]);
  first.abort();
  await expect.poll(async () => (await hold(ann)).status, { interval: 200, timeout: 10_000 }).toBe(200);
});

test('revoking a key ends what it holds open', async () => {
  const { id: keyId, key } = await stack.client.keys.create({ subject: 'cy', roles: ['member'] });
  const client = createClient({ url: stack.url, key });
  const { id } = await submit(client);
  const waiting = statusOf(client.missions.get(id, { wait: 600 }));
  const stream = await stack.fetch(`/v1/missions/${id}/events`, { key });
  await stack.client.keys.revoke(keyId);
  expect(await stream.text()).toContain('event: started');
  expect(await waiting).toBe(401);
});

test('an address that keeps failing cannot guess the admin key, and its good keys still work', async () => {
  const { key } = await stack.as('dee');
  const me = async (key, address) => (await stack.fetch('/v1/me', { key, headers: from(address) })).status;
  const guesses = await Promise.all(['a', 'b', 'c', 'd'].map((guess) => me(guess, '192.0.2.1')));
  expect(guesses.sort()).toEqual([401, 401, 429, 429]);
  const signIn = await stack.fetch('/v1/session', { key: null, body: { key: stack.key }, headers: from('192.0.2.1') });
  expect(Number(signIn.headers.get('retry-after'))).toBeGreaterThan(0);
  expect(await problemOf(signIn)).toMatchObject({ status: 429, code: 'too_many_failures' });
  // A proxy adds the address that it saw to whatever the client sent.
  expect(await me(stack.key, '192.0.2.9, 192.0.2.1')).toBe(429);
  expect([await me(key, '192.0.2.1'), await me(stack.key, '192.0.2.2')]).toEqual([200, 200]);
});

test('X-Forwarded-For counts only from a trusted proxy', async () => {
  const { url } = await stack.startApi({ config: { limits } });
  const statuses = [];
  for (const last of [1, 2, 3]) {
    const headers = { authorization: `Bearer gw_${'x'.repeat(43)}`, ...from(`192.0.2.${last}`) };
    statuses.push((await fetch(`${url}/v1/me`, { headers })).status);
  }
  expect(statuses).toEqual([401, 401, 429]);
});
