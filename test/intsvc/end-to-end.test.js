import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { defineAgent, directoryGraph, directorySearch } from 'godwit';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { z } from 'zod';
import { runCli } from '../support/process.js';
import { startStack } from '../support/stack.js';
import { startWorld } from '../support/world.js';
import { SAMPLE } from './support.js';

const OWN = { id: 'x1', kind: 'person', name: 'Xan', aliases: [], roles: [] };
const OWN_GRAPH = { root: { kind: 'person', id: 'x1' }, entities: [OWN], links: [], truncated: false };
const lookUp = defineAgent({
  name: 'look-up',
  version: '1',
  input: z.object({}),
  tools: [directorySearch, directoryGraph],
  async run(ctx) {
    const { items } = await ctx.invoke(directorySearch, { query: 'Xan' });
    return ctx.invoke(directoryGraph, { id: items[0].id });
  },
});

let stack;
let world;
let folder;
beforeAll(async () => {
  folder = await mkdtemp(join(tmpdir(), 'godwit-directory-'));
  world = await startWorld(({ name }) => (name === 'directory_search' ? { items: [OWN] } : OWN_GRAPH));
  const tool = (name) => [name, { description: 'Ours.', effect: 'read', http: { url: `${world.url}/${name}` } }];
  const tools = Object.fromEntries(['directory_search', 'directory_graph'].map(tool));
  stack = await startStack({ agents: [lookUp], config: { tools } });
});
afterAll(async () => {
  await stack?.stop();
  world.close();
  await rm(folder, { recursive: true });
});

async function send(method, path, { key = stack.key, type, body } = {}) {
  const headers = { authorization: `Bearer ${key}`, ...(type && { 'content-type': type }) };
  const response = await fetch(stack.url + path, { method, headers, body });
  return { status: response.status, body: await response.json() };
}

test('the CLI imports files by their names, and finds what was in them', async () => {
  const imported = await stack.cli('directory', 'import', ...SAMPLE.map(({ file }) => file));
  expect(imported.code).toBe(0);
  expect(imported.stdout.match(/imported .*/g)).toEqual([
    'imported 13 people',
    'imported 6 teams',
    'imported 3 sites',
    'imported 3 services',
    'imported 5 runbooks',
  ]);
  expect(imported.stderr).toMatch(/\[5\/5\] .*runbooks.csv/);
  expect((await stack.cli('directory', 'search', 'zoe', 'lind')).stdout).toMatch(/person +kestrel-zoe +Zoë Lindqvist/);
});

test('the CLI goes on past a bad file and exits with 1, and a dry run stores nothing', async () => {
  const [bad, absent, good] = ['bad.csv', 'absent.csv', 'good.csv'].map((name) => join(folder, name));
  await writeFile(bad, 'id,name\nw1,');
  await writeFile(good, 'id,name\nw2,Wharf');
  const { code, stdout } = await stack.cli(
    'directory',
    'import',
    bad,
    absent,
    good,
    '--kind',
    'site',
    '--dry-run',
    '--json',
  );
  expect(code).toBe(1);
  expect(JSON.parse(stdout).items).toMatchObject([
    { file: bad, error: expect.stringContaining('row 2: the name is empty') },
    { file: absent, error: expect.stringContaining('no such file') },
    { file: good, imported: 1, sheets: [{ kind: 'site' }], dryRun: true },
  ]);
  expect((await stack.client.directory.search('Wharf')).items).toEqual([]);
});

test('the client reaches entities of different kinds under one awkward id', async () => {
  const { directory } = stack.client;
  const id = 'EU/100 #é';
  await directory.import(`id,name,team id\n${id},Ada,${id}`);
  await directory.import(Buffer.from('id,name\nru,\xcc\xee\xf1\xea\xe2\xe0', 'latin1'), {
    kind: 'site',
    charset: 'windows-1251',
  });
  await directory.import(`id,name,site\n${id},Sales,ru`, { kind: 'team' });
  expect((await directory.get(id)).name).toBe('Ada');
  expect((await directory.get(id, { kind: 'team' })).name).toBe('Sales');
  expect((await directory.graph(id, { depth: 2 })).entities.map(({ name }) => name)).toEqual([
    'Ada',
    'Sales',
    'Москва',
  ]);
  await expect(directory.get(id, { kind: 'site' })).rejects.toMatchObject({ status: 404 });
});

test.each([undefined, 'text/plain', 'application/vnd.ms-excel', 'application/x-www-form-urlencoded'])(
  'CSV is imported when its content type is %s',
  async (type) => {
    const reply = await send('POST', '/v1/directory/import', { type, body: Buffer.from('id,name\nc1,Cy') });
    expect(reply).toMatchObject({ status: 200, body: { imported: 1, warnings: [] } });
  },
);

test('tools in the configuration replace the built-in ones by name', async () => {
  expect(await stack.run(lookUp)).toMatchObject({ status: 'completed', result: OWN_GRAPH });
  expect(world.calls).toMatchObject([
    { name: 'directory_search', body: { query: 'Xan' } },
    { name: 'directory_graph', body: { id: 'x1' } },
  ]);
});

test("a mapped list replaces the people, and a leaver's key is refused", async () => {
  const admin = await stack.as('boss', ['admin'], 'replacing');
  const leaver = await stack.as('l1', ['member'], 'replacing');
  await admin.directory.import('id,name,roles\nl1,Sam Lee,finance\nl2,Sam Lee,');
  expect((await leaver.me()).roles).toContain('finance');
  expect(await leaver.directory.search('sam')).toMatchObject({
    ambiguous: true,
    candidates: [{ id: 'l1' }, { id: 'l2' }],
  });

  const file = join(folder, 'export.csv');
  await writeFile(file, 'Nr,Wer=was\nl2,Sam Lee');
  const args = ['directory', 'import', file, '--map', 'id=Nr', '--map', 'name=Wer=was', '--replace'];
  const { stdout, stderr } = await runCli(args, { GODWIT_URL: stack.url, GODWIT_KEY: admin.key }, folder);
  expect(stdout).toContain('imported 1 person, and deactivated 1');
  expect(stderr).toContain('Deactivated: Sam Lee (l1)');
  await expect(leaver.me()).rejects.toMatchObject({ status: 401, message: 'The directory says that l1 has left.' });
});

test('a member may read the directory, but not import', async () => {
  const { key } = await stack.as('m1');
  const attempt = await send('POST', '/v1/directory/import', { key, body: 'id,name,roles\nm1,Mallory,admin' });
  expect(attempt.status).toBe(403);
  expect(await send('GET', '/v1/directory/search?q=mallory', { key })).toMatchObject({
    status: 200,
    body: { items: [] },
  });
});

test('only an admin removes an entity, and never one that other rows still imply', async () => {
  const { directory } = stack.client;
  await directory.import('id,name,team\nd1,Di,Night Shift');
  await expect((await stack.as('m2')).directory.remove('d1')).rejects.toMatchObject({ status: 403 });
  await expect(directory.remove('Night Shift')).rejects.toMatchObject({ status: 409 });
  await directory.remove('d1');
  for (const id of ['d1', 'Night Shift', 'a\0b'])
    await expect(directory.get(id)).rejects.toMatchObject({ status: 404 });
});

test.each([
  ['POST', '/v1/directory/import', /empty/],
  ['POST', '/v1/directory/import?kind=robot', /kind/],
  ['POST', '/v1/directory/import?dryrun=true', /dryrun/],
  ['POST', '/v1/directory/import?map=name', /FIELD=HEADING/],
  ['GET', '/v1/directory/a/graph?depth=99', /depth/],
])('%s %s is refused with its cause', async (method, path, cause) => {
  expect(await send(method, path)).toMatchObject({ status: 422, body: { detail: expect.stringMatching(cause) } });
});
