import { isRecord } from '../base/json.ts';
import type { FieldError } from '../base/problem.ts';
import { describeFile, type FileRef } from './file.ts';

const ID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/;

/** A reference as it was written, which may be wrong in any part, and the field that holds it. */
export interface Named {
  file: { $file: string } & Partial<Record<keyof FileRef, unknown>>;
  field: string;
}

export function isFileId(text: string): boolean {
  return ID.test(text);
}

/** Whether a value has the shape of a reference. It says nothing of whether the file exists. */
export function isFileRef(value: unknown): value is FileRef {
  if (!isRecord(value) || typeof value.$file !== 'string') return false;
  return typeof value.name === 'string' && typeof value.type === 'string' && typeof value.size === 'number';
}

/** A quick test on the text of `JSON.stringify`. If it is false, the value names no file. */
export function mayNameFiles(json: string): boolean {
  return json.includes('"$file":');
}

/**
 * Everything in a JSON value that claims to be a file, outermost first. Other systems use the key `$file` too, so
 * an object counts only if it has an id of ours, or the other three fields.
 */
export function filesIn(value: unknown, root = ''): Named[] {
  const found: Named[] = [];
  // Not recursive, since a tool's result may be nested to any depth.
  const places: Place[] = typeof value === 'object' && value !== null ? [{ part: value, key: root }] : [];
  for (const place of places) {
    const { part } = place;
    if ('$file' in part && typeof part.$file === 'string' && (isFileId(part.$file) || isFileRef(part))) {
      found.push({ file: part as Named['file'], field: fieldOf(place) });
    }
    for (const key in part) {
      const member = Reflect.get(part, key);
      if (typeof member === 'object' && member !== null) places.push({ part: member, key, parent: place });
    }
  }
  return found;
}

interface Place {
  part: object;
  key: string;
  parent?: Place;
}

/** The last 20 keys. */
function fieldOf(place: Place): string {
  const keys: string[] = [];
  for (let at: Place | undefined = place; at && keys.length < 20; at = at.parent) keys.unshift(at.key);
  return keys.filter(Boolean).join('.');
}

export function idsOf(named: Named[]): string[] {
  return [...new Set(named.map(({ file }) => file.$file))].filter(isFileId);
}

/** Compares references with the files that their writer may use. One that is missing and one that is hidden read alike. */
export function wrongReferences(named: Named[], usable: FileRef[], who: string): FieldError[] {
  const stored = new Map(usable.map((file) => [file.$file, file]));
  return named.flatMap(({ file, field }) => {
    const real = stored.get(file.$file);
    if (!real) return { field, message: `is not a file that ${who} may read, or it has expired` };
    const same = file.name === real.name && file.type === real.type && file.size === real.size;
    return same ? [] : { field, message: `must be the file's reference unchanged: ${JSON.stringify(real)}` };
  });
}

/** The well-formed references in a value, each once. */
export function refsIn(value: unknown): FileRef[] {
  const refs = filesIn(value).flatMap(({ file }) => (isFileRef(file) && isFileId(file.$file) ? [file as FileRef] : []));
  return [...new Map(refs.map(({ $file, name, type, size }) => [$file, { $file, name, type, size }])).values()];
}

/** JSON for a person, with each file as its name and size. An object with more fields stays whole, to hide nothing. */
export function showFiles(value: unknown, indent?: number): string {
  const shown = (part: unknown) => (isFileRef(part) && Object.keys(part).length === 4 ? describeFile(part) : part);
  return JSON.stringify(value, (_key, part) => shown(part), indent) ?? '';
}
