import type { JsonSchema } from '../../../domain/base/schema.ts';
import { clip } from '../../../domain/base/text.ts';
import { asFile, withFileArguments } from '../../../domain/files/arguments.ts';
import { essenceOf, UNKNOWN_TYPE } from '../../../domain/files/media-type.ts';
import { type Described, type Part, partOf, resolved } from './document.ts';
import { isFile, standAlone, withFileFields } from './schemas.ts';
import { STYLES, type Style } from './styles.ts';

export interface Parameter extends Style {
  name: string;
  place: 'path' | 'query' | 'header' | 'cookie';
  /** The property of the tool's input that gives its value. None if the configuration does. */
  field?: string;
}

export interface Body {
  /** Empty for a file that is sent as its own type. */
  type: string;
  format: 'json' | 'form' | 'multipart' | 'text' | 'file';
  /** The styles of a form's fields. */
  encoding: Record<string, Part>;
}

/** What a model is told of an operation, and what makes a request from its input. */
export interface Operation {
  method: string;
  path: string;
  description: string;
  input: JsonSchema;
  parameters: Parameter[];
  body?: Body;
  fileTypes: string[];
}

/** What the configuration sets, and so an agent may not. */
export interface Fixed {
  parameters: string[];
  headers: string[];
  query: string[];
}

const MAX_DESCRIPTION = 1000;

/** The first three are ignored by OpenAPI's own rule. Godwit or the connection sets the others. */
const OWN_HEADER =
  /^(accept|content-type|authorization|idempotency-key|traceparent|godwit-.*|user-agent|host|content-length|transfer-encoding|connection)$/i;

/** In order of preference. */
const FORMATS = [
  ['json', /[/+]json\b|^\*\/\*/i],
  ['form', /^application\/x-www-form-urlencoded/i],
  ['multipart', /^multipart\/form-data/i],
  ['text', /^text\/|[/+]xml\b/i],
] as const;

/** Throws, with the reason, if the operation cannot be a tool. */
export function toOperation(document: Part, described: Described, fixed: Fixed): Operation {
  const { method, path, operation } = described;
  const request = resolved(document, operation.requestBody);
  const { body, schema: bodySchema } = bodyOf(document, request, method) ?? {};
  const properties = new Map<string, unknown>();
  const required: string[] = [];

  const parameters = parametersOf(document, described, fixed).map((written): Parameter => {
    const parameter = toParameter(written);
    if (fixed.parameters.includes(parameter.name)) return parameter;
    // Model providers take only these characters in a property's name.
    let field = parameter.name.replace(/[^\w.-]/g, '_').slice(0, 56);
    while (properties.has(field) || (body && field === 'body')) field = `${parameter.place}_${field}`;
    const schema = written.schema ?? partOf(Object.values(partOf(written.content))[0]).schema;
    properties.set(field, withDescription(resolved(document, schema), written));
    if (written.required || parameter.place === 'path') required.push(field);
    return { field, ...parameter };
  });
  if (bodySchema) properties.set('body', withDescription(bodySchema, request));
  if (bodySchema && request.required) required.push('body');

  const input = { type: 'object', properties: Object.fromEntries(properties), required, additionalProperties: false };
  const texts = [operation.summary, operation.description].flatMap((text) => (text ? String(text).trim() : []));
  const description = clip([...new Set(texts)].join('\n') || `${method} ${path}`, MAX_DESCRIPTION);
  const whole = standAlone(document, input);
  const fileTypes = fileTypesOf(document, operation);
  return {
    method,
    path,
    description,
    input: body?.format === 'json' ? withFilesInBody(whole) : whole,
    parameters,
    body,
    fileTypes,
  };
}

/** Base64 in a JSON body may be given as a file. That in a parameter may not. */
function withFilesInBody(input: JsonSchema): JsonSchema {
  const marked = withFileArguments(input);
  return { ...marked, properties: { ...partOf(input.properties), body: partOf(marked.properties).body } };
}

/** An operation's parameter overrides its path's. A `{name}` in the path that the file does not declare is text. */
function parametersOf(document: Part, { path, parameters }: Described, fixed: Fixed): Part[] {
  const inPath = Array.from(path.matchAll(/\{([^}]+)\}/g), ([, name]) => name);
  const implied = inPath.map((name) => ({ name, in: 'path', schema: { type: 'string' } }));
  const all = [...implied, ...parameters].map((parameter) => resolved(document, parameter));
  const headers = fixed.headers.map((name) => name.toLowerCase());
  return [...new Map(all.map((each) => [`${each.in} ${each.name}`, each])).values()].filter((each) => {
    const name = String(each.name);
    if (each.in === 'header') return !OWN_HEADER.test(name) && !headers.includes(name.toLowerCase());
    if (each.in === 'cookie') return !headers.includes('cookie');
    return each.in === 'path' ? inPath.includes(name) : !fixed.query.includes(name);
  });
}

function toParameter(written: Part): Parameter {
  const [name, place] = [String(written.name), String(written.in) as Parameter['place']];
  const allowed: readonly string[] | undefined = Object.hasOwn(STYLES, place) ? STYLES[place] : undefined;
  if (!allowed) throw new Error(`the parameter ${name} is in "${place}", which OpenAPI 3 does not have`);
  const style = String(written.style ?? allowed[0]);
  if (!allowed.includes(style)) throw new Error(`the ${place} parameter ${name} cannot have the style ${style}`);
  const json = Object.keys(partOf(written.content)).some((type) => /json/i.test(type));
  const explode = Boolean(written.explode ?? style === 'form');
  return { name, place, style, explode, json, allowReserved: place === 'query' && written.allowReserved === true };
}

function bodyOf(document: Part, request: Part, method: string): { body: Body; schema: JsonSchema } | undefined {
  const content = Object.entries(partOf(request.content)).map(([type, media]) => ({ type, media: partOf(media) }));
  if (content.length === 0) return undefined;
  if (method === 'GET' || method === 'HEAD') {
    if (request.required) throw new Error(`a ${method} cannot send the body that it requires`);
    return undefined;
  }
  const usable = content.filter(({ media }) => !isFile(document, media.schema));
  const [chosen] = FORMATS.flatMap(([format, pattern]) =>
    usable.filter(({ type }) => pattern.test(type)).map((each) => ({ format, ...each })),
  );
  if (!chosen) return rawBodyOf(document, content);

  const { format, type, media } = chosen;
  const body = {
    format,
    type: type.includes('*') ? (format === 'json' ? 'application/json' : 'text/plain') : type,
    encoding: partOf(media.encoding) as Body['encoding'],
  };
  if (format === 'text') return { body, schema: { type: 'string' } };
  if (format === 'json') return { body, schema: resolved(document, media.schema) };
  const fields = format === 'multipart' ? withFileFields(document, media.schema) : resolved(document, media.schema);
  return { body, schema: { type: 'object', ...fields } };
}

/** A body that is one file. Where several types are listed, the file must have one of them, and is sent as that. */
function rawBodyOf(document: Part, content: { type: string; media: Part }[]): { body: Body; schema: JsonSchema } {
  const isBytes = ({ type, properties, items }: Part) => !properties && !items && (type ?? 'string') === 'string';
  const raw = content.filter(
    ({ type, media }) => !/^multipart\//i.test(type) && isBytes(resolved(document, media.schema)),
  );
  if (raw.length === 0) {
    const types = content.map(({ type }) => type).join(' or ');
    throw new Error(`its body is ${types}, and only JSON, forms, text and files can be sent`);
  }
  const types = raw.map(({ type }) => essenceOf(type).trim().toLowerCase());
  const takesAny = types.some((type) => type === UNKNOWN_TYPE || type === '*/*');
  const type = types.includes(UNKNOWN_TYPE) ? UNKNOWN_TYPE : '';
  return { body: { format: 'file', type, encoding: {} }, schema: asFile({}, takesAny ? undefined : types) };
}

/** The media types in which a success is declared to be a file. */
function fileTypesOf(document: Part, { responses }: Part): string[] {
  const successes = Object.entries(partOf(responses)).filter(([status]) => status.startsWith('2'));
  const content = successes.flatMap(([, response]) => Object.entries(partOf(resolved(document, response).content)));
  return content.flatMap(([type, media]) =>
    isFile(document, partOf(media).schema) ? essenceOf(type).toLowerCase() : [],
  );
}

/** Whether the description declares a response of this type to be a file. A wildcard does not cover JSON. */
export function returnsFile({ fileTypes }: Operation, headers: Headers): boolean {
  const type = essenceOf(headers.get('content-type') ?? '')
    .trim()
    .toLowerCase();
  const wide = type.includes('json') ? [] : ['*/*', UNKNOWN_TYPE, type.replace(/\/.*/, '/*')];
  return [type, ...wide].some((each) => fileTypes.includes(each));
}

function withDescription(schema: JsonSchema, { description }: Part): JsonSchema {
  return description ? { ...schema, description: String(description).trim() } : schema;
}
