import { randomUUID } from 'node:crypto';
import { readFileSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { WebStandardStreamableHTTPServerTransport } from '@modelcontextprotocol/server';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { startStack } from '../support/stack.js';
import { caller, QUICK_RETRY, serve, stored, toolsOf } from './support.js';
import { TICKETS_PROGRAM, tickets } from './tickets.js';

const TOKEN = 'fictional-tickets-token';
const agents = [caller(['local', 'remote', 'remote_open']), caller(['remote_open'], 'opener')];
let stack, server, mcp;
let remoteCrashes = 0;

/** Keeps sessions in memory, as most servers do, so a restart forgets them. */
function serveTickets(port) {
  const sessions = new Map();
  let latest;
  async function begin(token) {
    const transport = new WebStandardStreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => sessions.set(id, transport),
    });
    const crash = () => {
      remoteCrashes++;
      const response = latest;
      setImmediate(() => response.write(': working\n\n', () => response.destroy()));
    };
    await tickets({ token, crash }).connect(transport);
    return transport;
  }
  return serve(async ({ method, headers, body }, response) => {
    if (body.includes('tools/call')) latest = response;
    const transport = sessions.get(headers['mcp-session-id']) ?? (await begin(headers.authorization.split(' ')[1]));
    const reply = await transport.handleRequest(new Request(server.url, { method, headers, body: body || undefined }));
    response.writeHead(reply.status, Object.fromEntries(reply.headers));
    Readable.from(reply.body ?? []).pipe(response);
  }, port);
}

const call = (tool, input = {}) => stack.run('caller', { tool, input });

beforeAll(async () => {
  server = await serveTickets();
  const rules = { retry: QUICK_RETRY, maxResponseBytes: 20_000, tools: { open: { effect: 'idempotent' } } };
  mcp = {
    local: { command: process.execPath, args: [TICKETS_PROGRAM], env: { TICKETS_TOKEN: TOKEN }, ...rules },
    remote: { url: `${server.url}/mcp`, headers: { authorization: `Bearer ${TOKEN}` }, ...rules },
  };
  stack = await startStack({ agents, config: { mcp } });
});
afterAll(() => Promise.all([stack?.stop(), server.stop()]));

describe.each([
  ['stdio', 'local', () => readFileSync(join(stack.folder, 'crashes')).length],
  ['Streamable HTTP', 'remote', () => remoteCrashes],
])('over %s', (_transport, name, crashes) => {
  test('a call carries its key and requester, and returns structured content', async () => {
    const { id, result } = await call(`${name}_open`, { title: 'Printer' });
    expect(result.value).toMatchObject({
      title: 'Printer',
      meta: {
        traceparent: expect.stringContaining(`00-${id.replaceAll('-', '')}-`),
        'godwit/idempotencyKey': expect.stringContaining(id),
        'godwit/requester': { subject: 'admin' },
      },
    });
  });

  test("a tool's rules lie over the server's, and no hint makes it safe", async () => {
    const tools = await toolsOf(stack, 'caller');
    expect(tools[`${name}_open`]).toMatchObject({
      effect: 'idempotent',
      retry: QUICK_RETRY,
      description: 'Does open.',
    });
    expect(tools[`${name}_notes_read`].effect).toBe('unsafe');
  });

  test('text is returned as text, up to the limit', async () => {
    expect((await call(`${name}_notes_read`, { size: 3 })).result).toEqual({ value: 'xxx' });
    expect((await call(`${name}_notes_read`, { size: 20_001 })).result.code).toBe('unusable_result');
  });

  test('an error result reaches the agent, and the secret in it is recorded nowhere', async () => {
    const { result } = await call(`${name}_close`);
    expect(result).toEqual({ code: 'tool_error', message: '[redacted] may not close tickets.' });
    expect((await call(`${name}_about`)).result.value.token).toBe('[redacted]');
    expect(await stored(stack)).not.toContain(TOKEN);
  });

  test('a call that is cut off is not sent again, and the next one reconnects', async () => {
    const mission = await call(`${name}_crash`);
    expect(mission.waits).toMatchObject([{ label: 'outcome_unknown' }]);
    expect((await stack.ledger(mission, 'failure'))[0].error.code).toBe('tool_failed');
    expect((await call(`${name}_notes_read`, { size: 1 })).result).toEqual({ value: 'x' });
    expect(crashes()).toBe(1);
  });
});

test('an agent that names one tool of a server gets no other', async () => {
  expect(Object.keys(await toolsOf(stack, 'opener'))).toEqual(['remote_open']);
});

test('an override of a tool that the server lacks stops the start', async () => {
  const config = { mcp: { remote: { ...mcp.remote, tools: { opn: { effect: 'read' } } } } };
  await expect(stack.startWorker({ config })).rejects.toThrow(/mcp\.remote\.tools\.opn: .*only: open/);
});

test('a server that has never listed its tools stops the start, with what it said', async () => {
  const config = { mcp: { fresh: { ...mcp.local, args: [TICKETS_PROGRAM, '--broken'] } } };
  await expect(stack.startWorker({ config })).rejects.toThrow(/server fresh .*The token \[redacted\] has expired/s);
});

test("a child runs beside the configuration, without the worker's environment, and ends with the worker", async () => {
  const { pid, cwd, variables } = (await call('local_about')).result.value;
  expect(cwd).toBe(realpathSync(stack.folder));
  expect(process.env.VITEST).toBeDefined();
  expect(variables).not.toContain('VITEST');
  await stack.worker.stop();
  expect(() => process.kill(pid, 0)).toThrow('ESRCH');
});

test('a worker starts while a known server is down, and calls it once it is back', async () => {
  await Promise.all([stack.worker.stop(), server.stop()]);
  await stack.startWorker();
  const blocked = await call('remote_notes_read', { size: 2 });
  expect(blocked.waits).toMatchObject([{ label: 'retries_spent' }]);
  server = await serveTickets(server.port);
  expect((await stack.answer(blocked, { action: 'retry' })).result).toEqual({ value: 'xx' });
});
