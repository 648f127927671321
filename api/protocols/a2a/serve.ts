import {
  A2AError,
  RequestMalformedError,
  TaskNotCancelableError,
  TaskNotFoundError,
  toJsonRpcError,
  UnsupportedOperationError,
  VersionNotSupportedError,
} from '@a2a-js/sdk/errors';
import { type A2ARequestHandler, JsonRpcTransportHandler, ServerCallContext } from '@a2a-js/sdk/server';
import { z } from 'zod';
import { isRecord } from '../../../domain/base/json.ts';
import { PROBLEM_STATUS, type Problem } from '../../../domain/base/problem.ts';
import { MAX_MEMBERS } from '../../../domain/base/size.ts';
import { isBase64 } from '../../../domain/tools/binary.ts';
import { sendEvents } from '../../http/event-stream.ts';
import { explain } from '../../http/problems.ts';
import type { Exchange } from '../exchange.ts';
import { parsed } from '../requests.ts';
import { handlerFor } from './handler.ts';

const Text = z.string().nullish();
const Raw = z.string().refine(isBase64, 'must be base64');
/** The SDK makes text of any value, and skips what is not base64. */
const Sent = z.object({
  message: z
    .object({ parts: z.array(z.object({ text: Text, url: Text, raw: Raw.nullish() })).max(MAX_MEMBERS) })
    .optional(),
});

/** A2A over JSON-RPC. What A2A has an error for goes in its envelope. A 403, a 503 and the like stay HTTP's. */
export async function serve(exchange: Exchange, agent: string, body: unknown) {
  const { services, request, reply } = exchange;
  const { id = null, method } = isRecord(body) ? body : {};
  const failure = (error: unknown) => ({ jsonrpc: '2.0', id, error: toJsonRpcError(error) });
  const version = request.headers['a2a-version'];
  // Without the header the protocol means 0.3, whose methods are told by their slash.
  if (version ? !/^1\.0(\.\d+)?$/.test(String(version)) : String(method).includes('/'))
    return failure(new VersionNotSupportedError('This agent speaks A2A 1.0. Send A2A-Version: 1.0.'));

  function refuse(error: unknown) {
    const refusal = error instanceof A2AError ? error : translate(explain(error, request), method);
    if (refusal instanceof A2AError) return failure(refusal);
    throw refusal;
  }

  try {
    parsed(Sent, Object(body).params ?? {}, 'params');
  } catch (error) {
    return refuse(error);
  }

  // The SDK would send the message of any error to the caller, so what the handler throws is kept from it.
  const thrown: unknown[] = [];
  const transport = new JsonRpcTransportHandler(watched(handlerFor(exchange, agent), thrown));
  const answer = await transport.handle(isRecord(body) ? body : {}, new ServerCallContext({ requestedVersion: '1.0' }));
  if (!(Symbol.asyncIterator in answer)) return thrown.length > 0 ? refuse(thrown[0]) : answer;

  // The first event is awaited here, so that a refusal needs no stream.
  const events = answer;
  let first: IteratorResult<unknown>;
  try {
    first = await events.next();
  } catch (error) {
    return refuse(error);
  }
  async function* all() {
    try {
      yield first.value;
      yield* events;
    } catch (error) {
      yield failure(translate(explain(error, request), method));
    }
  }
  return sendEvents(services, reply, all());
}

function watched(handler: A2ARequestHandler, thrown: unknown[]): A2ARequestHandler {
  const members = Object.entries(handler).map(([name, operation]) => [
    name,
    (...args: unknown[]) => {
      const result = operation(...args);
      if (result instanceof Promise) result.catch((error) => thrown.push(error));
      return result;
    },
  ]);
  return Object.fromEntries(members);
}

function translate(problem: Problem, method: unknown): Error {
  const { code, message } = problem;
  if (code === 'not_found' && /^There is no mission|has been erased/.test(message))
    return new TaskNotFoundError(message);
  if (code === 'mission_ended' && method === 'CancelTask') return new TaskNotCancelableError(message);
  if (PROBLEM_STATUS[code] === 409) return new UnsupportedOperationError(message);
  return [404, 413, 422].includes(PROBLEM_STATUS[code]) ? new RequestMalformedError(message) : problem;
}
