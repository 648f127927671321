import { randomUUID } from 'node:crypto';
import { toWire } from '../../domain/base/digits.ts';
import { isRecord } from '../../domain/base/json.ts';
import type { JsonSchema } from '../../domain/base/schema.ts';
import { mapFileArguments } from '../../domain/files/arguments.ts';
import type { FileRef } from '../../domain/files/file.ts';
import { filesIn, isFileRef } from '../../domain/files/references.ts';
import { Base64Slots, type BodyPart } from '../files/streamed-body.ts';
import { invalid } from './address.ts';
import { textOf } from './openapi/styles.ts';

/** A request's body, with the headers that describe it. */
export interface Payload {
  headers: Record<string, string>;
  body: BodyPart[];
}

/** The input with a slot for the base64 of each file that its schema takes, and the function that fills them in. */
export function withBase64(schema: JsonSchema, input: unknown) {
  const slots = new Base64Slots();
  return {
    value: mapFileArguments(schema, input, (file) => slots.slotFor(file)),
    fill: (text: string) => slots.fill(text),
  };
}

/** A file as the whole body. */
export function rawPayload(file: FileRef, type = file.type): Payload {
  const encoded = encodeURIComponent(file.name).replace(/['()*]/g, (sign) => `%${sign.charCodeAt(0).toString(16)}`);
  return {
    headers: { 'content-type': type, 'content-disposition': `attachment; filename*=UTF-8''${encoded}` },
    body: [{ file }],
  };
}

/**
 * A list repeats its name. Not `FormData`, which changes line ends, makes a file of any part that has a type, and needs
 * each file in memory.
 */
export function multipartPayload(
  root: string,
  fields: [string, unknown][],
  isJson: (name: string, field: unknown) => boolean = (_name, field) => isRecord(field),
): Payload {
  const boundary = randomUUID();
  const quoted = (text: string) => `"${text.replace(/["\\\r\n]/g, encodeURIComponent)}"`;
  const parts = fields.flatMap(([name, field]) =>
    [field].flat().flatMap((item): BodyPart[] => {
      const head = `--${boundary}\r\nContent-Disposition: form-data; name=${quoted(name)}`;
      if (isFileRef(item)) {
        return [`${head}; filename=${quoted(item.name)}\r\nContent-Type: ${item.type}\r\n\r\n`, { file: item }, '\r\n'];
      }
      const path = root ? `${root}.${name}` : name;
      if (filesIn(item).length > 0) throw invalid(path, 'holds a file inside it, and a form takes one only as a field');
      const rest = isJson(name, item)
        ? `Content-Type: application/json\r\n\r\n${toWire(JSON.stringify(item))}`
        : `\r\n${textOf(item)}`;
      return [wellFormed(root || name, `${head}\r\n${rest}\r\n`)];
    }),
  );
  return {
    headers: { 'content-type': `multipart/form-data; boundary=${boundary}` },
    body: [...parts, `--${boundary}--\r\n`],
  };
}

export function wellFormed(field: string, text: string): string {
  if (!text.isWellFormed()) throw invalid(field, 'is not valid Unicode');
  return text;
}
