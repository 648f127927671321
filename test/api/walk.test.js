import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import fc from 'fast-check';
import { defineAction, defineAgent, defineFact, defineObservation, defineTool, planner, z } from 'godwit';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { MAX_MEMBERS } from '../../domain/base/size.ts';
import { reportOf } from '../evaluation/support.js';
import { echo } from '../fixtures/api-agents.ts';
import { signedIn } from '../sign-in/support.js';
import { startStack } from '../support/stack.js';
import { bodySchemaOf, hostileRequests, partsOf } from './hostile.js';
import { CALLERS, chatting, expectations, LATER, SECRET, TELLS } from './walk-routes.js';

let callbackUrl;
const tool = (name, more) =>
  defineTool({ name, description: name, input: z.object({}), effect: 'read', run() {}, ...more });
const book = tool('book', { approval: { from: [`role:${SECRET}`], deadline: '1d' } });
const survey = tool('survey', {
  run(_input, context) {
    callbackUrl = context.callbackUrl;
  },
});
const seen = defineObservation('seen', z.object({ place: z.string() }));
const [place, done] = ['place', 'done'].map((name) => defineFact(name, z.string()));

/** Stops with a fact, an observation, an approval and a callback outstanding. */
const move = defineAction({
  name: 'move',
  needs: [place],
  gives: [done],
  async run(ctx, facts) {
    await ctx.analytics.emit(seen, { place: facts.place });
    await Promise.all([ctx.invoke(book, {}), ctx.invokeAsync(survey, {})]);
    return { done: await ctx.await({ kind: 'event', label: 'moved', deadline: '1d' }) };
  },
});
const mover = defineAgent({
  name: 'mover',
  version: '1',
  input: z.object({ place: z.string() }),
  tools: [book, survey],
  ...planner({ given: [place], goal: done, actions: [move] }),
});

const receiver = createServer((_request, response) => response.writeHead(500).end());
let stack;
let keys;
let the;
let routes;
let document;
/** Ann's second mission, which the hostile requests may change. */
let spare;

beforeAll(async () => {
  await once(receiver.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${receiver.address().port}`;
  const webhooks = [{ name: SECRET, url, secret: 'a secret', types: ['wait.opened'], retry: { attempts: 1 } }];
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const env = { GODWIT_SIGNING_KEY: privateKey.export({ type: 'pkcs8', format: 'pem' }) };
  const triggers = { hook: { verify: { scheme: 'bearer', secret: 'a-token' }, rules: [{ start: 'echo' }] } };
  const caps = [{ costUsd: 5, per: 'day', by: 'requester' }];
  const schedules = { nightly: { agent: 'echo', input: { text: SECRET }, cron: '0 0 29 2 *' } };
  const whatsapp = {
    phoneNumberId: '1',
    accessToken: 'a-token',
    appSecret: 'a-secret',
    verifyToken: 'a-word',
    apiUrl: url,
  };
  const channels = { phone: { agent: 'echo', notify: false, whatsapp } };
  stack = await startStack({ agents: [mover, echo], config: { webhooks, schedules, caps, triggers, channels }, env });
  const admin = stack.client;
  const ann = await stack.as('ann');
  keys = {
    nobody: null,
    roleless: (await stack.as('rob', [])).key,
    member: (await stack.as('bob')).key,
    owner: ann.key,
    outsider: (await stack.as('ann', ['admin', 'operator', 'member', 'channel', SECRET.toUpperCase()], 'other')).key,
  };

  const say = async () => stack.ended(await ann.missions.submit({ agent: 'echo', input: { text: SECRET } }));
  const file = await ann.files.put({ name: SECRET, type: 'text/plain', content: SECRET });
  const [{ id, threadId }, ended, erased] = await Promise.all([
    ann.missions.submit({ agent: 'mover', key: SECRET, input: { place: SECRET, file } }),
    say(),
    say(),
  ]);
  const deliveries = async () => (await admin.deliveries.list({ status: 'failed' })).items;
  const isReady = async () => (await deliveries()).length > 0 && (await admin.missions.get(id)).waits.length === 2;
  await vi.waitUntil(isReady, { timeout: 60_000 });
  const token = callbackUrl.split('/').at(-1);
  const second = await ann.missions.submit({ agent: 'mover', input: { place: SECRET } });
  const approvalOf = async (id) => (await admin.missions.get(id)).waits.find(({ kind }) => kind === 'approval').id;
  await vi.waitUntil(async () => (await admin.missions.get(second.id)).waits.length === 2, { timeout: 60_000 });
  spare = { mission: second.id, wait: await approvalOf(second.id), token: callbackUrl.split('/').at(-1) };
  await stack.worker.stop();

  await admin.missions.erase(erased.id);
  await (await stack.fetch('/v1/chat/echo', { key: ann.key, body: chatting(threadId) })).body.cancel();
  await stack.fetch(`/v1/missions/${id}/feedback`, { key: ann.key, body: { value: 1, comment: SECRET } });
  await admin.documents.put({
    id: 'plans.md',
    bytes: Buffer.from(`# Plans for ${SECRET}\n\nPlans.`),
    readers: ['user:ann'],
  });
  await admin.directory.import(`id,name\np1,${SECRET}`);
  const report = reportOf([{ name: SECRET, missionId: ended.id }]);
  await admin.evaluations.store(report);
  the = {
    report,
    case: (await admin.cases.save({ missionId: ended.id, name: SECRET })).id,
    adminKey: stack.key,
    annKey: ann.key,
    mission: id,
    thread: threadId,
    file: file.$file,
    ended: ended.id,
    erased: erased.id,
    wait: await approvalOf(id),
    hold: (await admin.holds.place({ missionId: id, reason: SECRET })).id,
    batch: (await admin.batches.start({ action: 'pause', filter: { q: SECRET }, reason: SECRET })).id,
    delegation: (await ann.delegations.create({ to: 'p1', until: '1d' })).id,
    delivery: (await deliveries())[0].id,
    key: (await admin.keys.create({ subject: SECRET, roles: [] })).id,
    token,
    forgedToken: token.replace(/[\w-]{43}$/, 'x'.repeat(43)),
  };

  document = await (await stack.fetch('/openapi.json')).json();
  routes = Object.entries(document.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ ...operation, path, method: method.toUpperCase() })),
  );
});
afterAll(async () => {
  await stack.stop();
  receiver.close();
});

/** Each expectation with its route. */
function walk(things = the) {
  return Object.entries(expectations(things)).map(([name, [expected, request = {}]]) => {
    return { name, expected, request, route: routes.find(({ operationId }) => operationId === name) };
  });
}

async function send({ method, path, tags }, { body, file, query, bearer, ...params }, key, headers) {
  const url = `${path.replace(/\{(\w+)\}/g, (_, name) => params[name])}?${new URLSearchParams(query)}`;
  const type = file && { 'content-type': 'text/plain' };
  const all = { accept: 'application/json, text/event-stream', ...type, ...headers };
  const reply = await stack.fetch(url, { method, key: bearer ?? key, body: file ?? body, headers: all });
  return tags.includes('Protocols') && reply.status === 200 ? upToStanding(reply) : reply;
}

/** With no worker a chat's reply never ends, so it is read until it has said how its mission stands. */
async function upToStanding(reply) {
  let text = '';
  for await (const piece of reply.body.pipeThrough(new TextDecoderStream())) {
    text += piece;
    if (/(data-mission|ACTIVITY_SNAPSHOT).*\n/.test(text)) break;
  }
  return new Response(text);
}

async function call(...request) {
  const reply = await send(...request);
  return (await reply.text()).includes(SECRET) && reply.status === 200 ? TELLS : reply.status;
}

test('every route has a name of its own, and an expectation in walk-routes.js', () => {
  const names = routes.map(({ operationId, method, path }) => operationId ?? `${method} ${path} has no operationId`);
  expect(names.sort()).toEqual(Object.keys(expectations(the)).sort());
});

test("every route gives each caller only what is theirs, and leaves Ann's things as they were", async () => {
  const { missions, documents, directory, holds, deliveries } = stack.client;
  const state = () =>
    Promise.all([
      stack.ledger({ id: the.mission }),
      missions.get(the.ended),
      documents.get('plans.md'),
      directory.get('p1'),
      holds.list(),
      stack.client.cases.list(),
      stack.client.evaluations.list(),
      deliveries.list(),
      stack.client.caps.list(),
      stack.client.keys.list().then(({ items }) => items.map(({ lastUsedAt: _, ...key }) => key)),
    ]);
  const before = await state();
  for (const { name, route, expected, request } of walk()) {
    const asking = CALLERS.map((who, index) => (expected[index] === LATER ? LATER : call(route, request, keys[who])));
    expect.soft(await Promise.all(asking), name).toEqual(expected);
  }
  expect(await state()).toEqual(before);
});

test('an auditor reads on every route what an admin does, and changes nothing on any', async () => {
  const { key } = await stack.as('ida', ['auditor']);
  for (const { name, route, request } of walk().filter(({ route }) => !route.security)) {
    const expected = route.method === 'GET' ? await call(route, request, stack.key) : 403;
    expect.soft(await call(route, request, key), name).toBe(expected);
  }
});

test('no route that needs a key takes a change from a cookie alone', async () => {
  const [[name, value]] = (await signedIn(stack, { key: stack.key })).cookies;
  const changes = walk().filter(({ route }) => route.method !== 'GET' && !route.security);
  expect(changes.length).toBeGreaterThan(15);
  for (const change of changes) {
    expect.soft(await call(change.route, change.request, null, { cookie: `${name}=${value}` }), change.name).toBe(403);
  }
});

test('the same requests succeed for someone who may make them, so the refusals were about who asked', async () => {
  for (const { name, route, expected, request } of walk()) {
    if (request.rightful === null) continue;
    const key = expected.includes(LATER) ? keys.owner : stack.key;
    expect
      .soft(await call(route, { ...request, ...request.rightful }, key), name)
      .toBeOneOf([TELLS, 200, 201, 202, 204]);
  }
});

test('every list in a body has a limit, at which its validation can stop', () => {
  const lists = routes.flatMap((route) =>
    [...partsOf(bodySchemaOf(route), document)].flatMap(({ path, part }) =>
      part.type === 'array' ? { name: `${route.operationId} ${path.join('.')}`, most: part.maxItems } : [],
    ),
  );
  expect(lists.map(({ name }) => name)).toContain('submitMission constraints.allowedTools');
  expect(lists.filter(({ most }) => !(most <= MAX_MEMBERS))).toEqual([]);
});

test('no route answers a wrong, huge or deeply nested request with a 500, or refuses it in over 200 KB', async () => {
  const numRuns = Number(process.env.GODWIT_PROPERTY_RUNS ?? 2);
  const statuses = new Set();
  let seed = 16;
  for (const { name, route, request } of walk({ ...the, ...spare, ended: spare.mission })) {
    // An open stream never ends, and an erasure that happens to be valid would leave nothing for later routes.
    const good = { ...request, ...request.rightful, ...(/^(follow|erase)Mission$/.test(name) && { id: the.erased }) };
    for (const requests of hostileRequests(route, good, document)) {
      const property = fc.asyncProperty(requests, async (hostile) => {
        const reply = await send(route, hostile, stack.key);
        const { byteLength } = await reply.arrayBuffer();
        statuses.add(reply.status);
        expect(reply.status, name).toBeLessThan(500);
        expect(byteLength, name).toBeLessThan(reply.ok ? 8_500_000 : 200_000);
      });
      await fc.assert(property, { seed: seed++, numRuns, endOnFailure: true });
    }
  }
  expect([...statuses]).toEqual(expect.arrayContaining([200, 202, 400, 404, 413, 422]));
});
