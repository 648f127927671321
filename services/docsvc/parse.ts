import { posix } from 'node:path';
import { type DocumentFormat, MAX_TITLE, type Upload } from '../../domain/document.ts';
import { Problem } from '../../domain/problem.ts';
import { clip } from '../../domain/text.ts';
import { decodeText } from '../files/text.ts';
import { outlineMarkdown, outlineText } from './blocks.ts';
import { type Passage, toPassages } from './passages.ts';

export const MAX_DOCUMENT_BYTES = 5 * 1024 * 1024;
const MAX_PASSAGES = 20_000;

/** What clients send when nobody chose a type. The file's name decides then. */
const UNSPECIFIC_TYPES = ['', 'application/octet-stream', 'application/x-www-form-urlencoded'];

export interface ParsedDocument {
  title: string;
  format: DocumentFormat;
  text: string;
  passages: Passage[];
}

export function parseUpload({ id, bytes, contentType, title }: Upload): ParsedDocument {
  if (bytes.length > MAX_DOCUMENT_BYTES) throw tooLarge(`${MAX_DOCUMENT_BYTES / 2 ** 20} MiB`);
  const format = formatOf(id, contentType);
  const text = decodeText(bytes, contentType);
  if (!text.trim()) throw new Problem('unreadable_file', 'The file is empty.');

  const outline = format === 'markdown' ? outlineMarkdown(text) : outlineText(text);
  const passages = toPassages(text, outline.blocks);
  if (passages.length > MAX_PASSAGES) throw tooLarge(`${MAX_PASSAGES} passages`);
  // YAML escapes can spell what PostgreSQL refuses.
  const ownTitle = outline.title?.replace(/[\s\p{Cc}\p{Cs}]+/gu, ' ').trim();
  return { title: title ?? clip(ownTitle || posix.parse(id).name, MAX_TITLE), format, text, passages };
}

function formatOf(id: string, contentType = ''): DocumentFormat {
  const type = contentType.replace(/;.*/s, '').trim().toLowerCase();
  const extension = posix.extname(id).toLowerCase();
  const unspecific = UNSPECIFIC_TYPES.includes(type);
  if (type === 'text/markdown' || type === 'text/x-markdown') return 'markdown';
  if ((unspecific || type === 'text/plain') && ['.md', '.markdown'].includes(extension)) return 'markdown';
  if (type === 'text/plain' || (unspecific && ['', '.txt'].includes(extension))) return 'text';
  const what = unspecific ? `a ${extension} file` : type;
  throw new Problem('unsupported_media_type', `Cannot read ${what}. Send text/markdown or text/plain.`);
}

function tooLarge(limit: string): Problem {
  return new Problem('too_large', `A document may have at most ${limit}. Split it into several.`);
}
