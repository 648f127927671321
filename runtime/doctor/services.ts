import { randomUUID } from 'node:crypto';
import { messageOf } from '../../domain/base/failure.ts';
import type { Log } from '../../services/log.ts';
import { type MailSettings, verifyMail } from '../../services/notifications/mail.ts';
import type { Environment } from '../config/environment.ts';
import type { HostSettings } from '../config/hosts.ts';
import type { Config } from '../config/schema.ts';
import type { McpServer, RemoteAgent } from '../config/tools.ts';
import { langfuseFrom } from '../config/tracing.ts';
import { openMeaning } from '../meaning/index.ts';
import { mcpConnection } from '../outside-tools.ts';
import { CARD_MS, openRemote } from '../remote-agents.ts';
import { failed, ok, type Verdict } from './finding.ts';

/** Lists the server's tools, and calls none. */
export async function checkMcp(
  name: string,
  settings: McpServer,
  host: { env: Environment; log: Log },
): Promise<Verdict> {
  const { listTools } = await import('../../services/tools/mcp.ts');
  const connection = await mcpConnection(settings, host);
  try {
    const names = (await listTools(connection)).map((tool) => tool.name);
    const missing = Object.keys(settings.tools).filter((tool) => !names.includes(tool));
    if (missing.length === 0) return ok(`It lists ${names.length} ${names.length === 1 ? 'tool' : 'tools'}.`);
    const detail = `It has no tool ${missing.join(', ')}, only: ${names.join(', ') || 'none'}.`;
    return { status: 'failed', detail, fix: `Correct the names under mcp.${name}.tools.` };
  } catch (error) {
    return failed(
      error,
      `Check the ${settings.url ? 'url and credentials' : 'command, args, cwd and env'} of mcp.${name}.`,
    );
  } finally {
    await connection.sessions.stop();
  }
}

/** Reads the card, and asks after a task that cannot exist, since a card is often public and so tests no credential. */
export async function checkRemote(name: string, settings: RemoteAgent, env: Environment): Promise<Verdict> {
  const { isJsonRpcError } = await import('@a2a-js/sdk/errors');
  const remote = await openRemote(name, settings, env);
  try {
    const { card, client, redact } = await remote.open(AbortSignal.timeout(CARD_MS));
    await client.getTask({ tenant: '', id: randomUUID() }).catch((error) => {
      if (!isJsonRpcError(error)) throw new Error(redact(messageOf(error)));
    });
    return ok(`${card.name} answers over A2A ${client.protocolVersion}.`);
  } catch (error) {
    return failed(error, `Check the url, card and credentials of a2a.${name}.`);
  }
}

/** Lists the host's agents and tools, and runs none. */
export async function checkHost(
  name: string,
  settings: HostSettings,
  parts: { env: Environment; log: Log },
): Promise<Verdict> {
  const host = (await import('../hosts.ts')).hostOf(name, settings, parts);
  try {
    const { agents, tools } = await host.connect();
    const listed = [...agents.map((agent) => `${agent.name}@${agent.version}`), ...tools.map((tool) => tool.name)];
    return ok(`It lists ${listed.join(', ') || 'nothing'}.`);
  } catch (error) {
    // Of a traceback, the last lines say the most.
    const [first, ...printed] = messageOf(error).split('\n');
    const detail = [first, ...printed.slice(-3)].join(' ');
    const fields = settings.url ? 'url and secret' : 'command, args, cwd and env';
    return failed(new Error(detail), `Check the ${fields} of hosts.${name}, and the host's code.`);
  } finally {
    await host.stop();
  }
}

const MAIL_FIXES: Record<string, string> = {
  EAUTH: 'Check mail.user and mail.password.',
  ETLS: 'It offers no working STARTTLS. Use smtps:// in mail.url, or change mail.starttls.',
};

/** Connects and logs in, and sends nothing. */
export function checkMail(settings: MailSettings): Promise<Verdict> {
  return verifyMail(settings).then(
    () => ok(settings.user ? `It accepts the login of ${settings.user}.` : 'It accepts a connection.'),
    (error) =>
      failed(error, MAIL_FIXES[error.code] ?? 'Check mail.url: port 465 takes smtps://, and 587 or 25 smtp://.'),
  );
}

export async function checkLangfuse(env: Environment): Promise<Verdict> {
  const settings = langfuseFrom(env);
  if (!settings) return { status: 'skipped', detail: 'It is not configured.' };
  const { findProject } = await import('../../services/telemetry/langfuse.ts');
  try {
    const { id, name } = await findProject(settings);
    const detail = `The keys belong to the project ${name} (${id}).`;
    if (!env.LANGFUSE_PROJECT_ID || env.LANGFUSE_PROJECT_ID === id) return ok(detail);
    return { status: 'failed', detail, fix: 'Links lead to another project. Unset LANGFUSE_PROJECT_ID.' };
  } catch (error) {
    const refused = [401, 403].includes(Number((error as { statusCode?: number }).statusCode));
    const keys = 'Check LANGFUSE_PUBLIC_KEY and LANGFUSE_SECRET_KEY, and that LANGFUSE_BASE_URL is their region.';
    return failed(error, refused ? keys : 'Check LANGFUSE_BASE_URL, which ends before /api.');
  }
}

/** Tries the configured models, and downloads none. */
export async function checkMeaning(settings: Config['documents']): Promise<Verdict> {
  if (!settings.embeddings && !settings.reranker)
    return {
      status: 'skipped',
      detail: 'None is configured. godwit dev has built-in ones; api and worker search by words.',
    };
  const { embedder, reranker, stop } = await openMeaning({}, settings, () => {});
  try {
    const [vector] = (await embedder?.embed(['annual leave'], 'query')) ?? [];
    await reranker?.('How much leave do I get?', ['Employees get 26 days.']);
    const embeds = vector && `${embedder?.name} gives vectors of ${vector.length} numbers.`;
    return ok([embeds, reranker && 'The reranker gives a score.'].filter(Boolean).join(' '));
  } catch (error) {
    return failed(error, 'Check documents.embeddings and documents.reranker.');
  } finally {
    await stop();
  }
}
