import type { z } from 'zod';

/** What V8 spends on an object or an array, and on each member of one. */
const CONTAINER_BYTES = 56;
const MEMBER_BYTES = 16;

/** No list or record in a request's schema may allow more members, or `safeParseEarly` could not stop in it. */
export const MAX_MEMBERS = 1000;

/** An estimate of the heap that a JSON value takes. Its text says little: `[{},{}]` takes 24 times its length. */
export function footprint(value: unknown): number {
  let bytes = 0;
  // Not recursive, since a tool's result may be nested to any depth.
  for (const rest = [value]; rest.length > 0; ) {
    const part = rest.pop();
    if (typeof part === 'string') bytes += part.length;
    if (typeof part !== 'object' || part === null) continue;
    bytes += CONTAINER_BYTES;
    if (Array.isArray(part)) for (const member of part) add(member);
    else for (const key in part) add(Reflect.get(part, key), key.length);

    function add(member: unknown, keyBytes = 0) {
      bytes += MEMBER_BYTES + keyBytes;
      if (typeof member === 'string' || typeof member === 'object') rest.push(member);
    }
  }
  return bytes;
}

/** The most that `footprint` gives for a byte of JSON text. */
export const MAX_EXPANSION = (CONTAINER_BYTES + MEMBER_BYTES) / '{},'.length;

/** `safeParse` for a stranger's value. zod collects every error, so it first gets only the start of each long list. */
export function safeParseEarly<Schema extends z.ZodType>(
  schema: Schema,
  value: unknown,
  options?: Parameters<Schema['safeParse']>[1],
) {
  const start = shortened(value);
  const parsed = schema.safeParse(start, options);
  return parsed.success && start !== value ? schema.safeParse(value, options) : parsed;
}

/** The value itself, unless some list or record in it has more than `MAX_MEMBERS`. Those keep one too many. */
function shortened(value: unknown): unknown {
  if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) return value;
  const keys = Array.isArray(value) ? [...value.slice(0, MAX_MEMBERS + 2).keys()] : Object.keys(value);
  const kept = keys.slice(0, MAX_MEMBERS + 1).map((key) => [key, shortened(Reflect.get(value, key))] as const);
  if (kept.length === keys.length && kept.every(([key, member]) => member === Reflect.get(value, key))) return value;
  return Array.isArray(value) ? kept.map(([, member]) => member) : Object.fromEntries(kept);
}

export function isDeeperThan(levels: number, value: unknown): boolean {
  if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) return false;
  return levels === 0 || Object.values(value).some((part) => isDeeperThan(levels - 1, part));
}
