// A tool gets its schema's output, which need not be JSON. Approvers see that output, and the ledger keeps what they saw.

import { fingerprint, isRecord, throughJson } from '../base/json.ts';

export const CHANGED = Symbol('changed');

/** As JSON, with nothing hidden: a `bigint` as its digits, a `Set` as its items and a `Map` as its pairs. */
export function toShown(output: unknown): unknown {
  const text = JSON.stringify(output, (_key, part) => {
    if (typeof part === 'bigint' || (typeof part === 'number' && !Number.isFinite(part))) return String(part);
    return part instanceof Map || part instanceof Set ? [...part] : part;
  });
  return text === undefined ? undefined : JSON.parse(text);
}

export function isSame(a: unknown, b: unknown): boolean {
  return a === b || fingerprint(a) === fingerprint(b);
}

/**
 * The approved values, in the types that the deployed schema gives as `output`. So a default that has changed since, or
 * that is random, keeps its approved value. `CHANGED` if the output now has other fields or types.
 */
export function asApproved(output: unknown, approved: unknown): unknown {
  // A copy, since the tool may change what it is given.
  return isSame(toShown(output), approved) ? output : restore(output, throughJson(approved));
}

function restore(output: unknown, approved: unknown): unknown {
  if (output instanceof Date && typeof approved === 'string') {
    const date = new Date(approved);
    return date.toJSON() === approved ? date : CHANGED;
  }
  if (Array.isArray(output) && Array.isArray(approved)) {
    const items = approved.map((item, index) => (output.length > 0 ? restore(output[index] ?? output[0], item) : item));
    if (!items.includes(CHANGED)) return items;
  } else if (isPlain(output) && isRecord(approved)) {
    const keys = new Set([...Object.keys(output), ...Object.keys(approved)]);
    const fields = Array.from(keys, (key) => [key, restore(output[key], approved[key])]);
    return fields.some(([, value]) => value === CHANGED) ? CHANGED : Object.fromEntries(fields);
  } else if (typeof output === typeof approved && typeof output !== 'object') return approved;
  return isSame(toShown(output), approved) ? output : CHANGED;
}

function isPlain(value: unknown): value is Record<string, unknown> {
  return isRecord(value) && [Object.prototype, null].includes(Object.getPrototypeOf(value));
}

/** A call's input before and after its tool's schema. */
export interface Parsed {
  asked: unknown;
  input: unknown;
}

/** Whether an editor has seen all that their edit would run: each value is as they typed it, or as they were shown it. */
export function isForeseen(edit: Parsed, before: Parsed): boolean {
  if (isSame(edit.input, edit.asked)) return true;
  if (isSame(edit.input, before.input) && isSame(edit.asked, before.asked)) return true;
  if (typeof edit.input !== 'object' || !edit.input) return false;
  const at = ({ asked, input }: Parsed, key: string) => ({ asked: Object(asked)[key], input: Object(input)[key] });
  const keys = new Set([...Object.keys(edit.input), ...Object.keys(Object(edit.asked))]);
  return typeof edit.asked !== 'string' && [...keys].every((key) => isForeseen(at(edit, key), at(before, key)));
}
