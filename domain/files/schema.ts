import { z } from 'zod';
import { mapSchemas } from '../base/dialect.ts';
import { describeErrors, fieldErrors } from '../base/problem.ts';
import { type JsonSchema, toJsonSchema } from '../base/schema.ts';

const FileOptions = z.strictObject({
  /** Media types, such as `application/pdf` or `image/*`. By default, any. */
  accept: z
    .array(z.string().regex(/^[a-z\d][\w.+-]*\/([a-z\d][\w.+-]*|\*)$/, 'must read like application/pdf or image/*'))
    .min(1)
    .optional(),
  maxBytes: z.int().min(1).optional(),
});
export type FileOptions = z.input<typeof FileOptions>;

/**
 * The schema of a file, for an input, an answer or a tool's arguments. A form recognises its JSON Schema by the property
 * `$file`, and finds `accept` in the `examples` of `type`.
 */
export function file(options: FileOptions = {}) {
  const { data, error } = FileOptions.safeParse(options);
  if (error) throw new TypeError(describeErrors(fieldErrors(error, 'file')));
  const { accept, maxBytes } = data;
  const size = z.number().min(0);
  return z.strictObject({
    $file: z.string(),
    name: z.string(),
    type: accept ? oneOfTypes(accept) : z.string(),
    size: maxBytes ? size.max(maxBytes) : size,
  });
}

function oneOfTypes(accept: string[]) {
  const patterns = accept.map((type) => type.replace(/[.+]/g, '\\$&').replace('*', '[^;]+'));
  return z
    .string()
    .regex(new RegExp(`^(${patterns.join('|')})(;.*)?$`), `must be ${accept.join(' or ')}`)
    .meta({ examples: accept });
}

/** Replaces each `{ type: file, accept?, maxBytes? }` with the JSON Schema of `file()`. Throws on a wrong option. */
export function expandFiles(schema: JsonSchema): JsonSchema {
  return mapSchemas(schema, (part) => {
    const { type, accept, maxBytes, ...rest } = part;
    return type === 'file' ? { ...rest, ...toJsonSchema(file({ accept, maxBytes } as FileOptions)) } : part;
  });
}

/** For a schema in the configuration, before it is checked as a JSON Schema. */
export const WithFiles = z.record(z.string(), z.unknown()).transform((schema, context) => {
  try {
    return expandFiles(schema);
  } catch (error) {
    context.addIssue({ code: 'custom', message: (error as Error).message });
    return z.NEVER;
  }
});
