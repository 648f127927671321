import { z } from 'zod';
import { type JsonSchema, violations } from '../../domain/base/schema.ts';

/** A zod schema that checks a value against a host's JSON Schema. It takes long integers, which a host does not round. */
export function checking(schema: JsonSchema): z.ZodType {
  return z.unknown().superRefine((value, context) => {
    for (const { field, message } of violations(schema, value, '', { exact: true }))
      context.addIssue({ code: 'custom', path: field ? [field] : [], message });
  });
}

/** The same, for where Godwit also publishes the JSON Schema: in a manifest, a wait or a request to a model. */
export function publishing(schema: JsonSchema): z.ZodType {
  return checking(schema).meta(schema);
}
