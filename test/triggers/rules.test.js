import { createHmac } from 'node:crypto';
import { sign } from '@octokit/webhooks-methods';
import { Webhook } from 'standardwebhooks';
import Stripe from 'stripe';
import { describe, expect, test } from 'vitest';
import { Verification, whyUnverified } from '../../domain/triggers/signature.ts';
import { parseConfig } from '../../runtime/config/load.ts';
import { translate } from '../../services/triggers/translate.ts';

const NOW = Date.parse('2030-01-07T09:00:00Z');
const BODY = '{ "title":  "Gdańsk \\u0041" }\n';
const [SECRET, OTHER] = ['a', 'b'].map((letter) => `whsec_${Buffer.alloc(24, letter).toString('base64')}`);
const hmac = (algorithm, secret, encoding) => createHmac(algorithm, secret).update(BODY).digest(encoding);

const standard = (family) => (secret, at) => ({
  [`${family}-id`]: 'msg_1',
  [`${family}-timestamp`]: String(at / 1000),
  [`${family}-signature`]: `v1,c3RhbGU= ${new Webhook(secret).sign('msg_1', new Date(at), BODY)}`,
});

/** Each scheme's settings, and the headers with which its sender signs `BODY`. */
const SENDERS = [
  [{ scheme: 'github' }, async (secret) => ({ 'x-hub-signature-256': await sign(secret, BODY) })],
  [
    { scheme: 'stripe' },
    (secret, at) => ({
      'stripe-signature': Stripe.webhooks.generateTestHeaderString({ payload: BODY, secret, timestamp: at / 1000 }),
    }),
  ],
  [{ scheme: 'standard' }, standard('webhook')],
  [{ scheme: 'standard' }, standard('svix')],
  [{ scheme: 'hmac' }, (secret) => ({ 'x-signature': `v1=${'0'.repeat(64)}, v1=${hmac('sha256', secret, 'hex')}` })],
  [
    { scheme: 'hmac', header: 'X-Shop-Hmac', algorithm: 'sha512', encoding: 'base64' },
    (secret) => ({ 'x-shop-hmac': hmac('sha512', secret, 'base64') }),
  ],
  [{ scheme: 'bearer' }, (secret) => ({ authorization: `Bearer ${secret}` })],
  [{ scheme: 'bearer', header: 'X-Gitlab-Token' }, (secret) => ({ 'x-gitlab-token': secret })],
];

test.each(SENDERS)('%j takes only what was signed with a secret that it has', async (settings, signer) => {
  const check = (headers, { body = BODY, secret = SECRET } = {}) =>
    whyUnverified(Verification.parse({ ...settings, secret }), { headers, body: Buffer.from(body) }, NOW);
  const [signed, foreign] = [await signer(SECRET, NOW), await signer(OTHER, NOW)];
  expect([check(signed), check(foreign, { secret: [SECRET, OTHER] })]).toEqual([undefined, undefined]);
  expect(check(foreign)).toMatch('does not match');
  expect(check({})).toMatch('is missing');
  for (const name of Object.keys(signed)) expect(check({ ...signed, [name]: 'é=,' }), name).toMatch('does not match');
  if (settings.scheme !== 'bearer') expect(check(signed, { body: BODY.trim() })).toMatch('does not match');
  if (!['stripe', 'standard'].includes(settings.scheme)) return;
  expect(check(signer(SECRET, NOW - 300_000))).toBeUndefined();
  for (const skew of [-301_000, 301_000]) expect(check(signer(SECRET, NOW + skew))).toMatch('over 300 s from now');
});

test.each([
  [{ rules: [{ start: 'a', when: 'status = ' }] }, 'rules.0.when: is not valid JSONata'],
  [{ rules: [{ start: 'a', input: { goal: 'summary' } }] }, 'rules.0.input: must be a JSONata expression'],
  [{ rules: [{ start: 'a', event: 'b' }] }, 'rules.0: needs either start or event'],
  [{ rules: [{ event: 'b' }] }, 'rules.0.key: is needed'],
  [{ rules: [{ start: 'a', value: '$' }] }, 'rules.0.value: goes only with event'],
  [{ verify: { scheme: 'none' } }, 'verify.scheme: must be github, stripe'],
  [{ verify: { scheme: 'hmac', secret: ' ' } }, 'must not be empty'],
  [{ verify: { scheme: 'standard', secret: 'whsec_!' } }, 'must be base64'],
])('%j is refused at start-up', (settings, message) => {
  const hook = { verify: { scheme: 'bearer', secret: 's' }, rules: [{ start: 'a' }], ...settings };
  expect(() => parseConfig({ triggers: { hook } }, {})).toThrow(message);
});

describe('translating', () => {
  const FORM = { 'content-type': 'application/x-www-form-urlencoded' };
  const run = (body, job = {}) =>
    translate({
      ...{ name: 'hook', scheme: 'github', headers: {}, rules: [{ start: 'a' }], limits: { nesting: 10, bytes: 9000 } },
      body: Buffer.from(body),
      ...job,
    });
  const inputOf = async (...given) => (await run(...given)).items[0].command.submission.input;

  test('reads JSON and forms, and keeps the digits of a long integer', async () => {
    const json = '{"id":12345678901234567891,"text":"a+b ń"}';
    const exact = { id: '12345678901234567891', text: 'a+b ń' };
    expect(await inputOf(json)).toEqual(exact);
    expect(await inputOf(json, { headers: FORM })).toEqual(exact);
    expect(await inputOf(`${new URLSearchParams({ payload: json })}`, { headers: FORM })).toEqual(exact);
    expect(await inputOf('to=a+b&tag=1&tag=2', { headers: FORM })).toEqual({ to: 'a b', tag: ['1', '2'] });
    await expect(run('to=%ff', { headers: FORM })).rejects.toThrow('not percent-encoded UTF-8');
    await expect(run([0x22, 0xff, 0x22])).rejects.toThrow('not UTF-8');
    await expect(run('')).rejects.toThrow('not valid JSON');
  });

  test('gives each item to the first rule that fits, which also sees the headers and the whole body', async () => {
    const rules = [
      { when: 'tags', start: 'a', key: 'n', input: '{ "team": $body.team }', labels: '{ "kind": $headers."x-kind" }' },
      { when: 'n > 0', event: 'seen', key: 'n' },
    ];
    const body = '{"id":"evt_1","team":"red","all":[{"n":1,"tags":["x"]},{"n":2,"tags":[]},{"n":0}]}';
    const submission = { agent: 'a', key: '1', input: { team: 'red' }, labels: { trigger: 'hook', kind: 'push' } };
    expect(await run(body, { scheme: 'stripe', each: 'all', rules, headers: { 'x-kind': 'push' } })).toEqual({
      deliveryId: 'evt_1',
      items: [
        { rule: 0, command: { submission } },
        { rule: 1, command: { event: { name: 'seen', key: '2', value: { n: 2, tags: [] } } } },
        {},
      ],
    });
    const counts = ['[]', '[{}]', '[{},{}]'].map(async (list) => (await run(list, { each: '$' })).items.length);
    expect(await Promise.all(counts)).toEqual([0, 1, 2]);
  });

  test.each([
    [{ key: 'absent' }, 'key: gave nothing'],
    [{ key: '$' }, 'key: must give a whole number, or 1 to 200 printable characters'],
    [{ input: 'absent' }, 'input: gave nothing'],
    [{ input: '"a" + 1' }, 'rules.0.input: The left side of the "+" operator'],
    [{ input: '{ "f": $sum }' }, 'holds a function'],
    [{ input: 'function($x) { $x }' }, 'holds a function'],
    [{ input: 'deep' }, 'nested more than 10 levels'],
    [{ input: 'sly' }, '__proto__'],
    [{ input: '1', labels: '{ "n": 1 }' }, 'labels.n'],
    [{ when: '($f := function($n) { 1 + $f($n) }; $f(1))' }, 'Stack overflow'],
  ])('refuses the item for %j', async (rule, error) => {
    const body = `{"deep":${'['.repeat(12)}1${']'.repeat(12)},"sly":{"__proto__":{}}}`;
    const { items } = await run(body, { rules: [{ start: 'a', ...rule }] });
    expect(items).toEqual([{ rule: 0, error: expect.stringContaining(error) }]);
  });

  test('refuses the request for too many items, too much output, or a missing id', async () => {
    await expect(run('{}', { each: '[1..1001]' })).rejects.toThrow('1001 items, and the limit is 1000');
    await expect(run('{}', { each: '[1..200]' })).rejects.toThrow('over 9000 bytes');
    await expect(run('{}', { deliveryId: '$headers."x-id"' })).rejects.toThrow('deliveryId: gave nothing');
  });
});
