import { posix } from 'node:path';
import { Problem } from '../../domain/base/problem.ts';
import { clip } from '../../domain/base/text.ts';
import { type DocumentFormat, MAX_TITLE, type Upload } from '../../domain/knowledge/document.ts';
import { decodeText, isMisread } from '../files/text.ts';
import { readMarkdown, readText } from './formats/markdown.ts';
import { type Outline, oneLine, tooLarge, unreadable } from './outline.ts';
import { toPassages } from './passages.ts';
import { type IndexedPassage, withWords } from './words.ts';

const MAX_PASSAGES = 20_000;

/** What clients send when nobody chose a type. The file's name decides then. */
const UNSPECIFIC_TYPES = ['', 'application/octet-stream', 'application/x-www-form-urlencoded', 'application/zip'];

interface Format {
  name: DocumentFormat;
  types: string[];
  extensions: string[];
  read(bytes: Uint8Array, contentType?: string): Outline | Promise<Outline>;
}

// The larger readers are loaded when first needed.
const FORMATS: Format[] = [
  {
    name: 'markdown',
    types: ['text/markdown', 'text/x-markdown'],
    extensions: ['.md', '.markdown'],
    read: (...file) => decoded(readMarkdown, ...file),
  },
  { name: 'text', types: ['text/plain'], extensions: ['.txt', ''], read: (...file) => decoded(readText, ...file) },
  {
    name: 'html',
    types: ['text/html', 'application/xhtml+xml', 'multipart/related', 'application/x-mimearchive'],
    extensions: ['.html', '.htm', '.xhtml', '.mht', '.mhtml'],
    read: async (bytes, type) =>
      isWebArchive(bytes)
        ? (await import('./formats/web-archive.ts')).readWebArchive(bytes)
        : decoded((await import('./formats/html.ts')).readPage, bytes, type),
  },
  {
    name: 'pdf',
    types: ['application/pdf', 'application/x-pdf'],
    extensions: ['.pdf'],
    read: async (bytes) => (await import('./formats/pdf.ts')).readPdf(bytes),
  },
  {
    name: 'docx',
    types: ['application/vnd.openxmlformats-officedocument.wordprocessingml.document'],
    extensions: ['.docx'],
    read: async (bytes) => (await import('./formats/docx.ts')).readDocx(bytes),
  },
];

export interface ParsedDocument {
  title: string;
  format: DocumentFormat;
  text: string;
  pages?: number;
  warnings: string[];
  passages: IndexedPassage[];
}

/** A file can make this hang or exhaust memory, so the API calls it only through `Readers`. */
export async function parseUpload(upload: Upload): Promise<ParsedDocument> {
  const { name: format, read } = formatOf(upload);
  if (upload.bytes.length === 0) throw unreadable('The file is empty.');
  const outline = await read(upload.bytes, upload.contentType);
  const passages = toPassages(outline);
  if (passages.length > MAX_PASSAGES) throw tooLarge(`${MAX_PASSAGES} passages`);

  const { text, pages, warnings = [] } = outline;
  const ownTitle = oneLine((outline.title ?? '').replace(/\p{Cc}/gu, ' ')) || oneLine(openingHeading(outline, format));
  const title = upload.title ?? clip(ownTitle || posix.parse(upload.id).name, MAX_TITLE);
  return { title, format, text, pages, warnings, passages: passages.map((each) => withWords(each, { title, format })) };
}

/** The top heading, as a title. In a PDF or Word file with several, the first is a chapter such as "Introduction". */
function openingHeading({ blocks }: Outline, format: DocumentFormat): string {
  const [first, second] = blocks.filter(({ heading }) => heading?.level === 1);
  const isChapter = second && (format === 'pdf' || format === 'docx');
  return (first && !isChapter && blocks.indexOf(first) < 3 && first.heading?.text) || '';
}

function decoded(read: (text: string) => Outline, bytes: Uint8Array, contentType?: string): Outline {
  const text = decodeText(bytes, contentType);
  if (!text.trim()) throw unreadable('The file is empty.');
  if (text.startsWith('{\\rtf')) throw unreadable('The file is RTF, not plain text. Save it as DOCX.');
  const outline = read(text);
  if (!isMisread(bytes, contentType)) return outline;
  const warning = 'The file is not UTF-8, and read as Windows-1252 its letters look wrong. Save it as UTF-8.';
  return { ...outline, warnings: [warning, ...(outline.warnings ?? [])] };
}

function isWebArchive(bytes: Uint8Array): boolean {
  const [headers = ''] = Buffer.from(bytes.subarray(0, 4096))
    .toString('latin1')
    .trimStart()
    .split(/\r?\n\r?\n/);
  return (
    /^[\w-]+:/.test(headers) &&
    /^MIME-Version:/im.test(headers) &&
    /^Content-Type:\s*(multipart\/related|text\/html)/im.test(headers)
  );
}

type Labelled = Pick<Upload, 'id' | 'bytes' | 'contentType'>;

function labelsOf({ id, bytes, contentType = '' }: Labelled) {
  // Confluence calls its web archives Word files, by name and by type.
  const type = isWebArchive(bytes) ? 'text/html' : contentType.replace(/;.*/s, '').trim().toLowerCase();
  return { type, extension: posix.extname(id).toLowerCase(), unspecific: UNSPECIFIC_TYPES.includes(type) };
}

export function readerOf(file: Labelled): Format | undefined {
  const { type, extension, unspecific } = labelsOf(file);
  // Many clients call everything text/plain.
  const named = (unspecific || type === 'text/plain') && FORMATS.find((each) => each.extensions.includes(extension));
  return named || FORMATS.find(({ types }) => types.includes(type));
}

function formatOf(upload: Upload): Format {
  const format = readerOf(upload);
  if (format) return format;
  const { type, extension, unspecific } = labelsOf(upload);
  const what = unspecific ? `a ${extension} file` : type;
  throw new Problem('unsupported_media_type', `Cannot read ${what}. Send Markdown, text, HTML, PDF or DOCX.`);
}
