import { isUtf8 } from 'node:buffer';
import { legacyHookDecode, normalizeEncoding, TextDecoder } from '@exodus/bytes/encoding.js';
import { getEncoding } from 'encoding-sniffer/sniffer';
import { MIMEType } from 'whatwg-mimetype';
import { Problem } from '../../domain/base/problem.ts';

const NOT_TEXT = [
  { start: '%PDF-', what: 'a PDF', type: 'application/pdf' },
  { start: 'PK\x03\x04', what: 'a ZIP archive or an Office file (DOCX, XLSX)' },
  { start: '\xd0\xcf\x11\xe0', what: 'an old or encrypted Office file (DOC, XLS)' },
  { start: '\x1f\x8b', what: 'a gzip archive' },
  { start: '\x89PNG', what: 'a PNG image', type: 'image/png' },
  { start: '\xff\xd8\xff', what: 'a JPEG image', type: 'image/jpeg' },
  { start: 'GIF87a', what: 'a GIF image', type: 'image/gif' },
  { start: 'GIF89a', what: 'a GIF image', type: 'image/gif' },
];

/** The binary format that the first bytes announce, if any. A container of many formats has no `type`. */
export function signatureOf(bytes: Uint8Array): { what: string; type?: string } | undefined {
  const head = String.fromCharCode(...bytes.subarray(0, 8));
  return NOT_TEXT.find(({ start }) => head.startsWith(start));
}

/** Clients send "utf-8" whatever the file holds, and "utf-16" gives no byte order, so neither settles anything. */
const VAGUE_CHARSET = /^(utf-?8|utf-?16|(us-)?ascii)$/i;

/**
 * By the HTML standard's rules: a byte order mark, else `charset`, else UTF-8 if the bytes are valid in it, else a
 * `<meta>` or XML declaration, else Windows-1252. Statistical detectors misread files with few accented letters.
 */
export function encodingOf(bytes: Uint8Array, charset?: string): string {
  const transportLayerEncodingLabel = isUtf8(bytes) ? 'utf-8' : undefined;
  return getEncoding(bytes, { userEncoding: charset, transportLayerEncodingLabel, maxBytes: 4096 });
}

/** The text of a file, or a refusal that names the cause. The result fits PostgreSQL: no U+0000, no lone surrogate. */
export function decodeText(bytes: Uint8Array, contentType = ''): string {
  const format = signatureOf(bytes);
  if (format) throw new Problem('unreadable_file', `The file is ${format.what}, not text.`);
  const charset = charsetOf(contentType);
  if (charset && !normalizeEncoding(charset)) throw unreadable(`The encoding "${charset}" is not supported.`);

  const text = decode(bytes, encodingOf(bytes, charset));
  if (text.includes('\0')) {
    const cause = 'The file is binary, UTF-32, or UTF-16 with no byte order mark';
    throw unreadable(`${cause}: line ${lineOf(text, '\0')} holds a NUL character.`);
  }
  return text;
}

/** Whether Windows-1252 was assumed for bytes that no Western text has: five accents in a row, or UTF-8's pairs. */
export function isMisread(bytes: Uint8Array, contentType = ''): boolean {
  if (normalizeEncoding(encodingOf(bytes, charsetOf(contentType))) !== 'windows-1252') return false;
  return /(?!(.)\1)[\x80-\x9f\xa1-\xff]{5}|\xc3[\x80-\xbf]/.test(Buffer.from(bytes).toString('latin1'));
}

function charsetOf(contentType: string): string | undefined {
  return MIMEType.parse(contentType)?.parameters.get('charset')?.replace(VAGUE_CHARSET, '');
}

/** Not with Node's own decoder, which in Node.js 20 reads Windows-1252 as Latin-1. */
function decode(bytes: Uint8Array, encoding: string): string {
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    const line = lineOf(legacyHookDecode(bytes, encoding), '\uFFFD');
    throw unreadable(`Line ${line} is not valid ${encoding}: the file is cut short or mixes encodings.`);
  }
}

function lineOf(text: string, character: string): number {
  return text.slice(0, text.indexOf(character)).split('\n').length;
}

function unreadable(cause: string): Problem {
  return new Problem('unreadable_file', `${cause} Save it as UTF-8.`);
}
