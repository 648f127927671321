import type { FileRef } from '../../client/index.ts';
import { differences } from './difference.ts';
import { type Field, fieldOf, type Member } from './field.ts';
import { isFile } from './files.ts';
import { isRecord } from './words.ts';

/** A form's raw state: text as typed, a choice as its index, and a file as its reference in JSON. Undefined means blank. */
export type Draft = undefined | null | string | Draft[] | Drafts;
export type Drafts = { [name: string]: Draft };

/** Begins the token that stands for a file in a draft until it is stored. */
export const UPLOAD = '\0upload ';

/** Error messages by dotted field path, as the API names fields. */
export type Faults = Record<string, string>;

/** A form initialized from `value`. Falls back to a JSON editor if the schema's fields would alter any of it. */
export function formOf(schema: unknown, value?: unknown): { field: Field; draft: Draft } {
  const field = fieldOf(schema);
  const draft = draftOf(field, value);
  if (value === undefined || differences(value, readDraft(field, draft).value).length === 0) return { field, draft };
  return { field: { kind: 'free' }, draft: draftOf({ kind: 'free' }, value) };
}

/** Converts a value to a draft. Without one, uses the schema's defaults. */
export function draftOf(field: Field, given?: unknown): Draft {
  if (given === undefined && field.fallback === undefined) {
    return field.kind === 'group' ? draftsOf(field.members) : undefined;
  }
  const value = given === undefined ? field.fallback : given;
  if (value === null && field.kind !== 'free') return null;
  switch (field.kind) {
    case 'text':
    case 'number':
      return String(value);
    case 'choice': {
      const index = field.choices.findIndex((choice) => differences(choice.value, value).length === 0);
      return index < 0 ? undefined : String(index);
    }
    case 'file':
      return isFile(value) ? JSON.stringify(value) : undefined;
    case 'list':
      return Array.isArray(value) ? value.map((item) => draftOf(field.item, item)) : undefined;
    case 'group':
      return isRecord(value) ? draftsOf(field.members, value) : undefined;
    case 'variants': {
      const variant = isRecord(value) && field.variants.find((each) => each.value === value[field.by]);
      return variant ? { [field.by]: variant.value, ...draftsOf(variant.members, value) } : undefined;
    }
    case 'free':
      return typeof value === 'string' && readFree(value) === value ? value : JSON.stringify(value, null, 2);
  }
}

/** A field that `value` omits stays blank instead of taking its default, so an edit changes nothing else. */
export function draftsOf(members: Member[], value?: Record<string, unknown>): Drafts {
  const given = members.filter((member) => (value ? Object.hasOwn(value, member.name) : !startsBlank(member)));
  return Object.fromEntries(given.map(({ name, field }) => [name, draftOf(field, value?.[name])]));
}

/** An optional group starts blank, because its members' defaults would make it count as filled in. */
function startsBlank({ required, field }: Member): boolean {
  return field.kind === 'group' && field.fallback === undefined && (!required || Boolean(field.nullable));
}

export function readDraft(field: Field, draft: Draft): { value: unknown; faults: Faults } {
  const faults: Faults = {};
  return { value: read(field, draft, true, [], faults), faults };
}

function read(field: Field, draft: Draft, required: boolean, path: string[], faults: Faults): unknown {
  const fault = (message: string) => void Object.assign(faults, { [path.join('.')]: message });
  const readAll = (members: Member[], drafts: Drafts) => {
    const readOne = ({ name, ...of }: Member) => read(of.field, drafts[name], of.required, [...path, name], faults);
    const values = members.map((member) => [member.name, readOne(member)]);
    return Object.fromEntries(values.filter(([, value]) => value !== undefined));
  };

  if (draft === null) return null;
  if (isBlank(draft) && !required) return undefined;
  if (isBlank(draft) && field.nullable) return null;
  const drafts = isRecord(draft) ? draft : {};
  if (field.kind === 'group') return readAll(field.members, drafts);
  if (field.kind === 'list') {
    const items = Array.isArray(draft) ? draft : [];
    return items.map((item, index) => read(field.item, item, true, [...path, String(index)], faults));
  }
  if (field.kind === 'variants') {
    const variant = field.variants.find(({ value }) => value === drafts[field.by]);
    return variant ? { [field.by]: variant.value, ...readAll(variant.members, drafts) } : fault('Choose one.');
  }
  if (typeof draft !== 'string') {
    if (field.kind === 'free' && path.length === 0) return undefined;
    return fault({ choice: 'Choose one.', file: 'Choose a file.' }[field.kind as string] ?? 'Fill this in.');
  }
  if (field.kind === 'file') return fileOf(draft) ?? fault('A file is not uploaded yet. Wait for it, or remove it.');
  if (field.kind === 'text') return draft;
  if (field.kind === 'choice') return field.choices[Number(draft)]?.value;
  if (field.kind === 'free') {
    const value = readFree(draft);
    if (value === undefined) return fault('This begins like JSON, but is not valid JSON.');
    const numerals = typeof value === 'object' ? draft.replace(/"(\\.|[^"\\])*"/g, '').match(/\d[\d.e+-]*/gi) : [];
    const long = numerals?.find((numeral) => !isExact(numeral));
    return long ? fault(`${long} has more digits than a number can hold. Put it in quotes.`) : value;
  }
  // Reject commas: one may mark thousands or decimals, and a wrong guess would be off by a factor of 1,000.
  const number = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(draft.trim()) ? Number(draft) : Number.NaN;
  if (!Number.isFinite(number)) return fault('Write a number, such as 1200 or 12.5, without commas.');
  // Godwit holds an integer beyond 2^53 as text, and sends it to a tool as a number.
  if (field.whole && /^-?[1-9]\d+$/.test(draft.trim()) && !Number.isSafeInteger(number)) return draft.trim();
  if (!isExact(draft)) return fault('This has more digits than a number can hold.');
  return field.whole && !Number.isInteger(number) ? fault('Write a whole number.') : number;
}

/** The file in a draft. Undefined until it is stored. */
export function fileOf(draft: string): FileRef | undefined {
  return draft.startsWith(UPLOAD) ? undefined : JSON.parse(draft);
}

/** Puts a stored file wherever its token now is. */
export function withFile(draft: Draft, token: string, file: FileRef): Draft {
  if (Array.isArray(draft)) return draft.map((item) => withFile(item, token, file));
  if (!isRecord(draft)) return draft === token ? JSON.stringify(file) : draft;
  return Object.fromEntries(Object.entries(draft).map(([name, part]) => [name, withFile(part, token, file)]));
}

/** Whether reading it as a number keeps every digit. */
function isExact(numeral: string): boolean {
  const digits = (text: string) => text.replace(/e.*|\D/gi, '').replace(/^0+|0+$/g, '');
  return digits(numeral) === digits(String(Number(numeral)));
}

function isBlank(draft: Draft): boolean {
  return draft === undefined || (isRecord(draft) && Object.values(draft).every(isBlank));
}

/** Parses JSON, or returns the text, as for a number that would lose digits. Undefined for broken `{` or `[` JSON. */
export function readFree(text: string): unknown {
  try {
    const value: unknown = JSON.parse(text);
    return typeof value === 'number' && !isExact(text) ? text : value;
  } catch {
    return /^\s*[[{]/.test(text) ? undefined : text;
  }
}
