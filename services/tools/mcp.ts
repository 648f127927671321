import { type Client, ProtocolError, ProtocolErrorCode, SdkError, SdkErrorCode } from '@modelcontextprotocol/client';
import { z } from 'zod';
import { toCurrentDialect } from '../../domain/base/dialect.ts';
import { markedForWire } from '../../domain/base/digits.ts';
import { toMs } from '../../domain/base/duration.ts';
import { ToolError } from '../../domain/base/failure.ts';
import type { JsonSchema } from '../../domain/base/schema.ts';
import { showJson } from '../../domain/tools/binary.ts';
import type { ToolCode, ToolContext, ToolSpec } from '../../domain/tools/tool.ts';
import type { AccessFor } from './access.ts';
import { redactJson } from './credentials.ts';
import { redactError, unusable } from './exchange.ts';
import { encodeFiles, storeFiles } from './mcp-files.ts';
import { Reply, resultOf } from './mcp-results.ts';
import type { Sessions } from './mcp-sessions.ts';

/** A tool as its server describes it. The server's hints about effects are left out: configuration decides those. */
export interface ListedTool {
  name: string;
  description: string;
  input: JsonSchema;
  /** It can be called only as a task of revision 2025-11-25. */
  task?: true;
}

export interface McpConnection {
  sessions: Sessions;
  accessFor: AccessFor;
  maxResponseBytes: number;
}

/** For all pages of a listing together. */
const LIST_TIMEOUT_MS = 30_000;
const CANCEL_TIMEOUT_MS = 5000;

/** The SDK's own timer must never fire before the engine's. */
const CALL_TIMEOUT_MS = toMs('2d');

const HEADER_MISMATCH = -32020;

/** The server turned the request down before any tool ran. */
const REFUSALS = [
  ProtocolErrorCode.InvalidRequest,
  ProtocolErrorCode.MethodNotFound,
  ProtocolErrorCode.InvalidParams,
  ProtocolErrorCode.MissingRequiredClientCapability,
  ProtocolErrorCode.UrlElicitationRequired,
  HEADER_MISMATCH,
];

const TaskOrReply = Reply.extend({ task: z.looseObject({ taskId: z.string() }).optional() });

export async function listTools({ sessions, accessFor }: McpConnection): Promise<ListedTool[]> {
  const access = accessFor();
  try {
    const { tools } = await sessions.use(access, (client) =>
      client.listTools(undefined, { signal: AbortSignal.timeout(LIST_TIMEOUT_MS) }),
    );
    return tools.map(({ name, title, description, inputSchema, execution }) => ({
      name,
      description: access.redact(description ?? title ?? name),
      input: toCurrentDialect(redactJson(inputSchema, access.redact) as JsonSchema),
      ...(execution?.taskSupport === 'required' && { task: true as const }),
    }));
  } catch (error) {
    throw redactError(error, access.redact);
  }
}

/** `offered` is the tool as agents see it, whose input may take files where the server's takes base64. */
export function mcpTool(
  { sessions, accessFor, maxResponseBytes }: McpConnection,
  tool: ListedTool,
  offered: Pick<ToolSpec, 'input'> & { inline: boolean },
): ToolCode {
  return {
    async run(given: Record<string, unknown>, context) {
      const access = accessFor(context);
      try {
        const input = await encodeFiles(offered.input, given, context.files);
        const reply = await sessions.use(access, (client) => call(client, tool, input, context));
        if (Buffer.byteLength(JSON.stringify(reply)) > maxResponseBytes) {
          throw unusable(`is over ${maxResponseBytes} bytes`);
        }
        const stored = await storeFiles(resultOf(reply), context.files, access.redact, offered.inline);
        return redactJson(stored, access.redact);
      } catch (error) {
        throw redactError(classified(error), access.redact);
      }
    },
  };
}

async function call(client: Client, tool: ListedTool, input: Record<string, unknown>, context: ToolContext) {
  const { name } = tool;
  const params = { name, arguments: markedForWire(tool.input, input), _meta: metaOf(context) };
  const options = { signal: context.signal, timeout: CALL_TIMEOUT_MS };
  context.signal.throwIfAborted();
  if (client.getProtocolEra() === 'modern') {
    // The SDK copies arguments into headers as the definition asks. Given an output schema, it would throw after a
    // call that worked, if the result strays from it.
    const toolDefinition = { name, inputSchema: tool.input as { type: 'object' } };
    return client.callTool(params, { toolDefinition, ...options });
  }

  const request = { method: 'tools/call', params: tool.task ? { ...params, task: {} } : params };
  const reply = await client.request(request, TaskOrReply, options);
  if (!tool.task || !reply.task) return reply;
  const task = { taskId: reply.task.taskId };
  try {
    // The server holds this request until the task has ended.
    return await client.request({ method: 'tasks/result', params: task }, Reply, options);
  } catch (error) {
    await client
      .request({ method: 'tasks/cancel', params: task }, Reply, { timeout: CANCEL_TIMEOUT_MS })
      .catch(() => {});
    // The task had begun, so no error from here on shows that nothing was done.
    throw new Error('The task gave no result.', { cause: error });
  }
}

function metaOf({ idempotencyKey, missionId, requester, traceparent }: ToolContext) {
  return {
    'godwit/idempotencyKey': idempotencyKey,
    'godwit/missionId': missionId,
    'godwit/requester': { tenant: requester.tenant, subject: requester.subject, roles: requester.roles },
    traceparent,
  };
}

function classified(error: unknown): unknown {
  if (error instanceof ProtocolError) {
    const message = error.data === undefined ? error.message : `${error.message} ${showJson(error.data)}`;
    return REFUSALS.includes(error.code) ? new ToolError(message) : new Error(message);
  }
  if (error instanceof SdkError && error.code === SdkErrorCode.InvalidResult) {
    return unusable(`is not valid MCP: ${error.message}`);
  }
  if (error instanceof SdkError && error.code === SdkErrorCode.CapabilityNotSupported) {
    return new ToolError('The tool stopped to ask for more input, which cannot be given in the middle of a call.');
  }
  return error;
}
