import { generateKeyPairSync } from 'node:crypto';
import { ListTasksRequest, StreamResponse, TaskState } from '@a2a-js/sdk';
import { TaskNotCancelableError, TaskNotFoundError, UnsupportedOperationError } from '@a2a-js/sdk/errors';
import { decodeJwt } from 'jose';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { parseConfig } from '../../runtime/config/load.ts';
import { checkRemote } from '../../runtime/doctor/services.ts';
import { collect } from '../api/support.js';
import * as agents from '../fixtures/protocol-agents.ts';
import { bothWays } from '../fixtures/world-agents.ts';
import { startRemote } from '../protocols/remote.js';
import { a2aClient, approvalOf, message, until } from '../protocols/support.js';
import { calling, resultsIn, startSharedModel } from '../support/model.js';
import { underBoth } from '../support/stack.js';
import { worldFor } from '../support/world.js';
import { approve, sharedCompany } from '../waits/support.js';

/** Calls a remote agent, and answers its question if it has one, as a framework would. */
const delegator = bothWays({
  name: 'delegator',
  tools: ['billing', 'legacy', 'hasty', 'peer'],
  async run(ctx, { tool = 'billing', answer, ...call }) {
    const first = await ctx.invoke(tool, call).catch(({ code, message }) => ({ code, message }));
    return answer ? [first, await ctx.tools[tool].call({ taskId: first.taskId, message: answer })] : first;
  },
});

let model;
let remote;
const company = sharedCompany(() => ({ worker: false }));
beforeAll(async () => {
  const { stack, mia } = company;
  [model, remote] = [await startSharedModel(), await startRemote()];
  const a2a = {
    billing: remote.settings('new'),
    legacy: remote.settings('old'),
    hasty: remote.settings('new', { deadline: '1s', signedToken: { audience: 'billing', header: 'x-signed' } }),
    peer: { url: `${stack.url}/a2a/copier`, headers: { authorization: `Bearer ${mia.key}` }, description: 'Copies.' },
  };
  const helper = { instructions: 'Be of use.', tools: ['billing'] };
  const config = { a2a, models: { default: model.settings() }, agents: { helper } };
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const env = { GODWIT_SIGNING_KEY: privateKey.export({ type: 'pkcs8', format: 'pem' }) };
  await stack.startWorker({ env, config, agents: [...Object.values(agents), ...delegator] });
});
afterAll(() => Promise.all([model.close(), remote.close()]));

describe('an agent as an A2A server', () => {
  const connect = (agent, who = 'ana') => a2aClient(company.stack.url, company[who].key, agent);
  const answerOf = ({ artifacts }) => artifacts[0].parts[0].text;

  test('its card says what it does only to someone who may start it', async () => {
    const card = async (agent, key) =>
      (await company.stack.fetch(`/a2a/${agent}/.well-known/agent-card.json`, { key })).json();
    expect(JSON.stringify([await card('secret', null), await card('secret', company.ana.key)])).not.toContain('Hidden');
    expect(await card('secret', company.fay.key)).toMatchObject({ description: 'Hidden.' });
    expect(await card('absent', null)).toMatchObject({ status: 404 });
    expect((await (await connect('sum')).client.getAgentCard()).skills[0].description).toContain(
      '"required":["a","b"]',
    );
    await expect((await connect('secret')).send('Tell me')).rejects.toThrow(/403.*Only these may start secret/);
  });

  test('text, data and files become its input, and a repeated message starts nothing', async () => {
    const { send } = await connect('sum');
    const task = await send([{ data: { a: 1, b: 2 } }], { messageId: 'once', contextId: 'sums' });
    expect(task).toMatchObject({ contextId: 'sums', artifacts: [{ parts: [{}, { data: { sum: 3 } }] }] });
    expect((await send([{ data: { a: 1, b: 2 } }], { messageId: 'once', contextId: 'sums' })).id).toBe(task.id);
    await expect(send([{ data: { a: 2, b: 2 } }], { messageId: 'once' })).rejects.toThrow('already used');
    const params = { message: { messageId: 'raw', parts: [{ raw: 'not base64!' }] } };
    const garbled = await company.stack.fetch('/a2a/copier', {
      body: { jsonrpc: '2.0', id: 1, method: 'SendMessage', params },
    });
    expect((await garbled.json()).error).toMatchObject({
      code: -32602,
      message: 'params.message.parts.0.raw: must be base64',
    });
    await expect(send('Add them')).rejects.toThrow('message: must be data that fits');
    await expect(send([{ data: { a: 1 } }])).rejects.toThrow('input.b: is required');
    expect((await (await connect('failing')).send('Try')).status).toMatchObject({
      state: 'TASK_STATE_FAILED',
      message: { parts: [{ text: 'It failed. The ledger is closed.' }] },
    });
  });

  test("a stream has the model's text, which the result then replaces", async () => {
    const { client } = await connect('helper');
    const events = (await collect(client.sendMessageStream(message(model.script(['Done.']).goal)))).map(
      StreamResponse.toJSON,
    );
    expect(events[0]).toHaveProperty('task');
    const updates = events.flatMap(({ artifactUpdate }) => artifactUpdate ?? []);
    expect(
      updates
        .slice(0, -1)
        .map(({ artifact }) => artifact.parts[0].text)
        .join(''),
    ).toBe('Done.');
    expect(updates.at(-1)).toMatchObject({ lastChunk: true, artifact: { parts: [{ text: 'Done.' }, {}] } });
    expect(events.at(-1).statusUpdate.status.state).toBe('TASK_STATE_COMPLETED');
  });

  test('a question needs input, an ended task takes nothing more, and tasks are listed by state', async () => {
    const { client, send } = await connect('parent');
    const [asked, other] = await Promise.all([send('Paint it'), send('Paint that')]);
    expect(asked.status).toMatchObject({ state: 'TASK_STATE_INPUT_REQUIRED' });
    const list = (query) => client.listTasks(ListTasksRequest.fromJSON(query));
    const first = await list({ status: 'TASK_STATE_INPUT_REQUIRED', pageSize: 1 });
    const second = await list({ pageSize: 1, pageToken: first.nextPageToken });
    expect([first.totalSize, second.nextPageToken]).toEqual([2, '']);
    expect([first, second].map(({ tasks }) => tasks[0].id).sort()).toEqual([asked.id, other.id].sort());

    await expect(send('green', { taskId: asked.id })).rejects.toThrow('must be one of: red, blue');
    expect(answerOf(await send('blue', { taskId: asked.id }))).toBe('You chose blue.');
    await expect(send('red', { taskId: asked.id })).rejects.toThrow(UnsupportedOperationError);
    await expect(client.cancelTask({ id: asked.id })).rejects.toThrow(TaskNotCancelableError);
    await client.cancelTask({ id: other.id });
    await until(async () => (await client.getTask({ id: other.id })).status.state === TaskState.TASK_STATE_CANCELED);
    expect((await list({ status: 'TASK_STATE_INPUT_REQUIRED' })).totalSize).toBe(0);
  });

  test("no message approves anything, and nobody reaches another's task", async (context) => {
    const { stack, ana } = company;
    const world = await worldFor(context);
    const own = await connect('confirmer');
    const { id, contextId, status } = await own.send(`${world.url} mine`);
    const wait = await approvalOf(ana, 'mine');
    expect(status.state).toBe('TASK_STATE_AUTH_REQUIRED');
    expect(status.message.parts[0].text).toContain(`/portal/inbox/${wait.id}`);
    expect((await own.send('Approved.', { taskId: id })).status.state).toBe('TASK_STATE_AUTH_REQUIRED');
    await expect(own.send('yes', { taskId: id, metadata: { waitId: wait.id } })).rejects.toThrow(
      'not an open question',
    );
    await expect((await connect('echo')).get(id)).rejects.toThrow(TaskNotFoundError);

    for (const { key } of [company.mia, await stack.as('ana', ['admin', 'member'], 'other')]) {
      const { client, get, send } = await a2aClient(stack.url, key, 'confirmer');
      const tries = [
        () => get(id),
        () => send('Hi', { taskId: id }),
        () => client.cancelTask({ id }),
        () => collect(client.resubscribeTask({ id })),
      ];
      for (const asking of tries) await expect(asking()).rejects.toThrow(TaskNotFoundError);
      expect(await client.listTasks(ListTasksRequest.fromJSON({ contextId }))).toMatchObject({
        tasks: [],
        totalSize: 0,
      });
    }
    expect([(await ana.waits.get(wait.id)).decisions, world.calls]).toEqual([[], []]);
    await approve(ana, wait);
  });
});

describe('a remote A2A agent as a tool', () => {
  const start = (input, execution = 'stepwise') => company.stack.submit(`delegator-${execution}`, input);
  const received = (text) => until(() => remote.messages.find((each) => each.text === text));
  const resultOf = async (mission) => (await company.stack.ended(mission)).result;
  const waiting = (mission) => company.stack.entry(mission, ({ kind }) => kind === 'wait.opened');

  test('its task is a wait, and its question is answered on the same task', () =>
    underBoth(async (execution) => {
      const tool = execution === 'stepwise' ? 'billing' : 'legacy';
      const mission = await start({ tool, message: `Find ${execution}`, answer: `A-1 ${execution}` }, execution);
      const first = await received(`Find ${execution}`);
      expect((await company.stack.settled(mission)).waits).toMatchObject([
        { kind: 'callback', label: tool, reason: expect.stringContaining(first.taskId) },
      ]);
      first.finish('INPUT_REQUIRED', [{ text: 'Which order?' }]);
      const second = await received(`A-1 ${execution}`);
      expect(second.taskId).toBe(first.taskId);
      // Meanwhile the server still shows the question that has been answered.
      await company.stack.entry(mission, ({ kind, step }) => kind === 'wait.opened' && step.startsWith('0:join#'));
      second.finish('COMPLETED', [
        { text: 'Found.' },
        { data: { total: 5 } },
        { raw: btoa('%PDF-1.7'), filename: 'a.pdf' },
      ]);
      expect(await resultOf(mission)).toMatchObject([
        { status: 'input_required', text: 'Which order?' },
        {
          status: 'completed',
          text: 'Found.',
          data: [{ total: 5 }],
          files: [{ name: 'a.pdf', type: 'application/pdf' }],
        },
      ]);
    }));

  test("a model gets the card's description, and the result after an outage", async () => {
    const { goal, requests } = model.script([calling('billing', { message: 'For the model' }), 'Told.']);
    const mission = await company.stack.submit('helper', { goal });
    const { finish } = await received('For the model');
    await waiting(mission);
    expect(await (await company.stack.fetch('/metrics')).text()).toContain('godwit_remote_tasks{remote="billing"} 1');
    remote.down = true;
    finish('COMPLETED', [{ text: 'It is invoice 7.' }]);
    await until(() => remote.refused > 0);
    remote.statuses.push(404, 401);
    remote.down = false;
    await resultOf(mission);
    expect(requests[0].tools[0].description).toBe('Knows invoices.\n- Find: Finds an invoice.');
    expect(resultsIn(requests[1])[0].text).toContain('It is invoice 7.');
  });

  test('its task is cancelled with the mission, with an erased one, and at the deadline', async () => {
    const { missions } = company.stack.client;
    const stops = { cancel: ({ id }) => missions.cancel(id), erase: ({ id }) => missions.erase(id) };
    await Promise.all(
      Object.entries(stops).map(async ([name, stop]) => {
        const mission = await start({ message: name });
        await waiting(mission);
        await stop(mission);
        await until(async () => remote.cancelled.includes((await received(name)).taskId));
      }),
    );
    expect(await resultOf(await start({ tool: 'hasty', message: 'late' }))).toMatchObject({ code: 'expired' });
    await until(async () => remote.cancelled.includes((await received('late')).taskId));
    const requests = new Set(remote.signed.map(([method, token]) => `${method} ${decodeJwt(token).sub}`));
    expect([...requests]).toEqual(expect.arrayContaining(['SendMessage admin', 'CancelTask admin']));
    await until(async () => (await company.stack.sql('select from remote_tasks')).length === 0);
  });

  test("its failure is the call's error, and another mission's task cannot be named", async () => {
    const mission = await start({ message: 'Fail' });
    const { finish, taskId } = await received('Fail');
    expect(await resultOf(await start({ message: 'Mine now', taskId }))).toMatchObject({ code: 'invalid_input' });
    finish('FAILED', [{ text: 'No such invoice.' }]);
    expect(await resultOf(mission)).toEqual({
      code: 'tool_error',
      message: 'The remote agent failed. No such invoice.',
    });
  });

  test('another Godwit gets a file, and gives one back', async () => {
    const { files } = company.stack.client;
    const note = await files.put({ name: 'note.txt', type: 'text/plain', content: 'quiet' });
    const result = await resultOf(await start({ tool: 'peer', message: 'Copy this', files: [note] }));
    expect(result).toMatchObject({ status: 'completed', data: [{ copy: { remoteFile: expect.any(String) } }] });
    expect(await (await company.stack.fetch(`/v1/files/${result.files[0].$file}`)).text()).toBe('QUIET');
  });

  test('doctor tries the credential, and refuses a card that would send it to another origin', async () => {
    const check = (settings) => checkRemote('billing', parseConfig({ a2a: { billing: settings } }, {}).a2a.billing, {});
    expect(await check(remote.settings('old'))).toEqual({ status: 'ok', detail: 'Billing answers over A2A 0.3.' });
    expect((await check(remote.settings('new', { headers: {} }))).detail).toContain('401');
    expect((await check(remote.settings('astray'))).detail).toContain('which is another origin');
  });
});
