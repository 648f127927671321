import type { FastifyReply, FastifyRequest } from 'fastify';
import { z } from 'zod';
import { Problem } from '../../domain/base/problem.ts';
import { Name, Slug } from '../../domain/base/text.ts';
import { sample } from '../../domain/telemetry/metric.ts';
import { Counters } from '../../services/telemetry/counters.ts';
import { authenticate } from '../auth/auth.ts';
import { baseUrl } from '../auth/cookies.ts';
import { holdOpen } from '../http/long-requests.ts';
import { assertOrigin } from '../http/origins.ts';
import { IdempotencyHeaders as headers } from '../idempotency.ts';
import { operationsUnder } from '../openapi.ts';
import { MissionViews } from '../routes/mission-views.ts';
import type { Services } from '../services.ts';
import type { Api } from '../types.ts';
import type { Exchange } from './exchange.ts';
import { ChatRequest, RunAgentInput } from './requests.ts';

const operation = operationsUnder('Protocols');
const params = z.object({ agent: Slug });
const JsonRpc = z.unknown().describe('A JSON-RPC message.');
const METADATA_PATH = '/.well-known/oauth-protected-resource';

/** The routes of the open protocols. Each one's code, with its SDK, is loaded by its first request. */
export function protocolRoutes(app: Api, services: Services): void {
  const { db, log, limiter, auth, protocols } = services;
  const views = new MissionViews(services);
  const counters = new Counters(db, log);
  app.addHook('onClose', () => counters.stop());

  async function admit(request: FastifyRequest): Promise<void> {
    assertOrigin(services, request);
    request.caller = await authenticate(services, request);
    limiter.countRequest(request, request.caller);
  }
  const speaking = (protocol: string) => ({
    onRequest: admit,
    config: { isAudience: protocol === 'mcp' },
    async onSend(_request: FastifyRequest, reply: FastifyReply) {
      counters.add([sample('godwit_protocol_requests_total', { protocol, status: String(reply.statusCode) }, 1)]);
      if (protocol !== 'mcp' || reply.statusCode !== 401 || !auth.oidc?.audience) return;
      reply.header('www-authenticate', `Bearer resource_metadata="${services.publicUrl()}${METADATA_PATH}/mcp"`);
    },
  });
  // The slot is taken before anything is committed, so a 429 has done nothing.
  function exchangeOf(reply: FastifyReply): Exchange {
    return { services, views, request: reply.request, reply, hungUp: holdOpen(services, reply) };
  }

  app.post(
    '/v1/chat/:agent',
    {
      ...speaking('ai-sdk'),
      ...operation('chat', "Chat through the AI SDK's `useChat`", { params, headers, body: ChatRequest }),
    },
    async ({ params, body }, reply) => (await import('./use-chat.ts')).chat(exchangeOf(reply), params.agent, body),
  );
  app.get(
    '/v1/chat/:agent/:id/stream',
    {
      ...speaking('ai-sdk'),
      ...operation('resumeChat', "Pick up a chat's unfinished reply", { params: params.extend({ id: Name }) }),
      // A HEAD would read the reply to its end, which then counts as delivered.
      exposeHeadRoute: false,
    },
    async ({ params }, reply) => (await import('./use-chat.ts')).resume(exchangeOf(reply), params.id),
  );
  app.post(
    '/v1/ag-ui/:agent',
    {
      ...speaking('ag-ui'),
      ...operation('runAgUi', 'Run an agent over AG-UI', { params, headers, body: RunAgentInput }),
    },
    async ({ params, body }, reply) => (await import('./ag-ui.ts')).run(exchangeOf(reply), params.agent, body),
  );

  app.post(
    '/a2a/:agent',
    { ...speaking('a2a'), ...operation('callA2a', 'Call an agent over A2A', { params, headers, body: JsonRpc }) },
    async ({ params, body }, reply) => (await import('./a2a/serve.ts')).serve(exchangeOf(reply), params.agent, body),
  );
  app.get(
    '/a2a/:agent/.well-known/agent-card.json',
    operation('getAgentCard', "An agent's A2A card. With a key it also describes the agent", { security: [], params }),
    async (request) => {
      const isSignedIn = request.headers.authorization !== undefined;
      if (isSignedIn) await admit(request);
      else limiter.countRequest(request);
      const { readCard } = await import('./a2a/card.ts');
      return readCard(services, baseUrl(services, request), request.params.agent, request.caller);
    },
  );

  app.post(
    '/mcp',
    { ...speaking('mcp'), ...operation('callMcp', 'Call the MCP server', { headers, body: JsonRpc }) },
    async ({ body }, reply) => (await import('./mcp/serve.ts')).serve(exchangeOf(reply), body),
  );
  // The server keeps no session to end, and sends nothing outside a call. The protocol says so with 405.
  app.route({
    method: ['GET', 'DELETE'],
    url: '/mcp',
    ...speaking('mcp'),
    schema: { hide: true },
    handler: (_request, reply) => reply.code(405).header('allow', 'POST').send(),
  });

  async function resourceMetadata() {
    const { oidc } = auth;
    if (!oidc?.audience) throw new Problem('not_found', 'Tokens are not accepted: auth.oidc.audience is not set.');
    return {
      resource: `${services.publicUrl()}/mcp`,
      resource_name: 'Godwit',
      authorization_servers: [oidc.issuer],
      scopes_supported: protocols.mcp.scopes ?? oidc.scopes,
      bearer_methods_supported: ['header'],
    };
  }
  const described = operation('getResourceMetadata', 'Where an MCP client gets its token', { security: [] });
  app.get(`${METADATA_PATH}/mcp`, described, resourceMetadata);
  app.get(METADATA_PATH, { schema: { hide: true } }, resourceMetadata);
}
