import { alternatives, keysOf, mapSchemas, toCurrentDialect } from '../../../domain/base/dialect.ts';
import { isRecord } from '../../../domain/base/json.ts';
import { type JsonSchema, violations } from '../../../domain/base/schema.ts';
import { asFile } from '../../../domain/files/arguments.ts';
import { type Part, partOf, resolved, targetOf } from './document.ts';

/** These would cost a model tokens, or make references mean something else outside the file. */
const LEFT_OUT = /^(x-|(example|examples|xml|externalDocs|discriminator|\$id|\$schema|\$defs|definitions)$)/;

const MAX_EXAMPLE = 100;

const COMBINES = ['allOf', 'anyOf', 'oneOf'];
/** A schema may be a part of itself. */
const MAX_DEPTH = 3;

/** Makes a schema with references into the file stand alone, in draft 2020-12, with what it refers to under `$defs`. */
export function standAlone(document: Part, schema: JsonSchema): JsonSchema {
  const names = new Map<string, string>();

  function nameOf(reference: string): string {
    const last =
      keysOf(reference)
        .at(-1)
        ?.replace(/[^\w.-]/g, '_') ?? 'root';
    const name = names.get(reference) ?? ([...names.values()].includes(last) ? `${last}_${names.size}` : last);
    names.set(reference, name);
    return name;
  }

  function convert(written: JsonSchema): JsonSchema {
    const { $ref, oneOf, discriminator, example } = written;
    const part = Object.fromEntries(Object.entries(written).filter(([keyword]) => !LEFT_OUT.test(keyword)));
    if (typeof $ref === 'string') part.$ref = `#/$defs/${nameOf($ref)}`;
    if (typeof example === 'string' && example.length <= MAX_EXAMPLE) {
      part.examples = [example];
      // A file may call "09:00" a `time`. Its example is better evidence of what the server takes.
      if (violations({ format: part.format }, example, '').length > 0) delete part.format;
    }
    // The server picks a variant by its discriminator, so the variants may overlap.
    if (!discriminator || !oneOf || part.anyOf) return part;
    const { oneOf: _variants, ...rest } = part;
    return { anyOf: oneOf, ...rest };
  }

  const copy = (part: JsonSchema) =>
    mapSchemas(
      mapSchemas(part, (each) => forRequest(document, each)),
      convert,
    );
  const root = copy(schema);
  const $defs: [string, unknown][] = [];
  // The map grows while this loop runs.
  for (const [reference, name] of names) {
    const target = targetOf(document, reference);
    $defs.push([name, isRecord(target) ? copy(target) : target]);
  }
  const whole = $defs.length > 0 ? { ...root, $defs: Object.fromEntries($defs) } : root;
  return toCurrentDialect(withOpenParts(whole));
}

/**
 * Files express inheritance with `allOf`, and often close a part with `additionalProperties: false`. Read strictly, that
 * part refuses the fields of the others, and no value is valid. So those parts are opened.
 */
function withOpenParts(root: JsonSchema): JsonSchema {
  const extending: JsonSchema[] = [];
  const copy = mapSchemas(root, (schema) => {
    if (Array.isArray(schema.allOf) && (schema.allOf.length > 1 || schema.properties)) extending.push(schema);
    return schema;
  });
  for (const part of alternatives(copy, extending)) {
    if (part.additionalProperties === false) delete part.additionalProperties;
  }
  return copy;
}

/** A `readOnly` property belongs to responses, even where it is required. */
function forRequest(document: Part, schema: JsonSchema): JsonSchema {
  const properties = Object.entries(partOf(schema.properties));
  return without(
    schema,
    properties.flatMap(([name, property]) => (resolved(document, property).readOnly ? name : [])),
  );
}

function without(schema: JsonSchema, names: string[]): JsonSchema {
  if (names.length === 0) return schema;
  const kept = Object.entries(partOf(schema.properties)).filter(([name]) => !names.includes(name));
  const required = Array.isArray(schema.required) && schema.required.filter((name) => !names.includes(name));
  return { ...schema, properties: Object.fromEntries(kept), ...(required && { required }) };
}

/** Whether a schema is of bytes as they are, or of a list of such. */
export function isFile(document: Part, schema: unknown): boolean {
  const own = resolved(document, schema);
  return [own, resolved(document, own.items)].some(
    ({ format, contentMediaType, contentEncoding }) =>
      format === 'binary' || (contentMediaType && !contentEncoding && !/^text\/|json/.test(String(contentMediaType))),
  );
}

/** A form's schema with a file in each field that takes bytes, in whichever of its parts that field is. */
export function withFileFields(document: Part, schema: unknown, depth = 0): JsonSchema {
  const own = resolved(document, schema);
  if (depth > MAX_DEPTH) return own;
  const changed = { ...own };
  for (const keyword of COMBINES) {
    if (Array.isArray(own[keyword]))
      changed[keyword] = own[keyword].map((part) => withFileFields(document, part, depth + 1));
  }
  if (!isRecord(own.properties)) return changed;
  const fields = Object.entries(own.properties).map(([name, field]) => [name, asFileField(document, field, depth)]);
  return { ...changed, properties: Object.fromEntries(fields) };
}

/** Generators write an optional file as a choice between bytes and null. */
function asFileField(document: Part, field: unknown, depth: number): unknown {
  const own = resolved(document, field);
  if (own.readOnly) return field;
  if (isFile(document, own)) return own.items ? { ...own, items: asFile({}) } : asFile(own);
  const keyword = COMBINES.find((each) => Array.isArray(own[each]) && own[each].some((part) => isFile(document, part)));
  if (!keyword || depth > MAX_DEPTH) return field;
  return { ...own, [keyword]: (own[keyword] as unknown[]).map((part) => asFileField(document, part, depth + 1)) };
}
