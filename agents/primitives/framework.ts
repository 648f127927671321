import { holdsAny, mayBeRounded } from '../../domain/base/digits.ts';
import type { StepError } from '../../domain/base/failure.ts';
import { fingerprint, isRecord, parseJson, throughJson } from '../../domain/base/json.ts';
import type { JsonSchema } from '../../domain/base/schema.ts';
import type { Manifest } from '../../domain/mission/manifest.ts';
import {
  CONFIGURED,
  type FetchInput,
  type FetchResult,
  type HttpRequest,
  isCredential,
} from '../../domain/models/fetch.ts';
import type { Context, Handle } from '../context.ts';
import type { Primitives } from '../runner/primitives.ts';

/** One of the agent's tools, in the shape that frameworks wrap. Its policy and approval gate still apply. */
export interface PortableTool {
  name: string;
  description: string;
  schema: JsonSchema;
  call(input: unknown): Handle<unknown>;
}

const NO_BODY = [204, 205, 304];

/** A framework's call order can differ on replay, so these steps are identified by content, not by order. */
export function frameworkKit({ tools }: Manifest, { ask }: Primitives): Pick<Context, 'fetch' | 'tools'> {
  const portable = tools.map(({ name, description, input: schema }): [string, PortableTool] => [
    name,
    {
      name,
      description,
      get schema() {
        return throughJson(schema);
      },
      call(given) {
        const input = throughJson(given ?? {});
        return ask(name, { kind: 'tool', input, rounded: holdsAny(input, mayBeRounded) }, { byContent: true });
      },
    },
  ]);

  async function fetch(target: string | URL | Request, init?: RequestInit): Promise<Response> {
    const http = await toHttp(target, init);
    const asked = ask<FetchResult>('fetch', { kind: 'fetch', input: describe(http), http }, { byContent: true });
    return asked.then(toResponse, toRefusal);
  }

  return { fetch, tools: Object.fromEntries(portable) };
}

/** Drops the SDK's abort signal: a timeout that fires live but not on replay would cause a divergence. */
async function toHttp(target: string | URL | Request, init: RequestInit = {}): Promise<HttpRequest> {
  if (init.body && typeof init.body !== 'string') {
    throw new TypeError('ctx.fetch is for model calls, whose bodies are text. Send files from a tool.');
  }
  // Check this first, because the error from `new Request` would quote the URL with its password.
  const { username, password } = new URL(target instanceof Request ? target.url : target);
  if (username || password) throw new TypeError('ctx.fetch: put credentials in a header, not before the host.');
  const request = new Request(target, { ...init, signal: null });
  const body = init.body || (request.body ? await request.text() : undefined);
  return { method: request.method, url: request.url, headers: [...request.headers], body };
}

function toResponse({ status, contentType, body }: FetchResult): Response {
  const headers = contentType ? { 'content-type': contentType } : undefined;
  return new Response(NO_BODY.includes(status) ? null : body, { status, headers });
}

/** Returns a failed step as HTTP 400, which an SDK reports. It would retry a rejection as a network fault. */
function toRefusal({ code, message }: StepError): Response {
  return Response.json({ type: 'error', error: { type: 'invalid_request_error', code, message } }, { status: 400 });
}

/** The step's recorded input. It omits credentials, host and headers, so changing those does not break replay. */
function describe({ method, url, body = '' }: HttpRequest): FetchInput {
  const { protocol, host, pathname, searchParams } = new URL(url);
  const query = [...searchParams].filter(([name]) => !isCredential(name));
  const json = parseJson(body) ?? body;
  const { model, messages, input } = isRecord(json) ? json : {};
  const conversation = [messages ?? input ?? []].flat();
  const latest = conversation.slice(conversation.findLastIndex(isFromModel) + 1);
  if (protocol === CONFIGURED) {
    const fields = Object.entries(isRecord(json) ? json : { body }).filter(([name]) => name !== 'model');
    const hashes = Object.fromEntries(fields.map(([name, value]) => [name, fingerprint(value)]));
    const hashOf = Object.fromEntries(Object.entries(hashes).map(([name, hash]) => [name, hash.slice(0, 8)]));
    return { method, path: pathname, configured: host, latest, hashOf, digest: fingerprint([query, hashes]) };
  }
  return throughJson({
    method,
    path: pathname,
    model: typeof model === 'string' ? model : undefined,
    latest,
    digest: fingerprint([query, json]),
  });
}

/** In OpenAI's Responses API a call is an item of its own, with no role, or a reference to one. */
function isFromModel(message: unknown): boolean {
  return isRecord(message) && (message.role === 'assistant' || /_call$|^item_reference$/.test(String(message.type)));
}
