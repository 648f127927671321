import { isRecord } from '../base/json.ts';
import type { JsonSchema } from '../base/schema.ts';
import { describeWanted } from '../threads/parse-answer.ts';

/** A flat form of plain fields, which is all that an MCP client can show. */
export interface Form {
  schema: { type: 'object'; properties: Record<string, JsonSchema>; required: string[] };
  /** The answer in a filled form. */
  read(content: Record<string, unknown>): unknown;
}

const KEYWORDS: Record<string, string[]> = {
  string: ['enum', 'enumNames', 'minLength', 'maxLength'],
  number: ['minimum', 'maximum'],
  integer: ['minimum', 'maximum'],
  boolean: [],
};
const FORMATS = ['email', 'uri', 'date', 'date-time'];

/** An answer that fits no flat form is typed as JSON into one field. The wait's own schema checks every answer. */
export function formOf(schema: JsonSchema = { type: 'string' }): Form {
  const members = Object.entries(schema.type === 'object' && isRecord(schema.properties) ? schema.properties : {});
  const fields = members.flatMap(([name, member]) => {
    const field = fieldOf(member);
    return field ? [[name, field] as const] : [];
  });
  if (fields.length > 0 && fields.length === members.length) {
    const required = Array.isArray(schema.required) ? schema.required : [];
    return { schema: { type: 'object', properties: Object.fromEntries(fields), required }, read: (content) => content };
  }
  const answer = fieldOf(schema) ?? { type: 'string', description: `Give ${describeWanted(schema)}.` };
  return {
    schema: { type: 'object', properties: { answer }, required: ['answer'] },
    read: (content) => content.answer,
  };
}

function fieldOf(schema: unknown): JsonSchema | undefined {
  if (!isRecord(schema)) return undefined;
  const { type, items, format } = schema;
  const only = (...names: string[]) =>
    Object.fromEntries(
      Object.entries(schema).filter(([name]) => ['type', 'title', 'description', 'default', ...names].includes(name)),
    );
  const choices = type === 'array' && choicesIn(items, 'anyOf');
  if (choices) return { ...only('minItems', 'maxItems'), items: choices };
  const titled = choicesIn(schema, 'oneOf');
  if (titled?.oneOf) return { ...only(), type: 'string', ...titled };
  const keywords = KEYWORDS[String(type)];
  return keywords && only(...keywords, ...(FORMATS.includes(String(format)) ? ['format'] : []));
}

/** A choice among texts. Those that are constants keep their titles, under the `keyword` that MCP wants. */
function choicesIn(schema: unknown, keyword: 'oneOf' | 'anyOf'): JsonSchema | undefined {
  const { type, enum: values, anyOf, oneOf = anyOf } = Object(schema);
  if (type === 'string' && Array.isArray(values)) return { type, enum: values };
  if (!Array.isArray(oneOf) || oneOf.some((branch) => typeof branch?.const !== 'string')) return undefined;
  return { [keyword]: oneOf.map(({ const: value, title = value }) => ({ const: value, title })) };
}
