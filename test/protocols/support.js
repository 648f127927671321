import { randomUUID } from 'node:crypto';
import { SendMessageRequest, Task } from '@a2a-js/sdk';
import { ClientFactory, JsonRpcTransportFactory } from '@a2a-js/sdk/client';
import { HttpAgent } from '@ag-ui/client';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { TasksClientExtension } from '@modelcontextprotocol/client/ext/tasks';
import { AbstractChat, DefaultChatTransport, lastAssistantMessageIsCompleteWithApprovalResponses } from 'ai';
import { vi } from 'vitest';

export const until = (check) => vi.waitUntil(check, { timeout: 60_000, interval: 25 });
const bearer = (key) => ({ authorization: `Bearer ${key}` });

/** The wait in which this person is asked to approve paying `body`, once it is open. */
export const approvalOf = (approver, body) =>
  until(async () => {
    const { items } = await approver.waits.list({ mine: true, status: 'open' });
    return items.find(({ call }) => call?.input.body === body);
  });

/** The SDK's client, of revision 2026-07-28 or with `legacy` of 2025-11-25. `elicit` answers for its user. */
export async function mcpClient(
  { onTestFinished },
  url,
  key,
  { legacy, tasks, elicit, modes = { form: {} }, ...transport } = {},
) {
  const extension = tasks && new TasksClientExtension();
  const client = new Client(
    { name: 'test', version: '1' },
    {
      versionNegotiation: { mode: legacy ? 'legacy' : { pin: '2026-07-28' } },
      capabilities: elicit ? { elicitation: modes } : {},
      extensions: extension ? [extension] : [],
    },
  );
  if (elicit) client.setRequestHandler('elicitation/create', ({ params }) => elicit(params));
  const requestInit = key && { headers: bearer(key) };
  await client.connect(new StreamableHTTPClientTransport(new URL(`${url}/mcp`), { requestInit, ...transport }));
  onTestFinished(() => client.close());
  return {
    client,
    tasks: extension,
    call: (name, input, options) => client.callTool({ name, arguments: input }, options),
  };
}

/** What `useChat` is built on, with its state in a plain object. */
export function chatClient(url, key, agent, options = {}) {
  const state = {
    status: 'ready',
    messages: options.messages ?? [],
    pushMessage: (message) => state.messages.push(structuredClone(message)),
    popMessage: () => state.messages.pop(),
    replaceMessage: (index, message) => state.messages.splice(index, 1, structuredClone(message)),
    snapshot: (value) => structuredClone(value),
  };
  return new (class extends AbstractChat {})({
    state,
    transport: new DefaultChatTransport({ api: `${url}/v1/chat/${agent}`, headers: bearer(key) }),
    sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithApprovalResponses,
    ...options,
  });
}

export const partsOf = (chat, type) => chat.lastMessage.parts.filter((part) => part.type === type);
export const saidIn = (chat) => partsOf(chat, 'text').map(({ text }) => text);

/** `run` gives the run's last event, since the SDK resolves on an error and on a cut stream too. */
export function agUiClient(url, key, name, options = {}) {
  const agent = new HttpAgent({ url: `${url}/v1/ag-ui/${name}`, headers: bearer(key), ...options });
  const events = [];
  async function run(parameters) {
    await agent.runAgent(parameters, { onEvent: ({ event }) => void events.push(event) });
    return events.at(-1);
  }
  function say(content, parameters) {
    agent.addMessage({ id: randomUUID(), role: 'user', content });
    return run(parameters);
  }
  const said = () => agent.messages.flatMap(({ role, content }) => (role === 'assistant' && content) || []);
  return { agent, events, run, say, said };
}

export async function a2aClient(url, key, agent) {
  const fetchImpl = (address, init) => fetch(address, { ...init, headers: { ...init?.headers, ...bearer(key) } });
  const factory = new ClientFactory({ transports: [new JsonRpcTransportFactory({ fetchImpl })] });
  const client = await factory.createFromUrl(`${url}/a2a/${agent}/`);
  return {
    client,
    send: async (...said) => Task.toJSON(await client.sendMessage(message(...said))),
    get: async (id) => Task.toJSON(await client.getTask({ id })),
  };
}

export function message(parts, more = {}, configuration = undefined) {
  const said = {
    messageId: randomUUID(),
    role: 'ROLE_USER',
    parts: typeof parts === 'string' ? [{ text: parts }] : parts,
  };
  return SendMessageRequest.fromJSON({ message: { ...said, ...more }, configuration });
}
