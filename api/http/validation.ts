import type { FastifySchemaCompiler } from 'fastify';
import { z } from 'zod';
import { PageQuery } from '../../domain/base/page.ts';
import { fieldErrors, Problem } from '../../domain/base/problem.ts';
import { isDeeperThan, safeParseEarly } from '../../domain/base/size.ts';
import type { Limits } from '../../domain/identity/api-limits.ts';

/** Validates a part of a request against its zod schema. An invalid path parameter gives 404. */
export function validator({ nesting, pageSize }: Limits): FastifySchemaCompiler<z.ZodType> {
  return ({ schema, httpPart }) => {
    const checked = httpPart === 'querystring' && schema instanceof z.ZodObject ? asQuery(schema, pageSize) : schema;
    return (data) => {
      if (isDeeperThan(nesting, data)) {
        return { error: Problem.invalid([{ field: 'body', message: `is nested more than ${nesting} levels deep` }]) };
      }
      const parsed = safeParseEarly(checked, data, {
        error: ({ input }) => (input === undefined ? 'is required' : undefined),
      });
      if (parsed.success) return { value: parsed.data };
      if (httpPart === 'params') return { error: new Problem('not_found', 'There is nothing with that id.') };
      const errors = fieldErrors(parsed.error).map((error) => ({ ...error, field: error.field || 'body' }));
      return { error: Problem.invalid(errors) };
    };
  };
}

function asQuery(schema: z.ZodObject, pageSize: number): z.ZodType {
  // Strict, so that a misspelt filter or `readers` is refused, not treated as absent.
  const strict = schema.strict();
  if (schema.shape.limit !== PageQuery.shape.limit) return strict;
  return strict.refine(({ limit }) => Number(limit) <= pageSize, {
    path: ['limit'],
    error: `must be at most ${pageSize}`,
  });
}
