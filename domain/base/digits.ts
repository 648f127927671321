import { randomUUID } from 'node:crypto';
import { alternatives } from './dialect.ts';
import { isRecord } from './json.ts';

/*
 * A JavaScript number rounds an integer beyond 2^53, such as a 64-bit id. So wherever JSON comes in, such a "long
 * integer" becomes a string of its digits. Agents, the ledger and the API then handle plain JSON. On the way out to a
 * tool it is a JSON number again, in each field that the tool's schema declares as one.
 */

type Schema = Record<string, unknown>;

/**
 * An escape, a quotation mark, a line end, or a whole run of digits. Matching whole strings would overflow the stack on
 * long ones, and so would `\d{16,}`.
 */
const TOKEN = /\\.|["\n]|(?<![\d.eE+-])-?\d{16}\d*(?![\d.eE])/g;

/** Random, so that no value can imitate it. */
const MARK = `integer-${randomUUID()}:`;
const MARKED = new RegExp(`"${MARK}(-?\\d+)"`, 'g');

export function isLongInteger(value: unknown): value is string {
  return typeof value === 'string' && /^-?[1-9]\d{15}\d*$/.test(value) && !Number.isSafeInteger(Number(value));
}

export const MAY_BE_ROUNDED =
  'is too large for a floating-point number, and may be rounded. Give all of its digits, as text';

/** Whether a long integer comes back from a JavaScript number with the same digits, as 1000000000000000000 does. */
export function fitsNumber(digits: string): boolean {
  return Number(digits).toLocaleString('en', { useGrouping: false }) === digits;
}

/** A quick test of JSON text that spares nearly all of it a closer look. */
export function mayHoldLongInteger(json: string): boolean {
  return /\d{16}/.test(json);
}

/** Puts each long integer of JSON text, or of whole lines of it, in quotation marks. */
export function quoteLongIntegers(json: string): string {
  if (!mayHoldLongInteger(json)) return json;
  let inString = false;
  return json.replace(TOKEN, (token) => {
    if (token === '"' || token === '\n') inString = token === '"' && !inString;
    return !inString && isLongInteger(token) ? `"${token}"` : token;
  });
}

/** `JSON.parse`, except that a long integer becomes a string. */
export function parseKeepingDigits(json: string): unknown {
  // The text is parsed as it came, so that an error names the right position.
  const value = JSON.parse(json);
  const quoted = quoteLongIntegers(json);
  return quoted === json ? value : JSON.parse(quoted);
}

/** Marks the long integers in numeric fields, so that `toWire` finds them in the JSON text, whoever writes that. */
export function markedForWire<Value>(schema: Schema, value: Value): Value {
  return mapLongNumbers(schema, value, (part) => (typeof part === 'string' ? MARK + part : part)) as Value;
}

/** Turns each marked string in JSON text into a number. */
export function toWire(json: string): string {
  return json.replace(MARKED, '$1');
}

export function unmarked(text: string): string {
  return text.replace(MARK, '');
}

export function mayBeRounded(value: unknown): value is number {
  return typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER;
}

function isLongNumber(value: unknown): value is string | number {
  return mayBeRounded(value) || isLongInteger(value);
}

export function holdsAny(value: unknown, fits: (part: unknown) => boolean): boolean {
  // Not recursive, since a value may be nested to any depth.
  for (const rest = [value]; rest.length > 0; ) {
    const part = rest.pop();
    if (typeof part === 'object' && part !== null) for (const member of Object.values(part)) rest.push(member);
    else if (fits(part)) return true;
  }
  return false;
}

export interface NumericField {
  path: string[];
  /** The field takes integers, and no other number. */
  whole: boolean;
}

/**
 * Applies `change` to each long number in a field that takes numbers. A field that also takes text keeps its text.
 * Returns the value itself if it holds no long number.
 */
export function mapLongNumbers(
  schema: Schema,
  value: unknown,
  change: (number: string | number, field: NumericField) => unknown,
): unknown {
  function visit(part: unknown, schemas: unknown[], path: string[]): unknown {
    const isContainer = typeof part === 'object' && part !== null;
    if (schemas.length === 0 || !(isContainer || isLongNumber(part))) return part;
    const applying = alternatives(schema, schemas);
    if (isLongNumber(part)) {
      const types = applying.flatMap(({ type }) => type);
      const isNumeric = types.includes('integer') || types.includes('number');
      const staysText = typeof part === 'string' && types.includes('string');
      return isNumeric && !staysText ? change(part, { path, whole: !types.includes('number') }) : part;
    }
    const member = (each: unknown, key: string | number) =>
      visit(
        each,
        applying.flatMap((holder) => memberSchemas(holder, key)),
        [...path, String(key)],
      );
    if (Array.isArray(part)) return part.map(member);
    return Object.fromEntries(Object.entries(part as object).map(([key, each]) => [key, member(each, key)]));
  }
  return holdsAny(value, isLongNumber) ? visit(value, [schema], []) : value;
}

export function memberSchemas(holder: Schema, key: string | number): unknown[] {
  const { prefixItems, items, properties, patternProperties = {}, additionalProperties } = holder;
  if (typeof key === 'number') {
    const tuple = [prefixItems, items].find(Array.isArray);
    return [tuple?.[key] ?? items].filter(isRecord);
  }
  if (isRecord(properties) && Object.hasOwn(properties, key)) return [properties[key]];
  return [additionalProperties, ...Object.values(Object(patternProperties))].filter(isRecord);
}
