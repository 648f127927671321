import { randomUUID } from 'node:crypto';
import { Readable } from 'node:stream';
import {
  CLIENT_CAPABILITIES_META_KEY,
  createMcpHandler,
  isInitializeRequest,
  isJSONRPCResultResponse,
} from '@modelcontextprotocol/server';
import { Problem } from '../../../domain/base/problem.ts';
import type { Exchange } from '../exchange.ts';
import { type Modes, modesOf, takeElicited } from './elicitation.ts';
import { serverFor } from './server.ts';

const SESSION = 'mcp-session-id';
const ELICITATION_ID = /^([\da-f-]{36}) ([\w:-]{1,64})$/;

/** Streamable HTTP, in revision 2026-07-28 and in those of 2025. */
export async function serve(exchange: Exchange, body: unknown) {
  const { services, views, request, reply, hungUp } = exchange;
  if (Array.isArray(body)) throw new Problem('bad_request', 'Send one JSON-RPC message at a time.');
  if (isJSONRPCResultResponse(body)) {
    const [, missionId, waitId = ''] = ELICITATION_ID.exec(String(body.id)) ?? [];
    if (missionId) await takeElicited(exchange, await views.read(request.caller, missionId), waitId, body.result);
    return reply.code(202).send();
  }
  if (isInitializeRequest(body)) reply.header(SESSION, toSessionId(modesOf(body.params.capabilities)));

  const { params, method } = Object(body);
  const declared = Object(params)._meta?.[CLIENT_CAPABILITIES_META_KEY];
  const modes = declared ? modesOf(declared) : modesIn(String(request.headers[SESSION]));
  const handler = createMcpHandler(({ era }) => serverFor(exchange, modes, era), {
    onerror: (err) => request.log.debug({ err }, 'an MCP request was refused'),
  });
  // A call answers by itself when the server closes, with its mission's id. A subscription would stay open.
  if (method === 'subscriptions/listen') hungUp.addEventListener('abort', () => handler.close());
  const gone = new AbortController();
  reply.raw.once('close', () => gone.abort());

  const headers = Object.entries(request.headers).map(([name, value]): [string, string] => [name, String(value)]);
  const asked = new Request(`${services.publicUrl()}/mcp`, { method: 'POST', headers, signal: gone.signal });
  const response = await handler.fetch(asked, { parsedBody: body });
  reply.code(response.status).headers(Object.fromEntries(response.headers));
  const stream = response.body;
  if (!stream) return reply.send();

  async function* slices() {
    for await (const bytes of stream ?? []) yield* services.outgoing.send(reply, Buffer.from(bytes));
  }
  return reply.send(Readable.from(slices(), { highWaterMark: 1 }));
}

/** A client of 2025 declares its capabilities once. Its session id carries them, so that no process needs to remember. */
function toSessionId({ form, url }: Modes): string {
  return [randomUUID(), form && 'form', url && 'url'].filter(Boolean).join('.');
}

function modesIn(sessionId: string): Modes {
  const parts = sessionId.split('.');
  return { form: parts.includes('form'), url: parts.includes('url') };
}
