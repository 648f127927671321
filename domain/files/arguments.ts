import { alternatives, mapSchemas } from '../base/dialect.ts';
import { memberSchemas } from '../base/digits.ts';
import { isRecord } from '../base/json.ts';
import { type JsonSchema, toJsonSchema } from '../base/schema.ts';
import type { FileRef } from './file.ts';
import { filesIn, isFileRef } from './references.ts';
import { file } from './schema.ts';

function isFileSchema({ properties }: JsonSchema): boolean {
  return isRecord(properties) && Object.hasOwn(properties, '$file');
}

/** Whether any part of a schema takes a file. */
export function hasFileField(schema: JsonSchema): boolean {
  let found = false;
  mapSchemas(schema, (part) => {
    found ||= isFileSchema(part);
    return part;
  });
  return found;
}

/** A schema that takes a file where this one takes its bytes. */
export function asFile({ description }: JsonSchema, accept?: string[]): JsonSchema {
  const { $schema: _dialect, ...schema } = toJsonSchema(file({ accept }));
  return description ? { description, ...schema } : schema;
}

/** A field of base64 that also takes a file, since a model cannot write a file's bytes. */
export function orFile({ description, ...text }: JsonSchema): JsonSchema {
  return { ...(description !== undefined && { description }), anyOf: [asFile({}), text] };
}

/** Lets each field that is marked as base64 take a file too. */
export function withFileArguments(schema: JsonSchema): JsonSchema {
  const isBase64 = ({ format, contentEncoding }: JsonSchema) =>
    contentEncoding === 'base64' || format === 'byte' || format === 'base64';
  return mapSchemas(schema, (part) => (isBase64(part) ? orFile(part) : part));
}

/** Applies `change` to each file in a field that takes one. A reference anywhere else is plain data. */
export function mapFileArguments(schema: JsonSchema, input: unknown, change: (file: FileRef) => unknown): unknown {
  function visit(part: unknown, schemas: unknown[]): unknown {
    if (schemas.length === 0 || typeof part !== 'object' || part === null) return part;
    const applying = alternatives(schema, schemas);
    if (isFileRef(part) && applying.some(isFileSchema)) return change(part);
    const member = (each: unknown, key: string | number) =>
      visit(
        each,
        applying.flatMap((holder) => memberSchemas(holder, key)),
      );
    if (Array.isArray(part)) return part.map(member);
    return Object.fromEntries(Object.entries(part).map(([key, each]) => [key, member(each, key)]));
  }
  return filesIn(input).length > 0 ? visit(input, [schema]) : input;
}
