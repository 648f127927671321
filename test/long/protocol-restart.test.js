import { expect, test } from 'vitest';
import { collect } from '../api/support.js';
import { startRemote } from '../protocols/remote.js';
import {
  a2aClient,
  agUiClient,
  approvalOf,
  chatClient,
  mcpClient,
  partsOf,
  saidIn,
  until,
} from '../protocols/support.js';
import { calling, startSharedModel } from '../support/model.js';
import { fixture, stackFor } from '../support/stack.js';
import { gate, worldFor } from '../support/world.js';
import { approve, hire } from '../waits/support.js';

test("each protocol's client sees a mission through another's approval and the death of every process", async (context) => {
  const [world, model, remote] = [await worldFor(context), await startSharedModel(), await startRemote()];
  context.onTestFinished(() => Promise.all([model.close(), remote.close()]));
  const config = {
    modules: [fixture('protocol-agents.ts')],
    models: { default: model.settings() },
    a2a: { billing: remote.settings('new') },
    agents: { helper: { instructions: 'Be of use.', tools: ['refund', 'billing'] } },
  };
  const stack = await stackFor(context, { config, worker: false });
  // A chat's prompt quotes its requester's other open missions, whose tags would confuse the scripted model.
  const { ana, mia, ceo, fay } = await hire(stack);
  const [api, worker] = await Promise.all([stack.spawn('api'), stack.spawn('worker')]);
  const { url } = api;
  const goalOf = (body) =>
    model.script([{ text: 'I will ask.', ...calling('refund', { url: world.url, body }) }, `Paid ${body}.`]).goal;

  const subscribed = gate();
  // Each begins, and returns what its client does once the processes are back.
  const clients = {
    async tasks(goal) {
      const { tasks } = await mcpClient(context, url, ana.key, { tasks: true });
      const { taskId } = (await tasks.callTool({ name: 'helper', arguments: { goal } })).task;
      return async () => (await tasks.waitFor(taskId, { pollIntervalMs: 200 })).result.content[0].text;
    },
    async tools(goal) {
      const { call } = await mcpClient(context, url, ana.key, { legacy: true });
      const { missionId } = (await call('helper', { goal })).structuredContent;
      return async () => (await call('mission_status', { missionId, wait: true })).content[0].text;
    },
    async a2a(goal) {
      const { client, send } = await a2aClient(url, ana.key, 'helper');
      const { id, status } = await send(goal);
      expect(status.state).toBe('TASK_STATE_AUTH_REQUIRED');
      return async () => {
        const events = client.resubscribeTask({ id });
        await events.next().finally(subscribed.open);
        return (await collect(events)).at(-2).payload.value.artifact.parts[0].content.value;
      };
    },
    async chat(text) {
      const chat = chatClient(url, mia.key, 'helper');
      const cut = chat.sendMessage({ text });
      await until(() => chat.lastMessage && partsOf(chat, 'data-mission')[0]?.data.waits[0]);
      return async () => {
        await cut;
        // By now the mission has ended, with nobody listening.
        await stack.ended({ id: chat.lastMessage.metadata.missionId });
        await chat.resumeStream();
        expect([chat.messages.length, saidIn(chat)[0], partsOf(chat, 'tool-refund').length]).toEqual([
          2,
          'I will ask.',
          1,
        ]);
        return saidIn(chat).slice(1).join();
      };
    },
    async agUi(text) {
      const { agent, say, run, said } = agUiClient(url, ceo.key, 'helper');
      const cut = say(text).catch(() => {});
      await until(() => agent.messages.some(({ content }) => content?.waits?.length));
      return async () => {
        await cut;
        expect(await run()).toMatchObject({ type: 'RUN_FINISHED', outcome: { type: 'success' } });
        expect(said()[0]).toBe('I will ask.');
        return said().slice(1).join();
      };
    },
  };
  const names = Object.keys(clients);
  const delegating = await stack.submit('helper', {
    goal: model.script([calling('billing', { message: 'Find it' }), 'Found.']).goal,
  });
  const goOn = await Promise.all(names.map((name) => clients[name](goalOf(name))));
  const waits = await Promise.all(names.map((name) => approvalOf(fay, name)));
  await stack.settled(delegating);

  await Promise.all([api.kill(), worker.kill()]);
  remote.messages[0].finish('COMPLETED', [{ text: 'Here.' }]);
  await stack.spawn('api', { PORT: new URL(url).port });
  expect(world.calls).toEqual([]);
  const answers = Promise.all(goOn.map((go) => go()));
  await subscribed.opened;
  await Promise.all([stack.spawn('worker'), ...waits.map((wait) => approve(fay, wait))]);

  expect(await answers).toEqual(names.map((name) => `Paid ${name}.`));
  expect(world.calls.map(({ body }) => body).sort()).toEqual(names.toSorted());
  expect([(await stack.ended(delegating)).result, remote.messages.length]).toEqual([{ answer: 'Found.' }, 1]);
  expect((await stack.client.missions.list()).items).toHaveLength(names.length + 1);
});
