import fc from 'fast-check';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { defineTool } from '../../agents/index.ts';
import { parseConfig } from '../../runtime/config/load.ts';
import { outsideTools } from '../../runtime/outside-tools.ts';
import { Registry } from '../../runtime/registry.ts';
import { redactor } from '../../services/secrets.ts';
import { fillAddress } from '../../services/tools/address.ts';
import { redactorFor } from '../../services/tools/credentials.ts';

const url = 'https://shop.example/orders';
const refund = (http) => ({ tools: { refund: { description: 'Refund.', http: { url, ...http } } } });

test.each([
  [refund({ url: 'https://{shop}.example/' }), 'tools.refund.http.url: may have a {field} only in its path'],
  [refund({ url: `${url}/{order}` }), 'tools.refund.http.url: {order} is not a property of input'],
  [refund({ url: 'shop.example' }), 'tools.refund.http.url: must be an http or https address'],
  [refund({ headers: { key: 'two\nlines' } }), 'tools.refund.http.headers.key: must be one line'],
  [{ mcp: { a: {} } }, 'mcp.a: needs either url or command'],
  [{ mcp: { a: { url, env: {} } } }, 'mcp.a.env: goes only with command'],
  [{ mcp: { a: { url, tools: { b: { efect: 'read' } } } } }, 'mcp.a.tools.b.efect: is not a known field'],
])('a mistake in the configuration is named by its path: %#', (config, message) => {
  expect(() => parseConfig(config, {})).toThrow(message);
});

test('an override holds what was written, and null asks for the default', () => {
  const { mcp } = parseConfig({ mcp: { a: { url, effect: 'read', tools: { b: { effect: null, name: 'c' } } } } }, {});
  expect(mcp.a.tools.b).toStrictEqual({ effect: 'unsafe', name: 'c' });
});

test('a configured tool may not share its name with an exported one', async () => {
  const coded = defineTool({ name: 'refund', description: 'Refund.', input: z.object({}), run: () => null });
  const configured = await outsideTools(parseConfig(refund(), {}), { env: {} });
  expect(() => new Registry({ agents: [], tools: [] }, [coded], configured)).toThrow(
    'two definitions of the tool refund',
  );
});

test('a field is refused, or fills exactly its own part of the address', () => {
  const piece = fc.oneof(fc.constantFrom('.', '..', '/', '\\', '%2e', '?', '#', '@', '\t', '\ud800'), fc.string());
  const text = fc.array(piece, { maxLength: 3 }).map((pieces) => pieces.join(''));
  let filled = 0;
  const property = fc.property(text, (id) => {
    let address;
    try {
      address = fillAddress(`${url}/{id}/lines?of={id}`, { id });
    } catch (error) {
      return void expect(error.code).toBe('invalid_input');
    }
    filled++;
    expect(address.origin).toBe('https://shop.example');
    expect(address.pathname.split('/').map(decodeURIComponent)).toEqual(['', 'orders', id, 'lines']);
    expect(id.split(/[/\\]/)).not.toContain('..');
    expect([...address.searchParams]).toEqual([['of', id]]);
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
  expect(filled).toBeGreaterThan(400);
});

test('a secret is redacted in each spelling, and a short value is left alone', () => {
  const token = 'fictional/"key"+1';
  const redact = redactor([`Bearer ${token}`, `Basic ${btoa('ann:fictional-password')}`, 'yes', '']);
  const spellings = [token, JSON.stringify(token).slice(1, -1), encodeURIComponent(token), 'fictional-password'];
  expect(redact(`yes ${spellings.join(' ')}`)).toBe(`yes${' [redacted]'.repeat(4)}`);
});

const variables = { SHOP_URL: url, SHOP_KEY: 'from-the-vault', OTHER: 'from-elsewhere', HOME: '/home/fictional' };
test.each([
  [{ url: `${url}/from-the-vault` }, 'from-the-vault', url],
  [{ url: `${url}/a1b2c3d4e5f6a7b8c9/incoming` }, 'a1b2c3d4e5f6a7b8c9', 'incoming'],
  [{ url: `${url}?api_key=written+here&api-version=2024-10-21` }, 'written+here', '2024-10-21'],
  [
    { url, headers: { 'x-shop': 'from-elsewhere', 'content-type': 'application/json' } },
    'from-elsewhere',
    'application/json',
  ],
  [{ env: { DATABASE_URL: 'postgres://ann:written-here@db.example/invoices' } }, 'written-here', 'invoices'],
  [{ args: ['--token', 'written-here', '/home/fictional/notes'] }, 'written-here', '/home/fictional/notes'],
])('of %j, only the credential is redacted', (settings, secret, harmless) => {
  expect(redactorFor(settings, variables)(`${secret} ${harmless}`)).toBe(`[redacted] ${harmless}`);
});
