import { ClientCredentialsProvider } from '@modelcontextprotocol/client';
import { afterAll, describe, expect, test } from 'vitest';
import * as agents from '../fixtures/protocol-agents.ts';
import { mcpClient, until } from '../protocols/support.js';
import { AUDIENCE, CLIENT, startProvider } from '../sign-in/provider.js';
import { worldFor } from '../support/world.js';
import { approve, sharedCompany } from '../waits/support.js';

let provider;
const company = sharedCompany(async () => {
  provider = await startProvider({ godwit: { email: 'ana@example.com', email_verified: true } });
  provider.serve(['http://127.0.0.1:1']);
  const auth = { oidc: { issuer: provider.issuer, clientId: 'godwit', audience: AUDIENCE } };
  return { agents: Object.values(agents), config: { auth, protocols: { mcp: { scopes: [] } } } };
});
afterAll(() => provider.stop());

const connect = (context, options, who = 'ana') => mcpClient(context, company.stack.url, company[who].key, options);
const textOf = ({ content }) => content[0].text;
const TEXT = { text: 'Hello' };

describe.for([
  ['2026-07-28', false],
  ['2025-11-25', true],
])('revision %s', ([revision, legacy]) => {
  test('the agents that the caller may start are tools, and a short mission answers in the call', async (context) => {
    const { client, call } = await connect(context, { legacy });
    expect(client.getNegotiatedProtocolVersion()).toBe(revision);
    const { tools } = await client.listTools();
    expect(tools.find(({ name }) => name === 'sum').inputSchema.required).toEqual(['a', 'b']);
    expect(tools.map(({ name }) => name)).not.toContain('secret');
    await expect(call('secret', TEXT)).rejects.toThrow('There is no tool secret.');

    const progress = [];
    const summed = await call('sum', { a: 1, b: 2 }, { onprogress: ({ message }) => progress.push(message) });
    expect(summed.structuredContent).toMatchObject({ status: 'completed', result: { sum: 3 } });
    expect(progress[0]).toContain(summed.structuredContent.missionId);
    expect(textOf(await call('shout', { input: 'hi' }))).toBe('HI');
    expect(await call('sum', { a: 1 })).toMatchObject({ isError: true, content: [{ text: 'input.b: is required' }] });
    const failed = await call('failing', TEXT);
    expect([failed.isError, textOf(failed)]).toEqual([true, 'It failed. The ledger is closed.']);
  });

  test("a child's question is an elicitation, whose answer any API process takes", async (context) => {
    const other = await company.stack.startApi();
    context.onTestFinished(other.stop);
    const asked = [];
    const { call } = await connect(context, {
      legacy,
      elicit: (params) => asked.push(params) && { action: 'accept', content: { answer: 'blue' } },
      fetch: (url, init) => fetch(asked.length > 0 ? `${other.url}/mcp` : url, init),
    });
    expect(textOf(await call('parent', TEXT))).toBe('You chose blue.');
    expect(asked).toMatchObject([
      { message: 'Which colour?', requestedSchema: { properties: { answer: { enum: ['red', 'blue'] } } } },
    ]);
    const declining = await connect(context, { legacy, elicit: () => ({ action: 'decline' }) });
    expect(textOf(await declining.call('asker', TEXT))).toBe('You chose nothing (rejected).');
  });

  test('an approval of the caller is a link, and accepting the link approves nothing', async (context) => {
    const world = await worldFor(context);
    const asked = [];
    const elicit = (params) => asked.push(params) && { action: 'accept', content: { answer: 'yes', approved: true } };
    const { call } = await connect(context, { legacy, elicit, modes: { form: {}, url: {} } });
    const calling = call('confirmer', { text: `${world.url} ${revision}` });
    await until(() => asked.length > 0);
    const wait = await company.ana.waits.get(asked[0].url.split('/').at(-1));
    expect(asked).toMatchObject([{ mode: 'url', url: `${company.stack.url}/portal/inbox/${wait.id}` }]);

    const answered = await call('mission_answer', { missionId: wait.missionId, questionId: wait.id, answer: 'yes' });
    expect([answered.isError, textOf(answered)]).toEqual([true, expect.stringContaining('only in the portal')]);
    expect([(await company.ana.waits.get(wait.id)).decisions, world.calls]).toEqual([[], []]);
    await approve(company.ana, wait);
    expect(textOf(await calling)).toBe(`Paid ${revision}.`);
  });
});

test('a client with neither tasks nor elicitation asks after a mission, answers it and cancels it with tools', async (context) => {
  const { call } = await connect(context, { legacy: true });
  const asking = await call('asker', TEXT);
  const { missionId } = asking.structuredContent;
  expect(textOf(asking)).toMatch(
    new RegExp(`${missionId} is waiting.*Which colour\\?\nReply with one of: red, blue`, 's'),
  );
  expect((await call('mission_status', {})).structuredContent.missions[0]).toMatchObject({
    missionId,
    request: 'Hello',
  });
  expect(textOf(await call('mission_answer', { missionId, answer: 'green' }))).toBe(
    'answer: must be one of: red, blue',
  );
  expect(textOf(await call('mission_answer', { missionId, answer: 'Red, please' }))).toBe('You chose red.');

  const listening = (await call('listener', TEXT)).structuredContent;
  expect(textOf(await call('mission_answer', { missionId: listening.missionId, answer: 'More' }))).toBe(
    'Then you said: More',
  );
  const doomed = (await call('signer', TEXT)).structuredContent;
  expect(doomed.message).toContain(`Only a person can approve plan, at ${doomed.waits[0].url}`);
  expect((await call('mission_cancel', { missionId: doomed.missionId })).structuredContent.status).toBe('cancelled');
});

test('a form that does not fit is asked again with the reason, and a dismissed one leaves the question open', async (context) => {
  const messages = [];
  const responses = [{ action: 'accept', content: { answer: 'green' } }, { action: 'cancel' }];
  const { call } = await connect(context, { elicit: ({ message }) => responses[messages.push(message) - 1] });
  const { structuredContent } = await call('asker', TEXT);
  expect(messages).toEqual(['Which colour?', expect.stringMatching(/not taken.*one of: red, blue\nWhich colour/)]);
  expect(structuredContent).toMatchObject({ status: 'waiting', waits: [{ label: 'colour', yours: true }] });
});

test('a long mission is a task, which is answered and cancelled as one', async (context) => {
  const { tasks } = await connect(context, { tasks: true, elicit: () => ({ action: 'cancel' }) });
  const { taskId } = (await tasks.callTool({ name: 'asker', arguments: TEXT })).task;
  await company.stack.settled({ id: taskId });
  const { status, inputRequests } = await tasks.get(taskId);
  expect(status).toBe('input_required');
  const answer = (colour) => ({ [Object.keys(inputRequests)[0]]: { action: 'accept', content: { answer: colour } } });
  await expect(tasks.update(taskId, answer('green'))).rejects.toThrow('must be one of: red, blue');
  await tasks.update(taskId, answer('red'));
  expect(textOf((await tasks.waitFor(taskId, { pollIntervalMs: 50 })).result)).toBe('You chose red.');

  const { task } = await tasks.callTool({ name: 'sleeper', arguments: TEXT });
  await tasks.cancel(task.taskId);
  expect((await tasks.waitFor(task.taskId, { pollIntervalMs: 50 })).status).toBe('cancelled');
});

test("nobody reaches another's task or file, and a repeated key starts nothing", async (context) => {
  const { ana, stack } = company;
  const [own, { tasks }] = [await connect(context), await connect(context, { tasks: true })];
  const files = [await ana.files.put({ name: 'note.txt', type: 'text/plain', content: 'quiet' })];
  const request = { name: 'copier', arguments: { ...TEXT, files }, _meta: { 'godwit/idempotencyKey': 'copy-1' } };
  const { content, structuredContent } = await own.client.callTool(request);
  expect((await own.client.callTool(request)).structuredContent).toEqual(structuredContent);
  expect(content).toMatchObject([
    { text: 'Here is the copy.\n\nSources:\n[1] Copying policy\n[2] Style guide https://example.com/style' },
    { type: 'resource', resource: { text: 'QUIET' } },
  ]);
  const { uri } = content[1].resource;
  expect((await own.client.readResource({ uri })).contents[0].text).toBe('QUIET');
  const { taskId } = (await tasks.callTool({ name: 'asker', arguments: TEXT })).task;
  const [wait] = (await stack.settled({ id: taskId })).waits;
  const response = { action: 'accept', content: { answer: 'red' } };

  for (const { key } of [company.mia, await stack.as('ana', ['admin', 'member'], 'other')]) {
    const { client, tasks, call } = await mcpClient(context, stack.url, key, { tasks: true });
    for (const asking of [
      () => tasks.get(taskId),
      () => tasks.cancel(taskId),
      () => tasks.update(taskId, { [wait.id]: response }),
    ])
      await expect(asking()).rejects.toThrow('Task not found');
    for (const [name, more] of [['mission_status'], ['mission_cancel'], ['mission_answer', { answer: 'red' }]])
      expect(textOf(await call(name, { missionId: taskId, ...more }))).toBe(`There is no mission ${taskId}.`);
    await expect(client.readResource({ uri })).rejects.toThrow(/not found/i);
    expect(textOf(await call('copier', request.arguments))).toContain('is not a file that you may read');
    const forged = { jsonrpc: '2.0', id: `${taskId} ${wait.id}`, result: response };
    expect((await stack.fetch('/mcp', { key, body: forged })).status).toBe(404);
  }
  expect((await stack.settled({ id: taskId })).waits).toEqual([wait]);
});

test('a client finds the provider from the 401, and its token for /mcp is good nowhere else', async (context) => {
  const { stack } = company;
  // The SDK does not form-encode the secret in a Basic header, as the provider demands.
  const clientSecret = encodeURIComponent(CLIENT.clientSecret);
  const authProvider = new ClientCredentialsProvider({ ...CLIENT, clientSecret, expectedIssuer: provider.issuer });
  const { call } = await mcpClient(context, stack.url, undefined, { authProvider });
  const { missionId } = (await call('echo', TEXT)).structuredContent;
  expect((await stack.client.missions.get(missionId)).requester).toBe('ana');

  expect((await stack.fetch('/v1/me', { key: (await authProvider.tokens()).access_token })).status).toBe(401);
  const key = await provider.sign({ aud: 'https://other.example/mcp', email: 'ana@example.com', email_verified: true });
  const refused = await stack.fetch('/mcp', { key, body: {} });
  expect([refused.status, refused.headers.get('www-authenticate')]).toEqual([
    401,
    `Bearer resource_metadata="${stack.url}/.well-known/oauth-protected-resource/mcp"`,
  ]);
});

test('a call that outlasts its wait, or its API process, returns the id of its mission', async (context) => {
  const brief = await company.stack.startApi({ config: { protocols: { mcp: { wait: '100ms' } } } });
  context.onTestFinished(brief.stop);
  const timed = await (await mcpClient(context, brief.url, company.ana.key)).call('sleeper', TEXT);
  expect(textOf(timed)).toContain(`Mission ${timed.structuredContent.missionId} is`);

  const closing = await company.stack.startApi();
  const { call } = await mcpClient(context, closing.url, company.ana.key);
  const cut = await call('sleeper', TEXT, { onprogress: () => closing.stop() });
  expect(await company.ana.missions.get(cut.structuredContent.missionId)).toMatchObject({ agent: 'sleeper' });
});
