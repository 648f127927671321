import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect } from 'vitest';
import { z } from 'zod';
import { defineAgent } from '../../agents/index.ts';
import { violations } from '../../domain/base/schema.ts';
import { parseConfig } from '../../runtime/config/load.ts';
import { outsideTools } from '../../runtime/outside-tools.ts';
import { Teardown } from '../../runtime/teardown.ts';
import { createLog } from '../../services/log.ts';

export const QUICK_RETRY = { attempts: 2, backoff: '1ms' };

/** Makes the one call that its input names, and returns the result or the error that it saw. */
export function caller(tools, name = 'caller') {
  return defineAgent({
    name,
    version: '1',
    input: z.object({ tool: z.string(), input: z.unknown() }),
    tools,
    async run(ctx, { tool, input }) {
      try {
        return { value: await ctx.invoke(tool, input) };
      } catch ({ code, message }) {
        return { code, message };
      }
    },
  });
}

/** A server on loopback that keeps what it was asked. */
export async function serve(answer, port = 0) {
  const requests = [];
  const server = createServer(async (incoming, response) => {
    const request = {
      method: incoming.method,
      url: incoming.url,
      headers: incoming.headers,
      body: await text(incoming),
    };
    requests.push(request);
    await answer(request, response);
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');
  return {
    requests,
    port: server.address().port,
    url: `http://127.0.0.1:${server.address().port}`,
    stop: () => new Promise((resolve) => server.close(resolve).closeAllConnections()),
  };
}

/** Everything that PostgreSQL holds of missions and tools, as one text. */
export async function stored(stack) {
  const tables = ['entries', 'manifests', 'tool_listings'];
  return JSON.stringify(await Promise.all(tables.map((table) => stack.sql(`select body from ${table}`))));
}

export async function toolsOf(stack, agent) {
  const [{ body }] = await stack.sql('select body from agents join manifests on hash = manifest where name = $1', [
    agent,
  ]);
  const { tools } = JSON.parse(body);
  return Object.fromEntries(tools.map((tool) => [tool.name, tool]));
}

/** `serve`, until the test ends. */
export async function serveFor({ onTestFinished }, answer) {
  const server = await serve(answer);
  onTestFinished(server.stop);
  return server;
}

const discarding = {
  create: async ({ name, type, content }) => ({ $file: 'fictional', name, type, size: content.length }),
};

/** A configuration's tools by name, without a stack. `call` runs one as for a coded agent, after checking its input. */
export async function loadTools({ onTestFinished }, config, env = {}, files = discarding) {
  const teardown = new Teardown();
  onTestFinished(() => teardown.stop());
  const tools = await outsideTools(parseConfig(config, env), {
    env,
    teardown,
    log: createLog('error'),
    readOnly: true,
  });
  const context = () => ({
    idempotencyKey: 'step-1',
    missionId: 'mission-1',
    agent: 'clerk',
    requester: { tenant: 'default', subject: 'fictional-ann', roles: ['member'] },
    traceparent: `00-${'1'.repeat(32)}-${'1'.repeat(16)}-01`,
    files,
    signal: AbortSignal.timeout(60_000),
  });
  async function call({ spec, code, inlineCode }, input = {}) {
    expect(violations(spec.input, input, 'input', { exact: true })).toEqual([]);
    return (inlineCode ?? code).run(input, context());
  }
  return Object.fromEntries(tools.map((tool) => [tool.spec.name, { ...tool, call: (input) => call(tool, input) }]));
}
