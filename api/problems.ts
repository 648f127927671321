import { STATUS_CODES } from 'node:http';
import type { FastifyError, FastifyReply, FastifyRequest, FastifySchemaCompiler } from 'fastify';
import { z } from 'zod';
import { fieldErrors, PROBLEM_STATUS, Problem, type ProblemDocument } from '../domain/problem.ts';
import { isOutage } from '../services/store/database.ts';

const MAX_DEPTH = 100;

/** Checks a part of a request against its zod schema. A path that fits no schema names nothing that exists. */
export const validate: FastifySchemaCompiler<z.ZodType> = ({ schema, httpPart }) => {
  // A misspelt filter, or `readers`, must not pass for an absent one.
  const checked = httpPart === 'querystring' && schema instanceof z.ZodObject ? schema.strict() : schema;
  return (data) => {
    if (isDeeperThan(MAX_DEPTH, data)) {
      return { error: Problem.invalid([{ field: 'body', message: `is nested more than ${MAX_DEPTH} levels deep` }]) };
    }
    const parsed = checked.safeParse(data, { error: ({ input }) => (input === undefined ? 'is required' : undefined) });
    if (parsed.success) return { value: parsed.data };
    if (httpPart === 'params') return { error: new Problem('not_found', 'There is nothing with that id.') };
    const errors = fieldErrors(parsed.error).map((error) => ({ ...error, field: error.field || 'body' }));
    return { error: Problem.invalid(errors) };
  };
};

export function sendProblem(error: FastifyError | Problem, request: FastifyRequest, reply: FastifyReply): FastifyReply {
  const { code, message: detail, errors } = toProblem(error, request);
  const status = PROBLEM_STATUS[code];
  if (status === 500) request.log.error({ err: error }, 'a request failed');
  if (status === 401) reply.header('www-authenticate', 'Bearer');
  if (status === 503) reply.header('retry-after', 1);
  const body: ProblemDocument = {
    type: 'about:blank',
    title: STATUS_CODES[status] ?? '',
    status,
    code,
    detail,
    errors,
  };
  return reply.code(status).type('application/problem+json').send(JSON.stringify(body));
}

function toProblem(error: FastifyError | Problem, request: FastifyRequest): Problem {
  if (error instanceof Problem) return error;
  if (isOutage(error)) return new Problem('unavailable', 'The database is out of reach. Try again shortly.');
  if (error.statusCode === 413) {
    return new Problem('too_large', `The body is over the limit of ${request.routeOptions.bodyLimit} bytes.`);
  }
  if (error.statusCode === 415) return new Problem('unsupported_media_type', 'Send Content-Type: application/json.');
  if (error.statusCode && error.statusCode < 500) return new Problem('bad_request', error.message);
  return new Problem('internal', `Something went wrong here. The log has it under ${request.id}.`);
}

function isDeeperThan(levels: number, value: unknown): boolean {
  if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) return false;
  return levels === 0 || Object.values(value).some((part) => isDeeperThan(levels - 1, part));
}
