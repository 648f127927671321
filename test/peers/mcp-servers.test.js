import { randomUUID } from 'node:crypto';
import { mkdtempSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { gunzipSync } from 'node:zlib';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { showJson } from '../../domain/tools/binary.ts';
import { exec, INSTALL_TIMEOUT_MS, removeInstall } from '../support/programs.js';
import { loadTools, serveFor } from '../tools/support.js';

const VERSION = '2026.8.31';
const folder = realpathSync(mkdtempSync(join(tmpdir(), 'godwit-mcp-')));
const installed = (path) => join(folder, 'node_modules/@modelcontextprotocol', path);
const program = (name, ...args) => ({
  command: process.execPath,
  args: [installed(`server-${name}/dist/index.js`), ...args],
});

beforeAll(async () => {
  const packages = ['everything', 'filesystem', 'memory'].map(
    (name) => `@modelcontextprotocol/server-${name}@${VERSION}`,
  );
  await exec('npm', ['install', '--prefix', folder, '--ignore-scripts', '--no-audit', '--no-fund', ...packages]);
}, INSTALL_TIMEOUT_MS);
afterAll(() => removeInstall(folder), INSTALL_TIMEOUT_MS);

/** Gives `check` a function that calls a tool, and fails unless it has called each one that the server lists. */
async function callEach(context, server, check) {
  const tools = await loadTools(context, { mcp: { a: server } });
  const called = new Set();
  await check((name, input) => called.add(`a_${name}`) && tools[`a_${name}`].call(input));
  expect([...called].sort()).toEqual(Object.keys(tools).sort());
}

/** The package's own HTTP mode listens on every address, so its server and transport are put on loopback here. */
async function everythingOverHttp(context) {
  const { createServer } = await import(installed('server-everything/dist/server/index.js'));
  const sdk = await import(installed('sdk/dist/esm/server/webStandardStreamableHttp.js'));
  const sessions = new Map();
  async function begin() {
    const { server, cleanup } = createServer();
    const transport = new sdk.WebStandardStreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => sessions.set(id, transport),
      onsessionclosed: cleanup,
    });
    await server.connect(transport);
    return transport;
  }
  const { url } = await serveFor(context, async ({ method, headers, body }, response) => {
    const transport = sessions.get(headers['mcp-session-id']) ?? (await begin());
    const reply = await transport.handleRequest(new Request(url, { method, headers, body: body || undefined }));
    response.writeHead(reply.status, Object.fromEntries(reply.headers));
    Readable.from(reply.body ?? []).pipe(response);
  });
  return { url };
}

test.for([
  ['stdio', () => program('everything', 'stdio')],
  ['HTTP', everythingOverHttp],
])('each tool of "everything" works over %s', async ([_name, start], context) =>
  callEach(context, await start(context), async (call) => {
    expect(await call('echo', { message: 'Zoë' })).toBe('Echo: Zoë');
    expect(await call('get-sum', { a: 2, b: 3 })).toContain('5');
    expect(JSON.parse(await call('get-env'))).toHaveProperty('PATH');
    expect(Object.keys(await call('get-structured-content', { location: 'Chicago' }))).toEqual([
      'temperature',
      'conditions',
      'humidity',
    ]);
    const pictured = await call('get-tiny-image');
    expect(Buffer.from(pictured[1].data, 'base64').subarray(1, 4).toString()).toBe('PNG');
    expect(showJson(pictured)).toMatch(/"file":\{"\$file":"fictional","name":"result\.png"/);
    expect(await call('get-annotated-message', { messageType: 'error', includeImage: true })).toMatchObject([
      { type: 'text', annotations: { priority: 1 } },
      { type: 'image' },
    ]);
    expect((await call('get-resource-links', { count: 2 })).filter(({ uri }) => uri)).toHaveLength(2);
    expect((await call('get-resource-reference', { resourceType: 'Text' }))[1].resource.text).toContain('Resource 1');
    const file = { data: `data:text/plain;base64,${btoa('fictional')}`, outputType: 'resource' };
    const [{ resource }] = await call('gzip-file-as-resource', file);
    expect(gunzipSync(Buffer.from(resource.blob, 'base64')).toString()).toBe('fictional');
    for (const toggle of ['toggle-simulated-logging', 'toggle-subscriber-updates']) {
      expect(await call(toggle)).toContain('Started');
    }
    expect(await call('trigger-long-running-operation', { duration: 0.2, steps: 2 })).toContain('completed');
    expect(await call('simulate-research-query', { topic: 'godwits' })).toContain('Research Report: godwits');
  }),
);

test('each tool of "filesystem" works', (context) => {
  const root = mkdtempSync(join(folder, 'files-'));
  const [dir, path, moved, picture] = ['depot', 'depot/a.txt', 'depot/b.txt', 'a.png'].map((name) => join(root, name));
  writeFileSync(picture, Buffer.from([0x89, 0xff]));
  const holding = (text) => ({ content: expect.stringContaining(text) });

  return callEach(context, program('filesystem', root), async (call) => {
    expect(await call('list_allowed_directories')).toEqual(holding(root));
    await call('create_directory', { path: dir });
    await call('write_file', { path, content: 'Closes at 18:00' });
    await call('edit_file', { path, edits: [{ oldText: '18:00', newText: '18:30' }] });
    for (const read of ['read_file', 'read_text_file']) expect(await call(read, { path })).toEqual(holding('18:30'));
    expect(await call('read_multiple_files', { paths: [path] })).toEqual(holding('18:30'));
    expect(await call('get_file_info', { path })).toEqual(holding('size: 15'));
    await call('move_file', { source: path, destination: moved });
    expect(readFileSync(moved, 'utf8')).toBe('Closes at 18:30');
    for (const list of ['list_directory', 'list_directory_with_sizes', 'directory_tree']) {
      expect(await call(list, { path: dir })).toEqual(holding('b.txt'));
    }
    expect(await call('search_files', { path: root, pattern: '**/*.txt' })).toEqual(holding(moved));
    expect(await call('read_media_file', { path: picture })).toEqual({
      content: [{ type: 'image', mimeType: 'image/png', data: 'if8=', file: expect.objectContaining({ size: 2 }) }],
    });
    await expect(call('read_text_file', { path })).rejects.toMatchObject({
      code: 'tool_error',
      message: expect.stringContaining('ENOENT'),
    });
  });
});

test('each tool of "memory" works', (context) => {
  const server = { ...program('memory'), env: { MEMORY_FILE_PATH: join(folder, 'memory.jsonl') } };
  const entities = ['North', 'South'].map((name) => ({ name, entityType: 'depot', observations: [] }));
  const relations = [{ from: 'North', to: 'South', relationType: 'supplies' }];

  return callEach(context, server, async (call) => {
    expect(await call('create_entities', { entities })).toEqual({ entities });
    expect(await call('create_relations', { relations })).toEqual({ relations });
    expect(await call('open_nodes', { names: ['North', 'South'] })).toEqual({ entities, relations });
    await call('add_observations', { observations: [{ entityName: 'North', contents: ['Closes at 18:30'] }] });
    expect((await call('search_nodes', { query: '18:30' })).entities).toMatchObject([{ name: 'North' }]);
    await call('delete_observations', { deletions: [{ entityName: 'North', observations: ['Closes at 18:30'] }] });
    await call('delete_relations', { relations });
    await call('delete_entities', { entityNames: ['South'] });
    expect(await call('read_graph')).toEqual({ entities: [entities[0]], relations: [] });
  });
});
