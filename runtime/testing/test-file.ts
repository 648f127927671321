import { randomUUID } from 'node:crypto';
import type { FileRef, NewFile } from '../../domain/files/file.ts';
import { storedType } from '../../domain/files/media-type.ts';

/** What `testFile` was given, by id. */
export const CONTENTS = new Map<string, NewFile>();

/** A reference for an input, an answer, an edit, an event, a message or a callback. It is uploaded when it is sent. */
export function testFile({ name, type, content }: NewFile & { content: string | Uint8Array }): FileRef {
  const $file = randomUUID();
  CONTENTS.set($file, { name, type, content });
  return { $file, name, type: storedType(type) ?? type, size: Buffer.byteLength(content) };
}
