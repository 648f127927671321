import { dirname, resolve } from 'node:path';
import { messageOf } from '../domain/base/failure.ts';
import { describeErrors, fieldErrors, Problem } from '../domain/base/problem.ts';
import { JsonSchema } from '../domain/base/schema.ts';
import { remoteSpec } from '../domain/tools/remote-task.ts';
import { ToolSpec } from '../domain/tools/tool.ts';
import type { Log } from '../services/log.ts';
import type { Database } from '../services/store/db/database.ts';
import { httpTool } from '../services/tools/http.ts';
import { lastListing, saveListing } from '../services/tools/listings.ts';
import type { ListedTool, McpConnection } from '../services/tools/mcp.ts';
import { inputWithFiles } from '../services/tools/mcp-files.ts';
import type { Environment } from './config/environment.ts';
import type { Config } from './config/schema.ts';
import type { McpServer, RemoteAgent } from './config/tools.ts';
import { toolsOfApi } from './openapi-tools.ts';
import { CARD_MS, openRemote } from './remote-agents.ts';
import type { Teardown } from './teardown.ts';
import { accessOf } from './tool-access.ts';
import { assertAmong, nameFor } from './tool-names.ts';
import { assertUnique, type BoundTool } from './toolbox.ts';

/** What the tools need of the worker that serves them. */
interface Host {
  env: Environment;
  db: Database;
  log: Log;
  /** Stops the MCP servers that get started. */
  teardown: Teardown;
  /** Do not save the servers' tool listings. */
  readOnly?: boolean;
}

/** The tools under `tools:`, `openapi:`, `mcp:` and `a2a:` in the configuration. */
export async function outsideTools({ tools, openapi, mcp, a2a }: Config, host: Host): Promise<BoundTool[]> {
  const { env, log } = host;
  // An agent that named one would get the tools of both.
  assertUnique([...Object.keys(openapi), ...Object.keys(mcp)].map((name) => `${name}, under mcp and openapi`));
  const bound: BoundTool[] = [];
  for (const [name, { http, ...tool }] of Object.entries(tools)) {
    const spec = ToolSpec.parse({ ...tool, name, timeout: http.timeout ?? tool.timeout });
    bound.push({
      spec,
      limit: tool.limit,
      code: httpTool({ ...http, accessFor: await accessOf(http, env) }, tool.input),
    });
  }
  for (const [name, api] of Object.entries(openapi)) bound.push(...(await toolsOfApi(name, api, env, log)));
  const overMcp = await Promise.all(Object.entries(mcp).map(([name, server]) => toolsOfServer(name, server, host)));
  const overA2a = await Promise.all(Object.entries(a2a).map(([name, agent]) => toolOfAgent(name, agent, host)));
  return [...bound, ...overMcp.flat(), ...overA2a];
}

/** The card is read only for a description, so with one configured the agent need not be up when the worker starts. */
async function toolOfAgent(name: string, settings: RemoteAgent, host: Host): Promise<BoundTool> {
  const { describeCard } = await import('../services/tools/a2a/connection.ts');
  const { remoteTool } = await import('../services/tools/a2a/tool.ts');
  const remote = await openRemote(name, settings, host.env);
  async function list(): Promise<ListedTool[]> {
    const { card, redact } = await remote.open(AbortSignal.timeout(CARD_MS));
    return [{ name, description: redact(describeCard(card)), input: {} }];
  }
  const subject = { key: `a2a ${name}`, needs: `The remote agent ${name} must serve its card once` };
  const description = settings.description ?? (await listingOf(subject, list, host))[0]?.description ?? name;
  return { spec: remoteSpec(name, description, settings), limit: settings.limit, code: remoteTool(remote, host.db) };
}

async function toolsOfServer(server: string, settings: McpServer, host: Host): Promise<BoundTool[]> {
  // Loaded only where a server is configured, to keep a worker's start short.
  const { listTools, mcpTool } = await import('../services/tools/mcp.ts');
  const log = host.log.child({ server });
  const connection = await mcpConnection(settings, { ...host, log });
  host.teardown.add(connection.sessions);
  const subject = { key: server, needs: `The MCP server ${server} must list its tools once` };
  const listing = await listingOf(subject, () => listTools(connection), { ...host, log });
  const overrides = new Map(Object.entries(settings.tools));

  const names = listing.map(({ name }) => name);
  assertAmong(names, [...overrides.keys()], `mcp.${server}.tools`, 'the server has no such tool');

  return listing.flatMap((tool) => {
    const { error } = JsonSchema.safeParse(tool.input);
    if (error) {
      log.warn({ tool: tool.name, reason: describeErrors(fieldErrors(error, 'input')) }, 'an MCP tool is left out');
      return [];
    }
    const {
      name = nameFor(server, tool.name, names),
      description,
      fileArguments = [],
      ...rules
    } = overrides.get(tool.name) ?? {};
    const fields = Object.keys(Object(tool.input.properties));
    assertAmong(
      fields,
      fileArguments,
      `mcp.${server}.tools.${tool.name}.fileArguments`,
      'the tool has no such argument',
    );
    const input = inputWithFiles(tool.input, fileArguments);
    const spec = ToolSpec.parse({
      ...settings,
      ...rules,
      ...tool,
      name,
      input,
      description: description ?? tool.description,
    });
    const code = mcpTool(connection, tool, { input, inline: false });
    const inlineCode = settings.inlineFiles ? mcpTool(connection, tool, { input, inline: true }) : undefined;
    return { spec, server, limit: rules.limit, serverLimit: settings.limit, code, inlineCode };
  });
}

/** Nothing is started until it is used. The caller stops its `sessions`. */
export async function mcpConnection(
  settings: McpServer,
  { env, log }: Pick<Host, 'env' | 'log'>,
): Promise<McpConnection> {
  const { url, headers = {}, command = '', cwd = '.', maxResponseBytes } = settings;
  const accessFor = await accessOf(settings, env);
  const program = { ...settings, command, cwd: resolve(dirname(env.GODWIT_CONFIG || '.'), cwd) };
  const sessions = url
    ? (await import('../services/tools/mcp-http.ts')).httpSessions({ url, headers }, maxResponseBytes)
    : (await import('../services/tools/mcp-stdio.ts')).stdioSessions(program, accessFor().redact, log);
  return { sessions, accessFor, maxResponseBytes };
}

/** Falls back to the last saved listing, so that one server's outage cannot keep a worker from starting. */
async function listingOf(
  { key, needs }: { key: string; needs: string },
  list: () => Promise<ListedTool[]>,
  { db, log, readOnly }: Host,
): Promise<ListedTool[]> {
  const listed = await list().catch(messageOf);
  if (typeof listed !== 'string') {
    if (!readOnly) await saveListing(db, key, listed);
    return listed;
  }
  const last = await lastListing<ListedTool[]>(db, key);
  if (!last) throw new Problem('unavailable', `${needs}, and did not. ${listed}`);
  log.warn({ server: key, reason: listed }, 'a server is down, so its last listing is used');
  return last;
}
