import { isFile } from './files.ts';
import { isRecord, plain } from './words.ts';

/** A side is undefined where the field was added or removed. */
export interface Change {
  path: string[];
  before: unknown;
  after: unknown;
}

/** The fields in which two JSON values differ, whatever the order of their keys. */
export function differences(before: unknown, after: unknown, path: string[] = []): Change[] {
  if (Array.isArray(before) && Array.isArray(after)) {
    return Array.from({ length: Math.max(before.length, after.length) }).flatMap((_, index) =>
      differences(before[index], after[index], [...path, String(index + 1)]),
    );
  }
  // Another file is one change, and not one for each of its fields.
  const otherFile = isFile(before) && isFile(after) && before.$file !== after.$file;
  if (isRecord(before) && isRecord(after) && !otherFile) {
    const [old, now] = [new Map(Object.entries(before)), new Map(Object.entries(after))];
    return [...new Set([...old.keys(), ...now.keys()])].flatMap((key) =>
      differences(old.get(key), now.get(key), [...path, key]),
    );
  }
  return before === after ? [] : [{ path, before, after }];
}

export function pathName(path: string[]): string {
  return path.map(plain).join(' › ') || 'Value';
}
