import { messageOf } from '../domain/base/failure.ts';
import { describeErrors, fieldErrors, Problem } from '../domain/base/problem.ts';
import { ToolSpec } from '../domain/tools/tool.ts';
import type { Log } from '../services/log.ts';
import { withoutUserInfo } from '../services/tools/credentials.ts';
import { requestTool } from '../services/tools/http.ts';
import { isAttachment } from '../services/tools/http-results.ts';
import { operationsIn, readDocument, serverOf } from '../services/tools/openapi/document.ts';
import { returnsFile, toOperation } from '../services/tools/openapi/operation.ts';
import { toRequest } from '../services/tools/openapi/request.ts';
import type { Environment } from './config/environment.ts';
import { BaseUrl, type OpenApi } from './config/tools.ts';
import { accessOf } from './tool-access.ts';
import { assertAmong, nameFor } from './tool-names.ts';
import type { BoundTool } from './toolbox.ts';

/** The tools of one entry under `openapi:`. */
export async function toolsOfApi(api: string, settings: OpenApi, env: Environment, log?: Log): Promise<BoundTool[]> {
  const { baseUrl, operations } = chosenOperations(api, settings, log);
  const { url, headers } = withoutUserInfo({ url: baseUrl, headers: settings.headers });
  const accessFor = await accessOf({ ...settings, url: baseUrl }, env);
  const receiver = { headers, accessFor, maxResponseBytes: settings.maxResponseBytes };
  return operations.map(({ spec, limit, operation, isFile }) => ({
    spec,
    limit,
    serverLimit: settings.limit,
    server: api,
    code: requestTool({ isFile, ...receiver }, (input) => toRequest(operation, url, settings.parameters, input)),
  }));
}

/** An operation that cannot be a tool is an error if `tools` names it, and is otherwise left out with a warning. */
export function chosenOperations(api: string, settings: OpenApi, log?: Log) {
  const refusal = (field: string, message: string) => Problem.invalid([{ field: `openapi.${api}.${field}`, message }]);
  const { document, described } = read(settings.spec, (why) =>
    refusal('spec', `${settings.spec} cannot be read: ${why}`),
  );
  const baseUrl = settings.baseUrl ?? BaseUrl.safeParse(serverOf(document)).data;
  if (!baseUrl) throw refusal('baseUrl', 'is required, since the file gives no whole address');

  const { tools } = settings;
  const ids = described.map(({ id }) => id);
  assertAmong(ids, Object.keys(tools ?? {}), `openapi.${api}.tools`, 'the file has no such operation');
  const fixed = {
    parameters: Object.keys(settings.parameters),
    headers: [...Object.keys(settings.headers), settings.signedToken?.header ?? ''],
    query: [...new URL(baseUrl).searchParams.keys()],
  };

  const words = ids.map(wordsOf);
  const chosen = described.filter(({ id }) => !tools || Object.hasOwn(tools, id));
  const operations = chosen.flatMap((each) => {
    const { name = nameFor(api, wordsOf(each.id), words), description, saveAsFile, ...rules } = tools?.[each.id] ?? {};
    try {
      const own = serverOf(each.operation);
      if (!settings.baseUrl && own && own !== baseUrl)
        throw new Error(`it is served at ${own}, so it needs an entry with that baseUrl`);
      const operation = toOperation(document, each, fixed);
      const written = { name, description: description ?? operation.description, input: operation.input };
      const { data: spec, error } = ToolSpec.safeParse({ ...settings, ...rules, ...written });
      if (error) throw new Error(describeErrors(fieldErrors(error)));
      const isFile = (headers: Headers) => saveAsFile ?? (isAttachment(headers) || returnsFile(operation, headers));
      return { spec, limit: rules.limit, operation, isFile };
    } catch (error) {
      if (tools) throw refusal(`tools.${each.id}`, messageOf(error));
      log?.warn({ api, operation: each.id, reason: messageOf(error) }, 'an OpenAPI operation is left out');
      return [];
    }
  });
  // A misspelt name would leave its parameter to the agent.
  const known = new Set(operations.flatMap(({ operation }) => operation.parameters.map(({ name }) => name)));
  assertAmong([...known], fixed.parameters, `openapi.${api}.parameters`, 'its operations have no such parameter');
  return { baseUrl, operations };
}

/** `GET /orders/{id}` gives `GET orders id`. */
function wordsOf(id: string): string {
  return id.replace(/[ /{}]*[/{}][ /{}]*/g, ' ').trim();
}

function read(file: string, refusal: (why: string) => Problem) {
  try {
    const document = readDocument(file);
    return { document, described: operationsIn(document) };
  } catch (error) {
    throw refusal(messageOf(error));
  }
}
