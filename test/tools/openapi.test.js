import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { violations } from '../../domain/base/schema.ts';
import { loadConfig } from '../../runtime/config/load.ts';
import { outsideStandIns } from '../../runtime/testing/tools.ts';
import { serialize } from '../../services/tools/openapi/styles.ts';
import { loadTools, serveFor } from './support.js';

const ID = '7412589630014785237';
const folder = mkdtempSync(join(tmpdir(), 'godwit-openapi-'));
afterAll(() => rmSync(folder, { recursive: true }));

const ref = (name) => ({ $ref: `#/components/schemas/${name}` });
const [text, integer] = [{ type: 'string' }, { type: 'integer', format: 'int64' }];
const parameter = (name, place, schema = text, more = {}) => ({ name, in: place, schema, ...more });
const posting = (operationId, type, schema, encoding) => ({
  post: { operationId, requestBody: { required: true, content: { [type]: { schema, encoding } } } },
});
const SCAN = { $file: 'fictional', name: 'scan.pdf', type: 'application/pdf', size: 1 };
const form = { type: 'object', properties: { id: integer, scan: { type: 'string', format: 'binary' } } };

const ERP = {
  openapi: '3.0.3',
  paths: {
    '/{company}/invoices/{id}': {
      parameters: [parameter('id', 'path', text)],
      get: {
        operationId: 'getInvoice',
        summary: 'Read an invoice.',
        parameters: [
          parameter('id', 'path', integer),
          parameter('id', 'query'),
          parameter('$filter', 'query', { type: 'object' }),
          parameter('where', 'query', undefined, {
            schema: undefined,
            content: { 'application/json': { schema: form } },
          }),
          parameter('next', 'query', text, { allowReserved: true }),
          ...['X-Reason', 'X-Api-Key', 'Authorization'].map((name) => parameter(name, 'header')),
          parameter('view', 'cookie'),
        ],
      },
      delete: {},
    },
    '/invoices': posting('createInvoice', 'application/json', ref('Invoice')),
    '/credits': posting('credit', 'application/json', ref('Credit')),
    '/form': posting('sendForm', 'application/x-www-form-urlencoded', form, { meta: { style: 'deepObject' } }),
    '/parts': posting('sendParts', 'multipart/form-data', form),
    '/scan': posting('sendScan', 'multipart/mixed', {}),
    '/far': posting('sendFar', 'application/json', { $ref: 'other.yaml#/Far' }),
  },
  components: {
    schemas: {
      Invoice: {
        type: 'object',
        required: ['number', 'total'],
        properties: {
          number: { type: 'string', readOnly: true },
          total: { type: 'number', minimum: 0, exclusiveMinimum: true, example: 5 },
          customer: integer,
          replaces: { nullable: true, allOf: [ref('Invoice')] },
        },
      },
      Credit: {
        allOf: [
          ref('Closed'),
          { properties: { at: { type: 'string', format: 'time', example: '09:00' } }, additionalProperties: false },
        ],
      },
      Closed: { properties: { to: text }, required: ['to'], additionalProperties: false },
      Unused: text,
    },
  },
};
const spec = join(folder, 'erp.json');
writeFileSync(spec, JSON.stringify(ERP));

async function start(context, settings) {
  const server = await serveFor(context, (_request, response) => response.end('{"ok":true}'));
  const erp = { spec, baseUrl: `${server.url}/v2/?key=1`, headers: { 'x-api-key': 'k' }, ...settings };
  const tools = await loadTools(context, { openapi: { erp } });
  const sent = async (tool, input) => (await tools[`erp_${tool}`].call(input)) && server.requests.at(-1);
  return { server, tools, sent };
}

const COLOURS = ['blue', ['blue', 'a,b'], { R: 100, G: 200 }];
test.each([
  ['simple', false, 'blue blue,a%2Cb R,100,G,200'],
  ['simple', true, 'blue blue,a%2Cb R=100,G=200'],
  ['label', false, '.blue .blue,a%2Cb .R,100,G,200'],
  ['label', true, '.blue .blue.a%2Cb .R=100.G=200'],
  ['matrix', false, ';c=blue ;c=blue,a%2Cb ;c=R,100,G,200'],
  ['matrix', true, ';c=blue ;c=blue;c=a%2Cb ;R=100;G=200'],
  ['form', false, 'c=blue c=blue,a%2Cb c=R,100,G,200'],
  ['form', true, 'c=blue c=blue&c=a%2Cb R=100&G=200'],
  ['spaceDelimited', false, 'c=blue c=blue%20a%2Cb c=R%20100%20G%20200'],
  ['pipeDelimited', false, 'c=blue c=blue%7Ca%2Cb c=R%7C100%7CG%7C200'],
  ['deepObject', true, 'c=blue c%5B0%5D=blue&c%5B1%5D=a%2Cb c%5BR%5D=100&c%5BG%5D=200'],
])('the style %s, with explode %s, writes text, a list and an object', (style, explode, written) => {
  expect(COLOURS.map((value) => serialize('c', value, { style, explode }, encodeURIComponent)).join(' ')).toBe(written);
});

test('each parameter goes in its place, and the configured ones are hidden from the agent', async (context) => {
  const { tools, sent } = await start(context, { parameters: { company: 'north' }, tools: { getInvoice: null } });
  const { description, input } = tools.erp_getInvoice.spec;
  expect(description).toBe('Read an invoice.');
  expect(Object.keys(input.properties)).toEqual(['id', 'query_id', '_filter', 'where', 'next', 'X-Reason', 'view']);
  const given = { id: ID, query_id: 'a&b', _filter: { paid: true }, where: { id: ID }, next: '/a?b&c' };
  expect(await sent('getInvoice', { ...given, 'X-Reason': 'audit', view: 'a; b' })).toMatchObject({
    method: 'GET',
    url: `/v2/north/invoices/${ID}?key=1&id=a%26b&paid=true&where=%7B%22id%22%3A${ID}%7D&next=/a?b%26c`,
    headers: { 'x-reason': 'audit', 'x-api-key': 'k', cookie: 'view=a%3B%20b', 'idempotency-key': 'step-1' },
  });
});

test.for([
  ['getInvoice', { company: '..', id: 1 }, 'input.company: goes in a path'],
  ['getInvoice', { company: 'a', id: 1, 'X-Reason': 'a\r\nb: c' }, 'input.X-Reason: goes in a header'],
  ['getInvoice', { company: 'a', id: 1, _filter: { key: 2 } }, 'input._filter.key: is fixed'],
  ['sendParts', { body: { meta: { scan: SCAN } } }, 'input.body.meta: holds a file inside it'],
])('%s with %j is refused before any request', async ([tool, input, message], context) => {
  const { server, sent } = await start(context, { tools: { [tool]: {} } });
  await expect(sent(tool, input)).rejects.toMatchObject({
    code: 'invalid_input',
    message: expect.stringContaining(message),
  });
  expect(server.requests).toEqual([]);
});

test("a JSON body has the file's schema, as it applies to a request", async (context) => {
  const { tools, sent } = await start(context, { tools: { createInvoice: {} } });
  const { input } = tools.erp_createInvoice.spec;
  expect(JSON.stringify(input)).not.toMatch(/Unused|example|nullable|components|readOnly/);
  expect(violations(input, { body: { total: 1, replaces: { total: 0 } } }, '')[0].field).toBe('body.replaces.total');
  const { body, headers } = await sent('createInvoice', {
    body: { total: 1, replaces: { total: 2, customer: ID, replaces: null } },
  });
  expect(headers['content-type']).toBe('application/json');
  expect(body).toBe(`{"total":1,"replaces":{"total":2,"customer":${ID},"replaces":null}}`);
});

test('a schema that contradicts itself is read as it was meant', async (context) => {
  const { tools, sent } = await start(context, { tools: { credit: {} } });
  expect((await sent('credit', { body: { to: 'a', at: '17:30' } })).body).toBe('{"to":"a","at":"17:30"}');
  expect(violations(tools.erp_credit.spec.input, { body: {} }, '')).toEqual([
    { field: 'body.to', message: 'is required' },
  ]);
});

test('a form is sent in either encoding', async (context) => {
  const { tools, sent } = await start(context, { tools: { sendForm: {}, sendParts: {} } });
  expect(tools.erp_sendParts.spec.input.properties.body.properties.scan.required).toContain('$file');
  const fields = { id: ID, tags: ['é\n', 'b'], meta: { a: 1 }, to: { b: 2 } };
  const common = [
    ['id', ID],
    ['tags', 'é\n'],
    ['tags', 'b'],
  ];
  for (const [tool, meta] of Object.entries({ sendForm: ['meta[a]', '1'], sendParts: ['meta', '{"a":1}'] })) {
    const { body, headers } = await sent(tool, { body: fields });
    expect([...(await new Response(body, { headers }).formData())]).toEqual([...common, meta, ['to', '{"b":2}']]);
  }
});

test("with no choice every usable operation is a tool, and a tool's rules lie over the entry's", async (context) => {
  expect(Object.keys((await start(context)).tools)).toEqual(
    ['getInvoice', 'DELETE_company_invoices_id', 'createInvoice', 'credit', 'sendForm', 'sendParts'].map(
      (name) => `erp_${name}`,
    ),
  );
  const approval = { from: 'role:finance' };
  const { tools } = await start(context, {
    approval,
    tools: { getInvoice: { effect: 'read', approval: null }, createInvoice: { name: 'bill' } },
  });
  expect(Object.values(tools).map(({ spec }) => [spec.name, spec.effect, spec.approval?.from])).toEqual([
    ['erp_getInvoice', 'read', undefined],
    ['bill', 'unsafe', ['role:finance']],
  ]);
});

test.for([
  [{ tools: { getInvoce: {} } }, /tools\.getInvoce: the file has no such operation, only: getInvoice/],
  [{ tools: { sendScan: {} } }, /tools\.sendScan: its body is multipart\/mixed/],
  [{ tools: { sendFar: {} } }, /tools\.sendFar: other\.yaml#\/Far is in another file/],
  [{ tools: { getInvoice: {} }, parameters: { compny: 'a' } }, /parameters\.compny: its operations have no such/],
  [{ baseUrl: undefined }, /openapi\.erp\.baseUrl: is required/],
  [{ spec: 'package.json' }, /openapi\.erp\.spec: .* not OpenAPI 3\.0 or 3\.1/],
])('%j stops the start', async ([settings, message], context) => {
  await expect(start(context, settings)).rejects.toThrow(message);
});

test("the file is found beside the configuration, and an agent's test gets its real schemas", () => {
  const GODWIT_CONFIG = join(folder, 'godwit.yaml');
  writeFileSync(
    GODWIT_CONFIG,
    'openapi: { erp: { spec: erp.json, baseUrl: "https://erp.example", tools: { createInvoice: } } }',
  );
  expect(outsideStandIns(loadConfig({ GODWIT_CONFIG }), [])).toMatchObject([
    { server: 'erp', spec: { name: 'erp_createInvoice', input: { required: ['body'] } } },
  ]);
});
