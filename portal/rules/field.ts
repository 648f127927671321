import type { FileRules } from './files.ts';
import { isRecord, plain } from './words.ts';

type Schema = Record<string, unknown>;

export interface Choice {
  value: unknown;
  label: string;
}

export interface Member {
  name: string;
  label: string;
  required: boolean;
  field: Field;
}

export type Shape =
  | { kind: 'text'; format?: string }
  | { kind: 'number'; whole: boolean }
  | { kind: 'choice'; choices: Choice[] }
  | ({ kind: 'file' } & FileRules)
  | { kind: 'group'; members: Member[] }
  /** With `owners`, its items are people and roles. */
  | { kind: 'list'; item: Field; owners?: true }
  /** A discriminated union of groups, with `by` as the discriminator. */
  | { kind: 'variants'; by: string; variants: { value: string; members: Member[] }[] }
  /** Anything else: text, or JSON. */
  | { kind: 'free' };

/** The description of a form control. */
export type Field = Shape & { hint?: string; nullable?: boolean; fallback?: unknown };

const MAX_DEPTH = 6;
const MAX_BUTTONS = 8;
const YES_OR_NO = [
  { value: true, label: 'Yes' },
  { value: false, label: 'No' },
];

/** The field for a JSON Schema. The API checks the value, so only what shapes the form is read. */
export function fieldOf(given: unknown, root: unknown = given, depth = 0): Field {
  if (!isRecord(given) || depth > MAX_DEPTH) return { kind: 'free' };
  const schema = resolved(given, root);
  const inner = (part: unknown) => fieldOf(part, root, depth + 1);
  const hint = typeof schema.description === 'string' ? schema.description : undefined;
  const about = { hint, fallback: schema.default };

  const union = schema.anyOf ?? schema.oneOf;
  const types = Array.isArray(schema.type) && schema.type.map((type) => ({ ...schema, type }));
  const alternatives = Array.isArray(union) ? union : types;
  if (!alternatives) return { ...shapeOf(schema, root, inner), ...about };

  const options = alternatives.filter(isRecord).map((option) => resolved(option, root));
  const others = options.filter(({ type }) => type !== 'null');
  const field: Field = others.length === 1 ? inner(others[0]) : unionOf(others, root, inner);
  return { ...field, ...about, hint: hint ?? field.hint, nullable: others.length < options.length };
}

/** Every answer that fits a schema, if there are at most 8: it is a choice, or an object whose only field is one. */
export function fewChoicesOf(schema: unknown): Choice[] {
  const field = fieldOf(schema);
  const [only, ...others] = field.kind === 'group' ? field.members : [];
  const asked = only && others.length === 0 ? only.field : field;
  if (asked.kind !== 'choice' || asked.choices.length > MAX_BUTTONS) return [];
  return asked.choices.map(({ label, value }) => ({ label, value: only ? { [only.name]: value } : value }));
}

type Inner = (schema: unknown) => Field;

function shapeOf(schema: Schema, root: unknown, inner: Inner): Shape {
  const values = 'const' in schema ? [schema.const] : schema.enum;
  if (Array.isArray(values)) return { kind: 'choice', choices: values.map(choiceOf) };
  switch (schema.type) {
    case 'string':
      return { kind: 'text', format: typeof schema.format === 'string' ? schema.format : undefined };
    case 'number':
    case 'integer':
      return { kind: 'number', whole: schema.type === 'integer' };
    case 'boolean':
      return { kind: 'choice', choices: YES_OR_NO };
    case 'array':
      return isRecord(schema.items) && !schema.prefixItems
        ? { kind: 'list', item: inner(schema.items) }
        : { kind: 'free' };
    default:
      if (isRecord(schema.properties) && '$file' in schema.properties) return fileShapeOf(schema.properties);
      return isRecord(schema.properties)
        ? { kind: 'group', members: membersOf(schema, root, inner) }
        : { kind: 'free' };
  }
}

/** As `file()` writes it. */
function fileShapeOf({ type, size }: Schema): Shape {
  const accept = isRecord(type) && Array.isArray(type.examples) ? type.examples.map(String) : undefined;
  return {
    kind: 'file',
    accept,
    maxBytes: isRecord(size) && typeof size.maximum === 'number' ? size.maximum : undefined,
  };
}

function unionOf(options: Schema[], root: unknown, inner: Inner): Field {
  if (options.every((option) => 'const' in option)) {
    return { kind: 'choice', choices: options.map((option) => choiceOf(option.const)) };
  }
  if (options.some(({ pattern }) => String(pattern).startsWith('^((user|role):'))) {
    return { kind: 'list', item: { kind: 'text' }, owners: true };
  }
  const groups = options.map((option) => membersOf(option, root, inner));
  const constant = (members: Member[], name: string) => {
    const field = members.find((member) => member.name === name)?.field;
    const value = field?.kind === 'choice' && field.choices.length === 1 && field.choices[0]?.value;
    return typeof value === 'string' ? value : '';
  };
  const by = groups[0]?.find(({ name }) => groups.every((members) => constant(members, name)))?.name;
  if (!by) return { kind: 'free' };
  const variants = groups.map((members) => ({
    value: constant(members, by),
    members: members.filter(({ name }) => name !== by),
  }));
  return { kind: 'variants', by, variants };
}

function membersOf({ properties, required }: Schema, root: unknown, inner: Inner): Member[] {
  return Object.entries(isRecord(properties) ? properties : {}).map(([name, schema]) => {
    const title = isRecord(schema) && resolved(schema, root).title;
    const label = typeof title === 'string' ? title : plain(name);
    return { name, label, required: Array.isArray(required) && required.includes(name), field: inner(schema) };
  });
}

function choiceOf(value: unknown): Choice {
  if (typeof value !== 'string') return { value, label: JSON.stringify(value) };
  return { value, label: /^[a-z][a-zA-Z_]*$/.test(value) ? plain(value) : value };
}

function resolved({ $ref, ...schema }: Schema, root: unknown): Schema {
  if (typeof $ref !== 'string' || !$ref.startsWith('#')) return schema;
  const target = $ref
    .split('/')
    .slice(1)
    .reduce((part, key) => (isRecord(part) ? part[key] : undefined), root);
  return { ...(isRecord(target) && target), ...schema };
}
