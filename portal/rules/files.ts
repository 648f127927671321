import type { FileRef } from '../../client/index.ts';

/** The API's limit, unless it is configured lower. */
export const MAX_FILE_BYTES = 100 * 2 ** 20;

const ID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/;
/** Not SVG, which is a document that can hold scripts. */
const IMAGE = /^image\/(png|jpeg|gif|webp|avif|bmp)$/;

/** What a file field takes. */
export interface FileRules {
  accept?: string[];
  maxBytes?: number;
}

/** An object with more fields than a reference has is none, so that showing it as a link hides nothing. */
export function isFile(value: unknown): value is FileRef {
  const { $file, name, type, size, ...more } = Object(value) as Partial<FileRef>;
  const typed = typeof name === 'string' && typeof type === 'string' && typeof size === 'number';
  return typed && typeof $file === 'string' && ID.test($file) && Object.keys(more).length === 0;
}

/** The files in a value, each once, outermost first. */
export function filesIn(value: unknown): FileRef[] {
  const files = new Map<string, FileRef>();
  const parts = [value];
  for (const part of parts) {
    if (typeof part !== 'object' || part === null) continue;
    if ('$file' in part && isFile(part)) files.set(part.$file, part);
    else for (const member of Object.values(part)) parts.push(member);
  }
  return [...files.values()];
}

export function previewOf({ type }: FileRef): 'pdf' | 'image' | undefined {
  return type === 'application/pdf' ? 'pdf' : IMAGE.test(type) ? 'image' : undefined;
}

export function urlOf({ $file }: FileRef): string {
  return `/v1/files/${$file}`;
}

export function sizeOf(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(bytes || 1) / 10), 3);
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${['bytes', 'KB', 'MB', 'GB'][power]}`;
}

/** Such as "PDF or image". */
export function typeNames(accept: string[]): string {
  const names = accept.map((type) =>
    type.endsWith('/*') ? type.slice(0, -2) : type.replace(/.*\/(\w{3,4})$/, (_, kind) => kind.toUpperCase()),
  );
  return new Intl.ListFormat('en-GB', { type: 'disjunction' }).format(names);
}

/** Why a field would refuse this file, so that nobody waits for its upload to find out. */
export function whyRefused({ type, size }: { type: string; size: number }, rules: FileRules): string | undefined {
  const { accept, maxBytes = MAX_FILE_BYTES } = rules;
  if (size > maxBytes) return `It has ${sizeOf(size)}, and the limit is ${sizeOf(maxBytes)}.`;
  const fits = (wanted: string) => (wanted.endsWith('/*') ? type.startsWith(wanted.slice(0, -1)) : type === wanted);
  return !accept || accept.some(fits) ? undefined : `Its type must be ${typeNames(accept)}.`;
}
