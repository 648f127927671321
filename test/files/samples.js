import { randomBytes } from 'node:crypto';
import { crc32, deflateSync } from 'node:zlib';
import { PDFDocument } from 'pdf-lib';
import { pdf } from '../docsvc/files.js';

/** A black PNG. */
export function png(width = 56, height = 28) {
  const number = (value) => Buffer.from(value.toString(16).padStart(8, '0'), 'hex');
  const chunk = (name, ...data) => {
    const named = Buffer.concat([Buffer.from(name), ...data]);
    return [number(named.length - 4), named, number(crc32(named))];
  };
  return Buffer.concat([
    Buffer.from('\x89PNG\r\n\x1a\n', 'latin1'),
    ...chunk('IHDR', number(width), number(height), Buffer.from([8, 0, 0, 0, 0])),
    ...chunk('IDAT', deflateSync(Buffer.alloc((width + 1) * height))),
    ...chunk('IEND'),
  ]);
}

/** A PDF with this line on each page, and `padding` bytes that no page uses. */
export async function invoice(line, { pages = 1, padding = 0 } = {}) {
  const document = await PDFDocument.load(await pdf(...Array(pages).fill(line ? [[line, 72, 400]] : [])));
  document.context.register(document.context.stream(randomBytes(padding)));
  return Buffer.from(await document.save());
}
