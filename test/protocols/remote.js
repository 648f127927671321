import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { AgentCard, Task, TaskArtifactUpdateEvent, TaskStatusUpdateEvent } from '@a2a-js/sdk';
import { LegacyJsonRpcTransportHandler } from '@a2a-js/sdk/compat/v0_3/server';
import {
  AgentEvent,
  DefaultRequestHandler,
  InMemoryTaskStore,
  JsonRpcTransportHandler,
  ServerCallContext,
} from '@a2a-js/sdk/server';
import { gate } from '../support/world.js';

export const TOKEN = 'remote-token-0123456789';

/**
 * The A2A SDK's own server: version 1.0 under /new, and 0.3 under /old. Under /astray its card names another origin.
 * Each message stays `working` until the test calls `finish(state, parts)` on its entry in `messages`.
 * Each HTTP status in `statuses` answers one call, as a gateway in front of it might.
 */
export async function startRemote() {
  const remote = { messages: [], cancelled: [], down: false, refused: 0, signed: [], statuses: [] };
  const status = (taskId, contextId, state, parts) => {
    const message = parts && { messageId: randomUUID(), role: 'ROLE_AGENT', parts };
    const now = { state: `TASK_STATE_${state}`, message, timestamp: new Date().toISOString() };
    return AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON({ taskId, contextId, status: now }));
  };
  const executor = {
    async execute({ taskId, contextId, task, userMessage }, bus) {
      bus.publish(
        AgentEvent.task(task ?? Task.fromJSON({ id: taskId, contextId, status: { state: 'TASK_STATE_WORKING' } })),
      );
      const done = gate();
      remote.messages.push({
        taskId,
        contextId,
        text: userMessage.parts[0].content.value,
        finish: (...end) => done.open(end),
      });
      const [state, parts] = await done.opened;
      const artifact = { artifactId: 'a', parts };
      if (state === 'COMPLETED')
        bus.publish(AgentEvent.artifactUpdate(TaskArtifactUpdateEvent.fromJSON({ taskId, contextId, artifact })));
      bus.publish(status(taskId, contextId, state, state === 'COMPLETED' ? undefined : parts));
    },
    async cancelTask(taskId, bus) {
      remote.cancelled.push(taskId);
      bus.publish(status(taskId, remote.messages.find((each) => each.taskId === taskId).contextId, 'CANCELED'));
    },
  };

  const server = createServer(async (request, response) => {
    const send = (body) => response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    const [, version] = request.url.split('/');
    if (remote.down && ++remote.refused) return response.writeHead(503).end();
    if (request.method === 'GET') return send(cards[version]);
    if (remote.statuses.length > 0) return response.writeHead(remote.statuses.shift()).end();
    if (request.headers.authorization !== `Bearer ${TOKEN}`) return response.writeHead(401).end();
    const body = await json(request);
    if (request.headers['x-signed']) remote.signed.push([body.method, request.headers['x-signed']]);
    send(await transports[version].handle(body, new ServerCallContext()));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${server.address().port}`;
  const about = {
    ...{ name: 'Billing', description: 'Knows invoices.', version: '1', capabilities: {} },
    ...{ defaultInputModes: ['text/plain'], defaultOutputModes: ['text/plain'] },
    skills: [{ id: 'find', name: 'Find', description: 'Finds an invoice.', tags: [] }],
  };
  const at = (address) => ({
    ...about,
    supportedInterfaces: [{ url: address, protocolBinding: 'JSONRPC', protocolVersion: '1.0' }],
  });
  const cards = {
    new: at(`${url}/new`),
    old: { ...about, url: `${url}/old`, protocolVersion: '0.3.0', preferredTransport: 'JSONRPC' },
    astray: at(`${url.replace('127.0.0.1', 'localhost')}/new`),
  };
  const handler = new DefaultRequestHandler(AgentCard.fromJSON(cards.new), new InMemoryTaskStore(), executor);
  const transports = { new: new JsonRpcTransportHandler(handler), old: new LegacyJsonRpcTransportHandler(handler) };
  return Object.assign(remote, {
    url,
    settings: (path, more) => ({
      url: `${url}/${path}`,
      headers: { authorization: `Bearer ${TOKEN}` },
      poll: '100ms',
      ...more,
    }),
    close() {
      server.closeAllConnections();
      server.close();
    },
  });
}
