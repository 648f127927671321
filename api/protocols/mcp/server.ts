import { McpServer, ProtocolError, ResourceNotFoundError } from '@modelcontextprotocol/server';
import { TasksExtension } from '@modelcontextprotocol/server/ext/tasks';
import { Problem } from '../../../domain/base/problem.ts';
import { clip } from '../../../domain/base/text.ts';
import { PACKAGE } from '../../../services/package.ts';
import { getFile } from '../../../services/store/attachments/access.ts';
import { unless } from '../../auth/auth.ts';
import { explain } from '../../http/problems.ts';
import type { Exchange } from '../exchange.ts';
import { type Client, callTool } from './call.ts';
import type { Modes } from './elicitation.ts';
import { contentsOf } from './results.ts';
import { taskStore, toProtocolError } from './tasks.ts';
import { listTools } from './tools.ts';

const INSTRUCTIONS =
  'Each tool but the mission_ ones starts a mission of an agent. A mission may take days, and goes on after its call has ' +
  'returned. Never call an agent again to learn how it went: use mission_status. Only a person can approve, in the portal.';

/** A resource is sent in one message, so all of it is in memory. */
const MAX_RESOURCE_BYTES = 4 * 2 ** 20;

/** The server for one request. It holds nothing that another API process would need. */
export function serverFor(exchange: Exchange, modes: Modes, era: 'legacy' | 'modern'): McpServer {
  const { services, request } = exchange;
  const { db } = services;
  const extensions = [new TasksExtension(taskStore(exchange, modes))];
  const mcp = new McpServer({ name: 'godwit', version: PACKAGE.version }, { instructions: INSTRUCTIONS, extensions });
  const { server } = mcp;
  server.registerCapabilities({ tools: {}, resources: {} });
  const refuse = (error: unknown) => Promise.reject(toProtocolError(exchange, error));

  // The request's id names the wait, so whichever process gets the response can record it.
  const elicit: Client['elicit'] = async (id, { method, params }, { mcpReq }) => {
    const named = params.mode === 'url' ? { ...params, elicitationId: id } : params;
    await server.transport?.send({ jsonrpc: '2.0', id, method, params: named }, { relatedRequestId: mcpReq.id });
  };
  const client = era === 'legacy' ? { modes, elicit } : { modes };

  server.setRequestHandler('tools/list', () => listTools(db, request.caller).then((tools) => ({ tools }), refuse));
  server.setRequestHandler('tools/call', ({ params }, context) =>
    callTool(exchange, client, params, context).catch((error) => {
      if (error instanceof ProtocolError) throw error;
      return { content: [{ type: 'text', text: explain(error, request).message }], isError: true };
    }),
  );

  const files = `${services.publicUrl()}/v1/files/`;
  async function readFile(uri: string) {
    const id = uri.startsWith(files) ? uri.slice(files.length) : '';
    const file = await getFile(db, request.caller, id).catch(unless('not_found'));
    if (!file) throw new ResourceNotFoundError(clip(uri, 2000));
    if (file.size > MAX_RESOURCE_BYTES)
      throw new Problem(
        'too_large',
        `A resource holds at most ${MAX_RESOURCE_BYTES} bytes. Download it from its address.`,
      );
    return { contents: [await contentsOf(exchange, file)] };
  }
  const template = { name: 'file', uriTemplate: `${files}{id}`, description: 'A file of a mission.' };
  server.setRequestHandler('resources/list', () => ({ resources: [] }));
  server.setRequestHandler('resources/templates/list', () => ({ resourceTemplates: [template] }));
  server.setRequestHandler('resources/read', ({ params }) => readFile(params.uri).catch(refuse));
  return mcp;
}
