// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the configuration's own variables
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { startStack } from '../support/stack.js';
import { caller, QUICK_RETRY, serve, stored, toolsOf } from './support.js';

const env = { PAYMENTS_KEY: 'fictional/key+"one"', HOOK: 'fictional-query-value' };
const input = { type: 'object', properties: { order: {} } };
let stack, server, closed, answer;

const reply =
  (status, body = '', headers = {}) =>
  (_request, response) =>
    response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(body);
const call = (tool, input = {}) => stack.run('caller', { tool, input });

beforeAll(async () => {
  server = await serve((request, response) => answer(request, response));
  closed = await serve(() => {});
  const tool = (effect, http = {}) => ({
    description: 'A tool.',
    input,
    effect,
    retry: QUICK_RETRY,
    http: { url: `${server.url}/refunds`, ...http },
  });
  const tools = {
    refund: tool('idempotent'),
    wire: tool(undefined),
    order: tool('read', { method: 'get', url: `${server.url}/orders/{order}/lines?shop=main` }),
    small: tool('idempotent', { maxResponseBytes: 1000 }),
    slow: tool('unsafe', { timeout: '2s' }),
    down: tool('unsafe', { url: closed.url }),
    docs_search: tool('read'),
    keyed: tool('read', {
      url: `${server.url.replace('//', '//shop:fictional-password@')}/refunds?k=\${HOOK}`,
      headers: { 'x-api-key': 'Bearer ${PAYMENTS_KEY}', accept: 'application/json', 'x-shop': 'fictional-shop' },
    }),
  };
  stack = await startStack({ agents: [caller(Object.keys(tools))], config: { tools }, env });
});
afterAll(() => Promise.all([stack?.stop(), server.stop(), closed.stop()]));
beforeEach(() => {
  server.requests.length = 0;
  answer = reply(200, '{"ok":true}');
});

test('the input is posted as JSON, with the key and a requester whose name stays text', async () => {
  const subject = 'zoë, 山田 100%@fictional.example';
  const client = await stack.as(subject, ['member', 'a,b']);
  const submitted = await client.missions.submit({ agent: 'caller', input: { tool: 'refund', input: { order: 'é' } } });
  const mission = await stack.settled(submitted);
  expect(mission.result).toEqual({ value: { ok: true } });
  const [{ method, body, headers }] = server.requests;
  expect([method, body, headers['content-type']]).toEqual(['POST', '{"order":"é"}', 'application/json']);
  expect(headers).toMatchObject({ 'godwit-mission-id': mission.id, 'godwit-tenant': 'default' });
  expect(headers['idempotency-key']).toContain(mission.id);
  expect(decodeURIComponent(headers['godwit-requester'])).toBe(subject);
  expect(headers['godwit-roles'].split(',').map(decodeURIComponent).sort()).toEqual(['a,b', 'member']);
});

test('a GET fills the path and sends the other fields as a query', async () => {
  await call('order', { order: 'a/b?c#d', tag: ['x&y', 2], none: null });
  expect(server.requests).toMatchObject([
    { method: 'GET', body: '', url: '/orders/a%2Fb%3Fc%23d/lines?shop=main&tag=x%26y&tag=2' },
  ]);
});

test.each([{ order: '..' }, {}, { order: '1', shop: 'other' }])('%j is refused before any request', async (input) => {
  expect((await call('order', input)).result.code).toBe('invalid_input');
  expect(server.requests).toEqual([]);
});

test.each([
  ['nothing', reply(204), null],
  ['text', reply(200, '12', { 'content-type': 'text/plain' }), '12'],
  ['Latin-1', reply(200, Buffer.from([0xe9]), { 'content-type': 'text/plain; charset=iso-8859-1' }), 'é'],
  ['broken JSON', reply(200, '{"a":'), '{"a":'],
  [
    'a long id',
    reply(200, '[9007199254740993,1,"\\" 9007199254740993"]'),
    ['9007199254740993', 1, '" 9007199254740993'],
  ],
])('a reply of %s is read without loss', async (_name, given, value) => {
  answer = given;
  expect((await call('refund')).result).toEqual({ value });
});

test('JSON whose bytes are not valid in its charset is named and not mangled', async () => {
  answer = reply(200, Buffer.from('"Zo\xeb"', 'latin1'), { 'content-type': 'application/json' });
  const message = expect.stringContaining('not valid in their charset');
  expect((await call('refund')).result).toEqual({ code: 'unusable_result', message });
});

test('a refusal reaches the agent with its reason, after one request', async () => {
  answer = reply(404, '{"error":"No such order."}');
  expect((await call('refund')).result).toEqual({
    code: 'http_404',
    message: expect.stringContaining('No such order.'),
  });
  expect(server.requests).toHaveLength(1);
});

const cut = (_request, response) => response.destroy();
test.each([
  ['refund', '500', reply(500), 'retries_spent', 2],
  ['refund', '401', reply(401), 'retries_spent', 2],
  ['wire', '500', reply(500), 'outcome_unknown', 1],
  ['wire', 'a cut connection', cut, 'outcome_unknown', 1],
  ['wire', 'a redirect', reply(307, '', { location: '/elsewhere' }), 'outcome_unknown', 1],
  ['slow', 'silence', () => {}, 'outcome_unknown', 1],
])('%s meeting %s blocks for an operator', async (tool, _name, given, label, requests) => {
  answer = given;
  expect(await call(tool)).toMatchObject({ status: 'blocked', waits: [{ label }] });
  expect(server.requests.map(({ url }) => url)).toEqual(Array(requests).fill('/refunds'));
  expect(new Set(server.requests.map(({ headers }) => headers['idempotency-key'])).size).toBe(1);
});

test('a refused connection is known to have done nothing', async () => {
  await closed.stop();
  const mission = await call('down');
  expect(mission.waits).toMatchObject([{ label: 'retries_spent' }]);
  expect((await stack.ledger(mission, 'failure'))[0].error.message).toContain('ECONNREFUSED');
});

test.each([
  [429, () => '3600'],
  [503, () => new Date(Date.now() + 3_600_000).toUTCString()],
])('the Retry-After of a %i sets the next try', async (status, after) => {
  answer = reply(status, '', { 'retry-after': after() });
  const mission = await stack.submit('caller', { tool: 'refund', input: {} });
  const { at, retryAt } = await stack.entry(mission, ({ kind }) => kind === 'failure');
  expect(Math.round((Date.parse(retryAt) - Date.parse(at)) / 600_000)).toBe(6);
});

test('a body over the limit is dropped before it ends, and the call is not made again', async () => {
  answer = (_request, response) => response.write('x'.repeat(1001));
  expect((await call('small')).result).toEqual({ code: 'unusable_result', message: expect.stringContaining('1000') });
  expect(server.requests).toHaveLength(1);
});

test('secrets that a server echoes are recorded nowhere, and harmless values are kept', async () => {
  const echo = (status) => (request, response) => reply(status, JSON.stringify(request))(request, response);
  answer = echo(200);
  expect((await call('keyed')).result.value).toMatchObject({
    url: '/refunds?k=[redacted]',
    headers: { 'x-api-key': '[redacted]', accept: 'application/json', 'x-shop': 'fictional-shop' },
  });
  for (const status of [400, 500]) {
    answer = echo(status);
    await call('keyed');
  }
  const basic = btoa('shop:fictional-password');
  expect(server.requests[0].headers).toMatchObject({
    'x-api-key': `Bearer ${env.PAYMENTS_KEY}`,
    authorization: `Basic ${basic}`,
  });
  const record = await stored(stack);
  expect(record).toMatch(/answered 500: .*\[redacted\]/);
  for (const secret of ['fictional/key', env.HOOK, 'fictional-password', basic]) expect(record).not.toContain(secret);
});

test('a configured tool replaces the built-in one of its name, and is unsafe unless it says otherwise', async () => {
  expect((await call('docs_search')).result).toEqual({ value: { ok: true } });
  expect(await toolsOf(stack, 'caller')).toMatchObject({ wire: { effect: 'unsafe' }, slow: { timeout: '2s' } });
});
