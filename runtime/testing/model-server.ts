import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse, STATUS_CODES } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text as readText } from 'node:stream/consumers';
import { z } from 'zod';
import { messageOf } from '../../domain/base/failure.ts';
import { describeErrors, fieldErrors } from '../../domain/base/problem.ts';
import type { ModelApi } from '../../domain/models/model.ts';
import { promptTokens, sendAnswer } from './answering.ts';
import { anthropicFormat } from './anthropic-format.ts';
import type { Format } from './format.ts';
import { likeLlamaCpp } from './llama-cpp.ts';
import { FileChecker } from './model-files.ts';
import { openAiFormat } from './openai-format.ts';
import { responsesFormat } from './responses-format.ts';
import { checkConversation, parseBody } from './rules.ts';
import type { ReceivedRequest, Script, ScriptedError, ScriptedReply } from './script.ts';

export interface ModelServerOptions {
  /** A prompt of more tokens than this gets the provider's overflow error. No limit by default. */
  contextWindow?: number;
  /** Departs from the providers' formats where this server does. */
  like?: 'llama.cpp';
  /** Lets the process end while the server is open. */
  unref?: boolean;
}

export interface ModelServer {
  /** Such as `http://127.0.0.1:40123`. OpenAI's clients want `/v1` after it. */
  url: string;
  /** An entry for `models:` that calls this server. */
  settings(api?: ModelApi): { api: ModelApi; model: string; baseUrl: string };
  /** The requests that reached the script, in order. */
  requests: ReceivedRequest[];
  /** Why each other request was refused: it was malformed or too long. These use up no reply. */
  refusals: string[];
  /** What a provider would bill: cut and abandoned replies count, errors do not. */
  tally: { calls: number; inputTokens: number; outputTokens: number };
  /** Stops listening and drops every connection. */
  close(): Promise<void>;
}

const ROUTES: Record<string, ModelApi> = {
  'POST /v1/chat/completions': 'openai',
  'POST /v1/responses': 'openai-responses',
  'POST /v1/messages': 'anthropic',
};

/**
 * Starts a model server on loopback that answers from a script. It speaks Chat Completions, Responses and Anthropic's
 * Messages, streamed or not, and like the providers answers 400 to a malformed conversation.
 *
 * @example
 * const model = await startModelServer([{ calls: [{ name: 'refund', input: { order: 'A1' } }] }, 'Refunded.']);
 * const config = { models: { default: model.settings() } };
 */
export async function startModelServer(script: Script, options: ModelServerOptions = {}): Promise<ModelServer> {
  const formats = { openai: openAiFormat(), 'openai-responses': responsesFormat(), anthropic: anthropicFormat() };
  const files = new FileChecker();
  const requests: ReceivedRequest[] = [];
  const refusals: string[] = [];
  const tally = { calls: 0, inputTokens: 0, outputTokens: 0 };

  async function serve(incoming: IncomingMessage, response: ServerResponse) {
    const closed = new Promise<void>((resolve) => response.once('close', resolve));
    const route = `${incoming.method} ${incoming.url?.split('?')[0]}`;
    const api = ROUTES[route];
    const usual = formats[api ?? 'openai'];
    const format = options.like ? likeLlamaCpp(usual) : usual;
    const refuse = (error: ScriptedError) => {
      refusals.push(String(error.message));
      sendError(response, format, error);
    };
    if (!api) return refuse({ status: 404, message: `${route} is not one of ${Object.keys(ROUTES).join(', ')}.` });

    const text = await readText(incoming);
    let request: ReceivedRequest;
    try {
      const body = parseBody(text);
      request = { ...format.read(body), api, headers: incoming.headers, body, index: requests.length, closed };
      checkConversation(request);
      await files.check(request);
    } catch (error) {
      const message = error instanceof z.ZodError ? describeErrors(fieldErrors(error)) : messageOf(error);
      return refuse({ status: 400, message });
    }
    const { contextWindow = Infinity } = options;
    const tokens = promptTokens(request);
    if (tokens > contextWindow) return refuse(format.overflow(tokens, contextWindow));

    // Other requests may have come while this one's files were read.
    request.index = requests.push(request) - 1;
    const charge = openAccount(tally);
    // Charge for the input now: the client may disconnect while the script is still running.
    charge({ input: tokens, output: 0 });
    const reply = await nextReply(script, request);
    if (typeof reply === 'object' && 'status' in reply) {
      charge(undefined);
      return sendError(response, format, reply);
    }
    const to = { request, response, writer: format.writer(request) };
    await sendAnswer(typeof reply === 'string' ? { text: reply } : reply, to, charge);
  }

  const server = createServer((incoming, response) => serve(incoming, response).catch(() => response.destroy()));
  // Closing an idle connection can race with its reuse, and fail a call that the script meant to succeed.
  server.keepAliveTimeout = 0;
  if (options.unref) server.unref().on('connection', (socket) => socket.unref());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  return {
    url,
    settings: (api = 'openai') => ({ api, model: 'scripted', baseUrl: api === 'anthropic' ? url : `${url}/v1` }),
    requests,
    refusals,
    tally,
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
        files.stop();
      }),
  };
}

/** A script that throws or runs out gives a 400, which clients do not retry, so the test fails at once. */
async function nextReply(script: Script, request: ReceivedRequest): Promise<ScriptedReply> {
  try {
    const reply = typeof script === 'function' ? await script(request) : script[request.index];
    return reply ?? { status: 400, message: `The script has no reply for request ${request.index + 1}.` };
  } catch (error) {
    return { status: 400, message: `The script threw: ${messageOf(error)}` };
  }
}

/** One request's share of the tally. Each charge replaces the one before, and undefined withdraws it. */
function openAccount(tally: ModelServer['tally']) {
  let charged: { input: number; output: number } | undefined;
  return (usage: typeof charged) => {
    tally.calls += (usage ? 1 : 0) - (charged ? 1 : 0);
    tally.inputTokens += (usage?.input ?? 0) - (charged?.input ?? 0);
    tally.outputTokens += (usage?.output ?? 0) - (charged?.output ?? 0);
    charged = usage;
  };
}

function sendError(response: ServerResponse, format: Format, error: ScriptedError) {
  const message = error.message ?? STATUS_CODES[error.status] ?? 'Overloaded';
  response.writeHead(error.status, { 'content-type': 'application/json', ...error.headers });
  response.end(JSON.stringify(format.errorBody({ ...error, message })));
}
