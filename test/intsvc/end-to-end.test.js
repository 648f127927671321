import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startStack } from '../support/stack.js';
import { SAMPLE } from './support.js';

let stack;
let folder;
beforeAll(async () => {
  folder = await mkdtemp(join(tmpdir(), 'godwit-directory-'));
  stack = await startStack();
});
afterAll(async () => {
  await stack?.stop();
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
    'imported 12 people',
    'imported 6 teams',
    'imported 3 sites',
    'imported 3 services',
  ]);
  expect(imported.stderr).toMatch(/\[4\/4\] .*services.csv as services/);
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
    { file: good, imported: 1, kind: 'site', dryRun: true },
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
  ['GET', '/v1/directory/a/graph?depth=99', /depth/],
])('%s %s is refused with its cause', async (method, path, cause) => {
  expect(await send(method, path)).toMatchObject({ status: 422, body: { detail: expect.stringMatching(cause) } });
});
