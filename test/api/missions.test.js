import { paginate } from 'godwit/client';
import { describe, expect, test } from 'vitest';
import { collect, idsOf, problemOf, sharedStack } from './support.js';

const stack = sharedStack();
const list = (filter) => stack.client.missions.list(filter);
const echo = (threadId, text = 'hi') => ({ agent: 'echo', input: { text }, threadId });
const submit = (body, idempotencyKey, client = stack.client) => client.missions.submit(body, { idempotencyKey });

describe('submission', () => {
  test('is answered with 202, the mission and where to find it', async () => {
    const reply = await stack.fetch('/v1/missions', { body: { ...echo('t'), budget: { toolCalls: 3 } } });
    const mission = await reply.json();
    expect([reply.status, reply.headers.get('location')]).toEqual([202, `/v1/missions/${mission.id}`]);
    expect(await stack.settled(mission)).toMatchObject({
      ...echo('t'),
      version: '1',
      requester: 'admin',
      status: 'completed',
      result: 'hi',
      waits: [],
      budget: { toolCalls: 3, modelCalls: 100 },
      links: { temporal: expect.stringContaining(mission.id) },
      createdAt: expect.stringMatching(/^\d{4}-.*Z$/),
    });
  });

  test('repeated with its key, quoted or not and in any order of fields, gives the same mission', async () => {
    const first = await stack.settled(await submit(echo('same'), 'k1'));
    expect(await submit(echo('same'), '"k1"')).toEqual(first);
    expect(await submit({ threadId: 'same', input: { text: 'hi' }, agent: 'echo' }, 'k1')).toEqual(first);
    expect(idsOf(await list({ threadId: 'same' }))).toEqual([first.id]);
  });

  test('with a used key and another body is refused', async () => {
    await submit(echo('other'), 'k2');
    await expect(submit(echo('other', 'bye'), 'k2')).rejects.toMatchObject({
      status: 422,
      code: 'idempotency_mismatch',
    });
    expect((await list({ threadId: 'other' })).items).toHaveLength(1);
  });

  test('sent twenty times at once, to two API processes, makes one mission', async () => {
    const clients = [stack.client, (await stack.startApi()).client];
    const items = await Promise.all(Array.from({ length: 20 }, (_, n) => submit(echo('race'), 'k3', clients[n % 2])));
    expect([...new Set(idsOf({ items }))]).toEqual(idsOf(await list({ threadId: 'race' })));
    expect(new Set(idsOf({ items })).size).toBe(1);
  });

  test('has keys of its own for each subject and tenant', async () => {
    const callers = await Promise.all([stack.as('ada'), stack.as('ben'), stack.as('ada', ['member'], 'acme')]);
    const items = await Promise.all(callers.map((client) => submit(echo('scoped'), 'k4', client)));
    expect(new Set(idsOf({ items })).size).toBe(3);
    expect((await submit(echo('scoped'), 'k4', await stack.as('ada'))).id).toBe(items[0].id);
  });
});

describe('reading', () => {
  test('missions are filtered by status, agent, thread and labels', async () => {
    const threadId = 'filters';
    const a = await stack.run('echo', { text: 'a' }, { threadId, labels: { team: 'x', url: 'http://a' } });
    const b = await stack.run('failing', {}, { threadId, labels: { team: 'x' } });
    const c = await stack.run('broke', {}, { threadId, labels: { team: 'y' } });
    const found = async (filter) => idsOf(await list({ threadId, ...filter }));
    expect(await found({})).toEqual([c.id, b.id, a.id]);
    expect(await found({ status: 'blocked' })).toEqual([c.id]);
    expect(await found({ agent: 'failing' })).toEqual([b.id]);
    expect(await found({ label: 'team:x' })).toEqual([b.id, a.id]);
    expect(await found({ label: ['team:x', 'url:http://a'] })).toEqual([a.id]);
    expect(await found({ label: 'team:\0' })).toEqual([]);
  });

  test('paging neither skips nor repeats while missions arrive', async () => {
    const ids = [];
    for (let n = 0; n < 4; n++) ids.unshift((await submit(echo('pages'))).id);
    const first = await list({ threadId: 'pages', limit: 2 });
    await submit(echo('pages'));
    const second = await list({ threadId: 'pages', limit: 2, cursor: first.nextCursor });
    expect([idsOf(first), idsOf(second), second.nextCursor]).toEqual([ids.slice(0, 2), ids.slice(2), null]);
  });

  test('the ledger and the checkpoints come in pages that add up to the whole', async () => {
    const { id } = await stack.run('counter', { to: 5 });
    const paged = (name) => collect(paginate((cursor) => stack.client.missions[name](id, { cursor, limit: 2 })));
    const { items } = await stack.client.missions.ledger(id);
    expect(items.map(({ seq }) => seq)).toEqual(items.map((_, index) => index + 1));
    expect((await stack.client.missions.ledger(id, { limit: 2 })).items).toEqual(items.slice(0, 2));
    expect(await paged('ledger')).toEqual(items);
    expect(await paged('checkpoints')).toEqual(items.filter(({ kind }) => kind === 'checkpoint'));
    expect((await paged('checkpoints')).map(({ state }) => state).slice(-5)).toEqual([1, 2, 3, 4, 5]);
  });
});

describe('bad input', () => {
  const rowCounts = () =>
    stack.sql('select (select count(*) from missions) as missions, (select count(*) from requests) as requests');
  const nested = (levels) => `${'['.repeat(levels)}${']'.repeat(levels)}`;
  const withInput = (json) => `{"agent":"echo","input":${json}}`;

  async function refused(request) {
    const before = await rowCounts();
    const headers = { 'idempotency-key': 'refused', ...request.headers };
    const problem = await problemOf(stack.fetch('/v1/missions', { ...request, headers }));
    expect(await rowCounts()).toEqual(before);
    return problem;
  }

  test.each([
    ['agent', { agent: undefined }, /is required/],
    ['agent', { agent: 'ecko' }, /Published: .*echo/],
    ['version', { version: '2' }, /Published: 1/],
    ['input.text', { input: {} }, /is required/],
    ['input.times', { input: { text: 'a', times: 'two' } }, /number/],
    ['requester', { requester: 'ceo' }, /not a known field/],
    ['threadId', { threadId: 'a\0b' }, /printable/],
    ['threadId', { threadId: '\ud800' }, /printable/],
    ['labels.a:b', { labels: { 'a:b': 'c' } }, /":"/],
    ['budget.toolCalls', { budget: { toolCalls: 201 } }, /only lower/],
  ])('in %s is named, and nothing is written: %j', async (field, change, message) => {
    expect(await refused({ body: { ...echo('bad'), ...change } })).toMatchObject({
      status: 422,
      errors: [{ field, message: expect.stringMatching(message) }],
    });
  });

  test.each([
    ['cut-off JSON', { body: '{"agent":"echo",' }, 400, /not valid JSON: .*position 16/],
    ['no body', { body: '' }, 422, /^body: /],
    ['a reserved key', { body: withInput('{"__proto__":{}}') }, 400, /__proto__/],
    ['a form', { body: 'a=b', headers: { 'content-type': 'application/x-www-form-urlencoded' } }, 415, /json/],
    ['plain text', { body: '{}', headers: { 'content-type': 'text/plain' } }, 415, /json/],
    ['too deep a body', { body: withInput(nested(50_000)) }, 422, /100 levels/],
    ['too large a body', { body: echo('bad', 'x'.repeat(4 * 1024 * 1024)) }, 413, /4194304 bytes/],
    ['too long a key', { body: echo('bad'), headers: { 'idempotency-key': 'k'.repeat(201) } }, 422, /^idempotency-key/],
  ])('%s is refused with the cause, and nothing is written', async (_, request, status, detail) => {
    expect(await refused(request)).toMatchObject({ status, detail: expect.stringMatching(detail) });
  });

  test('a byte order mark is skipped, and text that is not UTF-8 is refused rather than garbled', async () => {
    const headers = { authorization: `Bearer ${stack.key}`, 'content-type': 'application/json; charset=utf-8' };
    const post = (body) => fetch(`${stack.url}/v1/missions`, { method: 'POST', headers, body });
    const text = withInput('{"text":"café"}');
    expect(await (await post(Buffer.from(`\uFEFF${text}`))).json()).toMatchObject({ input: { text: 'café' } });
    expect(await problemOf(post(Buffer.from(text, 'latin1')))).toMatchObject({ detail: 'The body is not UTF-8.' });
  });

  test.each([
    ['/v1/missions?status=done', 'status'],
    ['/v1/missions?stauts=failed', 'stauts'],
    ['/v1/missions?limit=1001', 'limit'],
    ['/v1/missions?agent=%00', 'agent'],
    ['/v1/missions?threadId=%00', 'threadId'],
    ['/v1/missions?cursor=%00', 'cursor'],
    ['/v1/missions?cursor=99999999999999999999', 'cursor'],
    ['/v1/missions/x?wait=-1', 'wait'],
    ['/v1/missions/x/ledger?cursor=%00', 'cursor'],
    ['/v1/missions/x/checkpoints?cursor=99999999999', 'cursor'],
    ['/v1/waits?missionId=%00', 'missionId'],
    ['/v1/waits?cursor=abc', 'cursor'],
    ['/v1/keys?cursor=%00', 'cursor'],
    ['/v1/keys?tenant=%00', 'tenant'],
  ])('in the query of %s is named', async (path, field) => {
    expect(await problemOf(stack.fetch(path))).toMatchObject({ status: 422, errors: [{ field }] });
  });

  test.each(['missions/ID', 'missions/ID/ledger', 'missions/ID/checkpoints', 'missions/ID/events', 'waits/ID', 'ID'])(
    'as the id of /v1/%s finds nothing',
    async (path) => {
      for (const id of ['nope', 'a%00b', 'x'.repeat(300)]) {
        expect(await problemOf(stack.fetch(`/v1/${path.replace('ID', id)}`))).toMatchObject({ code: 'not_found' });
      }
      expect(await problemOf(stack.fetch(`/v1/${path.replace('ID', '%ff')}`))).toMatchObject({ status: 400 });
    },
  );

  test('does not use up its idempotency key', async () => {
    await expect(submit({ agent: 'echo' }, 'k5')).rejects.toMatchObject({ code: 'invalid' });
    expect(await submit(echo('mended'), 'k5')).toMatchObject({ threadId: 'mended' });
  });
});
