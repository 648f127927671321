// What `FileReader` runs in its child processes, since a file can make a parser hang or exhaust memory.
import { imageMeta } from 'image-meta';
import { boundary, excerpt } from '../../domain/base/text.ts';
import { type Excerpt, type Measure, PER_REQUEST } from '../../domain/models/media.ts';
import { readerOf } from '../docsvc/parse.ts';
import { decodeText, signatureOf } from './text.ts';

export interface Inspected {
  name: string;
  type: string;
  bytes: Uint8Array;
  /** Asks for this part of the text, in place of the file's measure. */
  part?: { offset: number; limit: number };
}

export async function inspect(file: Inspected): Promise<Measure | Excerpt> {
  if (!file.part) return measure(file);
  const { text, warnings = [] } = await textOf(file);
  const start = boundary(text, Math.min(file.part.offset, text.length));
  const end = boundary(text, Math.min(start + file.part.limit, text.length));
  return { text: excerpt(text, start, end), end, length: text.length, warnings };
}

async function measure(file: Inspected): Promise<Measure> {
  if (isPdf(file)) {
    const { measurePdf } = await import('../docsvc/formats/pdf-pages.ts');
    return { kind: 'pdf', ...(await measurePdf(file.bytes, PER_REQUEST.pages)) };
  }
  // Some image formats have a signature as short as "BM", which a text may begin with too.
  if (!file.bytes.subarray(0, 1024).includes(0)) return { kind: 'other' };
  try {
    const { type, width, height, animated } = imageMeta(file.bytes);
    return { kind: 'image', type: `image/${type === 'jpg' ? 'jpeg' : type}`, width, height, animated };
  } catch {
    return { kind: 'other' };
  }
}

/** PDF readers accept other bytes before the signature. */
function isPdf({ type, bytes }: Inspected): boolean {
  const isLate = type === 'application/pdf' && Buffer.from(bytes.subarray(0, 1024)).includes('%PDF-');
  return isLate || signatureOf(bytes)?.type === 'application/pdf';
}

/** Text that needs no extraction, such as CSV, JSON or Markdown, is given as it is written. */
async function textOf(file: Inspected): Promise<{ text: string; warnings?: string[] }> {
  const { name: id, bytes } = file;
  const contentType = isPdf(file) ? 'application/pdf' : file.type;
  const format = bytes.length > 0 ? readerOf({ id, bytes, contentType }) : undefined;
  const isWritten = !format || format.name === 'text' || format.name === 'markdown';
  return isWritten ? { text: decodeText(bytes, contentType) } : format.read(bytes, contentType);
}
