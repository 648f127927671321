import { mkdir, mkdtemp, rm, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { sharedData } from '../support/shared-data.js';
import { startStack } from '../support/stack.js';
import { pdf } from './files.js';

let stack;
let member;

beforeAll(async () => {
  stack = await startStack();
  member = await stack.as('ada');
});
afterAll(() => stack?.stop());

async function send(method, path, { body, type = 'text/markdown', key = stack.key } = {}) {
  const headers = { authorization: `Bearer ${key}`, ...(body !== undefined && { 'content-type': type }) };
  const response = await fetch(`${stack.url}/v1/${path}`, { method, headers, body });
  const text = await response.text();
  return { status: response.status, body: text && JSON.parse(text) };
}

async function folderOf(files) {
  const folder = await mkdtemp(join(tmpdir(), 'godwit-docs-'));
  onTestFinished(() => rm(folder, { recursive: true }));
  for (const [name, text] of Object.entries(files)) {
    await mkdir(dirname(join(folder, name)), { recursive: true });
    await writeFile(join(folder, name), text);
  }
  return folder;
}

describe('the routes', () => {
  test('a document is searchable on return, under one id whether its slashes are escaped or not', async () => {
    const id = 'zoo/é 100%#?.md';
    const text = '# Okapis\r\n\r\nOkapis eat leaves.\r\n';
    await stack.client.documents.put({ id, bytes: Buffer.from(text), url: 'https://wiki.example/okapis' });
    const unescaped = `documents/${id.split('/').map(encodeURIComponent).join('/')}`;

    expect((await send('GET', unescaped)).body).toMatchObject({ id, title: 'Okapis', text });
    expect((await stack.client.documents.search('okapi')).items).toMatchObject([
      { documentId: id, text: 'Okapis eat leaves.', headings: ['Okapis'], url: 'https://wiki.example/okapis#okapis' },
    ]);
    expect((await send('DELETE', unescaped)).status).toBe(204);
    await expect(stack.client.documents.get(id)).rejects.toMatchObject({ status: 404 });
    await expect(stack.client.documents.remove(id)).rejects.toMatchObject({ status: 404 });
  });

  test('a hit in a PDF gives its page, a link to that page, and its offset in the text', async () => {
    const bytes = await pdf(
      [
        ['Tapirs', 72, 720, 20],
        ['They live in forests.', 72, 690],
      ],
      [['They swim well.', 72, 720]],
    );
    const url = 'https://files.example/tapirs.pdf';
    expect(await stack.client.documents.put({ id: 'tapirs.pdf', bytes, url })).toMatchObject({
      format: 'pdf',
      pages: 2,
    });
    const [hit] = (await stack.client.documents.search('swimming')).items;
    const { text, places } = await stack.client.documents.get('tapirs.pdf');
    const place = { start: text.indexOf('They swim'), page: 2, headings: ['Tapirs'], url: `${url}#page=2` };
    expect(hit).toMatchObject({ ...place, title: 'Tapirs', text: 'They swim well.' });
    expect(places).toEqual([expect.objectContaining({ page: 1 }), place]);
  });

  test.each(['GET', 'DELETE'])('%s of an id that no document could have is 404', async (method) => {
    expect((await send(method, 'documents/a%00.md')).status).toBe(404);
  });

  test('OpenAPI describes each route once', async () => {
    const { paths } = await (await stack.fetch('/openapi.json')).json();
    const described = Object.keys(paths).filter((path) => path.includes('documents'));
    expect(described).toEqual(['/v1/documents', '/v1/documents/search', '/v1/documents/{id}']);
  });

  test('a member may not write, and reads a restricted document only once among its readers', async () => {
    const asMember = { key: member.key };
    await send('PUT', 'documents/pay.md?readers=role:hr', { body: 'Bands.' });
    expect((await send('GET', 'documents/pay.md', asMember)).status).toBe(404);
    await send('PUT', 'documents/pay.md?readers=role:hr,user:ada', { body: 'Bands.' });
    expect((await send('GET', 'documents/pay.md', asMember)).body.readers).toEqual(['role:hr', 'user:ada']);
    expect((await send('PUT', 'documents/pay.md', { ...asMember, body: 'Mine.' })).status).toBe(403);
    expect((await send('DELETE', 'documents/pay.md', asMember)).status).toBe(403);
    const opened = await stack.client.documents.put({ id: 'pay.md', bytes: Buffer.from('Bands.'), readers: [] });
    expect(opened.readers).toEqual([]);
  });

  test.each([
    ['bad.md?readers=finance', {}, 422, 'readers'],
    ['bad.md?reader=role:finance', {}, 422, 'reader'],
    ['bad.md?url=wiki', {}, 422, 'url'],
    ['bad.md?title=%00', {}, 422, 'title'],
    ['bad%00.md', {}, 422, 'id'],
    ['a%2F..%2Fbad.md', {}, 422, 'relative path'],
    ['search', {}, 422, 'search route'],
    ['bad.md', { body: '' }, 422, 'empty'],
    ['bad.md', { body: '%PDF-1.7' }, 422, 'PDF'],
    ['bad.md', { type: 'application/json' }, 415, 'application/json'],
  ])('PUT %s with %o is refused with its cause', async (path, options, status, cause) => {
    const reply = await send('PUT', `documents/${path}`, { body: 'Text.', ...options });
    expect(reply).toMatchObject({ status, body: { detail: expect.stringContaining(cause) } });
    expect((await send('GET', 'documents/bad.md')).status).toBe(404);
  });
});

describe('the commands', () => {
  test('add takes what it can from a folder, says what it left, and fails if any file did', async () => {
    const folder = await folderOf({
      'birds/Tern.MD': 'Terns dive.',
      'wren.txt': 'Wrens sing.',
      '.draft.md': 'Hidden.',
      'logo.png': 'An image.',
      'broken.md': 'a\0\0\0b',
    });
    await symlink(folder, join(folder, 'loop'));
    const { code, stdout, stderr } = await stack.cli('docs', 'add', folder, '--prefix', 'wiki', '--json');
    expect(code).toBe(1);
    expect(JSON.parse(stdout).added).toEqual(['wiki/birds/Tern.MD', 'wiki/wren.txt']);
    for (const line of ['.draft.md: hidden', 'logo.png: not Markdown, text', 'broken.md: The file is binary']) {
      expect(stderr).toContain(line);
    }

    const [listed, searched] = await Promise.all([stack.cli('docs', 'list'), stack.cli('docs', 'search', 'diving')]);
    expect(listed.stdout).toMatch(/wiki\/wren.txt +wren +everyone/);
    expect(searched.stdout).toContain('Terns dive.');
    expect((await stack.cli('docs', 'remove', 'wiki/wren.txt')).code).toBe(0);
    expect((await send('GET', 'documents/wiki/wren.txt')).status).toBe(404);
  });
});

describe('an inquiry mission', () => {
  test('records its facts, and cites only what its requester may read', async () => {
    await send('PUT', 'documents/vault.md?readers=role:finance', { body: 'The vault closes at 17:00 on Fridays.' });
    const input = { question: 'When does the vault close?' };
    const mission = await stack.run('inquiry', input);
    expect(mission.result).toMatchObject({ answered: true, citations: [{ documentId: 'vault.md' }] });
    const facts = await stack.ledger(mission, 'fact');
    expect(facts.map(({ name }) => name)).toEqual(['question', 'intent', 'plan', 'evidence', 'review', 'result']);

    const members = await stack.settled(await member.missions.submit({ agent: 'inquiry', input }));
    expect(members.result).toMatchObject({ answered: false, citations: [] });
  });

  test.skipIf(!sharedData('handbook'))("finds the on-call stipend in a real company's handbook", async () => {
    expect((await stack.cli('docs', 'add', join(sharedData('handbook'), 'docs'))).code).toBe(0);
    const { result } = await stack.run('inquiry', { question: 'How much is the on-call stipend?' });
    expect(result.answer).toContain('$2000');
    const [{ documentId, quote }] = result.citations;
    expect(documentId).toBe('030-policies/on-call-stipend.md');
    expect((await stack.client.documents.get(documentId)).text).toContain(quote);
  });
});
