import { STATUS_CODES } from 'node:http';
import type { Socket } from 'node:net';
import type { ConnectionError, FastifyError, FastifyReply, FastifyRequest } from 'fastify';
import { PROBLEM_STATUS, Problem, type ProblemDocument } from '../../domain/base/problem.ts';
import { clip } from '../../domain/base/text.ts';
import type { Limits } from '../../domain/identity/api-limits.ts';
import { isOutage } from '../../services/store/db/errors.ts';
import { TooMany } from '../auth/limiter.ts';

/** How long a client that is still sending has to read its refusal. */
const LINGER_MS = 1000;
/** A message may quote what the caller sent. */
const MAX_DETAIL = 30_000;

export function sendProblem(error: FastifyError | Problem, request: FastifyRequest, reply: FastifyReply): FastifyReply {
  const document = toDocument(toProblem(error, request));
  const { status } = document;
  if (status === 500) request.log.error({ err: error }, 'a request failed');
  if (status === 401) reply.header('www-authenticate', 'Bearer');
  if (status === 503) reply.header('retry-after', 1);
  if (error instanceof TooMany) reply.header('retry-after', error.retryAfterSeconds);
  return reply.code(status).type('application/problem+json').send(JSON.stringify(document));
}

/** Answers a connection error that Node raises before a request object exists. */
export function refuseConnection({ code }: ConnectionError, socket: Socket, { headerBytes }: Limits): void {
  if (socket.writableEnded) return;
  if (!socket.writable || code === 'ECONNRESET') return void socket.destroy();
  const problems: Record<string, Problem> = {
    HPE_HEADER_OVERFLOW: new Problem('headers_too_large', `The address and headers are over ${headerBytes} bytes.`),
    ERR_HTTP_REQUEST_TIMEOUT: new Problem('request_timeout', 'The request took too long to arrive.'),
  };
  const document = toDocument(problems[code] ?? new Problem('bad_request', 'The request is not valid HTTP.'));
  const body = JSON.stringify(document);
  const head = [
    `HTTP/1.1 ${document.status} ${document.title}`,
    'content-type: application/problem+json',
    `content-length: ${Buffer.byteLength(body)}`,
    'connection: close',
  ];
  socket.end(`${head.join('\r\n')}\r\n\r\n${body}`);
  setTimeout(() => socket.destroy(), LINGER_MS).unref();
}

function toDocument({ code, message, errors }: Problem): ProblemDocument {
  const status = PROBLEM_STATUS[code];
  return {
    type: 'about:blank',
    title: STATUS_CODES[status] ?? '',
    status,
    code,
    detail: clip(message, MAX_DETAIL),
    errors,
  };
}

/** What a caller is told of an error that comes after the reply has begun, or inside a protocol's own envelope. */
export function explain(error: unknown, request: FastifyRequest): Problem {
  const problem = toProblem(error as FastifyError, request);
  if (problem.code === 'internal') request.log.error({ err: error }, 'a request failed');
  return new Problem(problem.code, clip(problem.message, MAX_DETAIL), problem.errors);
}

function toProblem(error: FastifyError | Problem, request: FastifyRequest): Problem {
  if (error instanceof Problem) return error;
  if (isOutage(error))
    return new Problem('unavailable', 'The database is out of reach, or cannot do this just now. Try again shortly.');
  if (error.statusCode === 413) {
    return new Problem('too_large', `The body is over the limit of ${request.routeOptions.bodyLimit} bytes.`);
  }
  if (error.statusCode === 415) {
    const wanted = request.routeOptions.config?.heldBytes
      ? ' with a media type, such as application/pdf'
      : ': application/json';
    return new Problem('unsupported_media_type', `Send Content-Type${wanted}.`);
  }
  if (error.statusCode && error.statusCode < 500) return new Problem('bad_request', error.message);
  return new Problem('internal', `Something went wrong here. The log has it under ${request.id}.`);
}
