import { alternatives } from '../base/dialect.ts';
import { isRecord } from '../base/json.ts';
import type { JsonSchema } from '../base/schema.ts';

/** Whether a part of the schema `root` is that of one file, or of a list of files. */
export function takesFiles(root: JsonSchema, schema: unknown = root): 'one' | 'many' | undefined {
  const isFile = (part: unknown) =>
    alternatives(root, [part]).some(({ properties }) => isRecord(properties) && '$file' in properties);
  if (isFile(schema)) return 'one';
  return alternatives(root, [schema]).some(({ items }) => isFile(items)) ? 'many' : undefined;
}

/** The fields of an input that take files, in the schema's order. */
export function fileFields(input: JsonSchema): { field: string; many: boolean }[] {
  return Object.entries(isRecord(input.properties) ? input.properties : {}).flatMap(([field, schema]) => {
    const takes = takesFiles(input, schema);
    return takes ? { field, many: takes === 'many' } : [];
  });
}
