import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { z } from 'zod';
import { parseConfig } from '../../runtime/config/load.ts';
import { startStack } from '../support/stack.js';
import { caller, QUICK_RETRY } from './support.js';

/** Over one chunk of the store, whose size is no multiple of three. */
const PDF = Buffer.concat([Buffer.from('%PDF-1.7\n'), randomBytes(600_001)]);
const BINARY = Buffer.from([0, 1, 0xfe, 0xff]);
const SECRET = 'fictional-key-12345678';
const MAX_BYTES = 700_000;

const bytes = { type: 'string', format: 'binary' };
const posting = (operationId, type, schema) => ({
  post: { operationId, requestBody: { content: { [type]: { schema } } } },
});
const DOCUMENT = {
  openapi: '3.1.0',
  components: { schemas: { Scans: { properties: { scans: { type: 'array', items: bytes } } } } },
  paths: {
    '/form': posting('form', 'multipart/form-data', {
      allOf: [{ $ref: '#/components/schemas/Scans' }],
      properties: { cover: { anyOf: [{ type: 'string', contentMediaType: 'application/pdf' }, { type: 'null' }] } },
    }),
    '/raw': posting('raw', 'application/pdf', bytes),
    '/json': posting('json', 'application/json', { properties: { scan: { type: 'string', format: 'byte' } } }),
    '/rows': { get: { operationId: 'rows', responses: { 200: { content: { 'text/csv': { schema: bytes } } } } } },
  },
};

const mcp = createMcpHandler(() => {
  const server = new McpServer({ name: 'scanner', version: '1' });
  const inputSchema = z.object({ marked: z.base64(), named: z.string() });
  server.registerTool('scan', { inputSchema }, ({ marked, named }) => ({
    content: [
      { type: 'text', text: 'Scanned.' },
      { type: 'audio', mimeType: 'audio/wav', data: named },
      { type: 'resource', resource: { uri: 'file:///out/Zo%C3%AB.pdf', blob: marked } },
    ],
  }));
  return server;
});

let answer;
let last;
let folder;
let stack;
const server = createServer(async (request, response) => {
  const { method, url, headers } = request;
  const body = await buffer(request);
  if (url === '/mcp') {
    const reply = await mcp.fetch(
      new Request('http://127.0.0.1', { method, headers, body: body.length ? body : undefined }),
    );
    return Readable.from(reply.body ?? []).pipe(response.writeHead(reply.status, Object.fromEntries(reply.headers)));
  }
  last = { url, headers, body };
  answer(response);
});

beforeAll(async () => {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${server.address().port}`;
  folder = await mkdtemp(join(tmpdir(), 'godwit-spec-'));
  const spec = join(folder, 'erp.json');
  await writeFile(spec, JSON.stringify(DOCUMENT));
  const tool = (http, properties, effect = 'read') => ({
    description: 'A tool.',
    effect,
    retry: QUICK_RETRY,
    input: { type: 'object', properties },
    http: { url, headers: { 'x-api-key': SECRET }, maxResponseBytes: 1000, ...http },
  });
  const taking = { scan: { type: 'file' }, note: { type: 'string' } };
  const tools = {
    get: tool(),
    pay: tool({}, {}, 'unsafe'),
    save: tool({ url: `${url}/exports/rows.csv`, saveAsFile: true }),
    form: tool({}, taking),
    raw: tool({ sendFiles: 'raw' }, taking),
    base64: tool({ sendFiles: 'base64' }, taking),
  };
  const scanner = { url: `${url}/mcp`, tools: { scan: { fileArguments: ['named'] } } };
  const config = {
    tools,
    files: { maxBytes: MAX_BYTES },
    openapi: { erp: { spec, baseUrl: url } },
    mcp: { scanner: { ...scanner, inlineFiles: false }, inline: scanner },
  };
  stack = await startStack({ agents: [caller([...Object.keys(tools), 'erp', 'scanner', 'inline'])], config });
});
afterAll(() => Promise.all([stack.stop(), server.close().closeAllConnections(), rm(folder, { recursive: true })]));

const reply =
  (body, type, disposition, status = 200) =>
  (response) =>
    response
      .writeHead(status, {
        ...(type && { 'content-type': type }),
        ...(disposition && { 'content-disposition': disposition }),
      })
      .end(body);
const put = (content = PDF, name = 'Zoë "1".pdf') => stack.client.files.put({ name, type: 'application/pdf', content });
const holds = async (file, content) =>
  Buffer.from(await (await stack.client.files.get(file)).arrayBuffer()).equals(Buffer.from(content));
const storedFiles = async () => (await stack.sql('select id from files')).length;

async function call(tool, input = {}, ...answers) {
  answer = (response) => (answers.shift() ?? reply('{}', 'application/json'))(response);
  const { result, waits } = await stack.run('caller', { tool, input });
  return result ?? waits[0].label;
}

describe('a response', () => {
  test.each([
    [
      'a PDF',
      PDF,
      'application/pdf',
      "attachment; filename=a.pdf; filename*=UTF-8''Zo%C3%AB.pdf",
      'Zoë.pdf',
      'application/pdf',
    ],
    ['a PDF called text', PDF, 'text/html', `inline; filename="../${SECRET}.pdf"`, '[redacted].pdf', 'application/pdf'],
    ['bytes of no type', BINARY, undefined, undefined, 'result', 'application/octet-stream'],
    [
      'bytes with a name',
      BINARY,
      'application/octet-stream',
      'attachment; filename="Zo\xc3\xab.zip"',
      'Zoë.zip',
      'application/zip',
    ],
    ['text in an unstated charset', Buffer.from('Zo\xeb;1', 'latin1'), 'text/csv', undefined, 'result.csv', 'text/csv'],
  ])('of %s becomes a file', async (_what, content, stated, disposition, name, type) => {
    const { value } = await call('get', {}, reply(content, stated, disposition));
    expect(value).toEqual({ $file: expect.any(String), name, type, size: content.length });
    expect(await holds(value, content)).toBe(true);
  });

  test('of text stays text, unless the tool or its description says that it is a file', async () => {
    const rows = reply('a,b', 'text/csv');
    expect(await call('get', {}, reply('a,b', 'application/octet-stream', 'attachment'))).toEqual({ value: 'a,b' });
    expect((await call('save', {}, rows)).value).toMatchObject({ name: 'rows.csv', size: 3 });
    expect((await call('erp_rows', {}, rows)).value).toMatchObject({ name: 'result.csv', size: 3 });
  });

  test('that is an error has its bytes named', async () => {
    expect(await call('get', {}, reply(BINARY, 'image/png', undefined, 404))).toEqual({
      code: 'http_404',
      message: 'The server answered 404: [4 bytes of image/png]',
    });
  });

  test('that is too large or cut off leaves no file, and only a safe call is made again', async () => {
    const before = await storedFiles();
    const large = await call('get', {}, reply(Buffer.concat([PDF, PDF]), 'application/pdf'));
    expect(large).toEqual({ code: 'unusable_result', message: expect.stringContaining(`at most ${MAX_BYTES} bytes`) });
    const cut = (response) =>
      response.writeHead(200, { 'content-length': PDF.length + 1 }).write(PDF, () => response.destroy());
    expect(await call('pay', {}, cut)).toBe('outcome_unknown');
    expect(await holds((await call('get', {}, cut, reply(PDF))).value, PDF)).toBe(true);
    expect(await storedFiles()).toBe(before + 1);
  });
});

describe('a file is sent', () => {
  const formOf = ({ body, headers }) => new Response(body, { headers }).formData();
  const described = async (part) => [part.name, part.type, PDF.equals(Buffer.from(await part.arrayBuffer()))];
  const WHOLE = ['Zoë "1".pdf', 'application/pdf', true];

  test('in a form, and whole again after a refusal', async () => {
    const scan = await put();
    expect(await call('form', { scan, note: 'a\nb' }, reply('Busy', 'text/plain', undefined, 503))).toEqual({
      value: {},
    });
    const form = await formOf(last);
    expect([await described(form.get('scan')), form.get('note')]).toEqual([WHOLE, 'a\nb']);
    await call('erp_form', { body: { scans: [scan, scan], cover: scan } });
    expect(await Promise.all([...(await formOf(last)).values()].map(described))).toEqual([WHOLE, WHOLE, WHOLE]);
  });

  test('as the body', async () => {
    const scan = await put();
    const headers = { 'content-type': 'application/pdf', 'content-length': String(PDF.length) };
    expect(await holds((await call('raw', { scan, note: 'a' }, reply(BINARY))).value, BINARY)).toBe(true);
    expect([last.url, last.body.equals(PDF), last.headers]).toMatchObject(['/?note=a', true, headers]);
    await call('erp_raw', { body: scan }, reply(undefined, undefined, undefined, 204));
    expect([last.url, last.body.equals(PDF), last.headers]).toMatchObject(['/raw', true, headers]);
    expect((await call('raw', { note: 'a' })).code).toBe('invalid_input');
  });

  test('as base64, only in a field that takes a file, and such a field still takes text', async () => {
    const scan = await put();
    const expected = { scan: PDF.toString('base64'), other: scan };
    await call('base64', { scan, other: scan });
    expect(JSON.parse(last.body)).toEqual(expected);
    await call('erp_json', { body: { scan, other: scan } });
    expect(JSON.parse(last.body)).toEqual(expected);
    await call('erp_json', { body: { scan: 'QUJD' } });
    expect(JSON.parse(last.body)).toEqual({ scan: 'QUJD' });
  });

  test('by no GET', () => {
    const input = { type: 'object', properties: { scan: { type: 'file' } } };
    const tools = { a: { description: 'A tool.', input, http: { url: 'http://127.0.0.1', method: 'GET' } } };
    expect(() => parseConfig({ tools }, {})).toThrow(/http\.method: sends no body/);
  });
});

test('an MCP tool takes files as base64, and its bytes become files, by default with their base64 for agent code', async () => {
  const input = { marked: await put(), named: await put(BINARY) };
  const [text, audio, { resource }] = (await call('scanner_scan', input)).value;
  expect([text.text, audio, resource]).toEqual([
    'Scanned.',
    { type: 'audio', mimeType: 'audio/wav', file: expect.objectContaining({ name: 'result.wav' }) },
    { uri: expect.any(String), file: expect.objectContaining({ name: 'Zoë.pdf', type: 'application/pdf' }) },
  ]);
  expect([await holds(audio.file, BINARY), await holds(resource.file, PDF)]).toEqual([true, true]);
  expect((await call('inline_scan', { marked: 'QUJD', named: 'QUJD' })).value[1]).toMatchObject({
    data: 'QUJD',
    file: { size: 3 },
  });
});
