import { isUtf8 } from 'node:buffer';
import { Problem } from '../../domain/problem.ts';

const BYTE_ORDER_MARKS = [
  ['\xff\xfe\0\0', 'utf-32'],
  ['\0\0\xfe\xff', 'utf-32'],
  ['\xef\xbb\xbf', 'utf-8'],
  ['\xff\xfe', 'utf-16le'],
  ['\xfe\xff', 'utf-16be'],
] as const;

const SIGNATURES = [
  ['%PDF-', 'a PDF'],
  ['PK\x03\x04', 'a ZIP archive or an Office file (DOCX, XLSX)'],
  ['\xd0\xcf\x11\xe0', 'an old or encrypted Office file (DOC, XLS)'],
  ['\x1f\x8b', 'a gzip archive'],
  ['\x89PNG', 'a PNG image'],
  ['\xff\xd8\xff', 'a JPEG image'],
  ['GIF87a', 'a GIF image'],
  ['GIF89a', 'a GIF image'],
] as const;

/** Bytes 0x80 to 0x9F. Some releases of Node decode Windows-1252 as Latin-1, which has control codes there. */
const WINDOWS_1252 = '€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8dŽ\x8f\x90‘’“”•–—˜™š›œ\x9džŸ';

const SAMPLE_BYTES = 4096;
const SAVE_AS_UTF8 = 'Save it as UTF-8.';

/**
 * A text file as people save it. The encoding is that of its byte order mark, else the declared charset, else
 * UTF-16 if it looks so, else UTF-8, else Windows-1252. The result fits PostgreSQL: no U+0000, no lone surrogate.
 */
export function decodeText(bytes: Uint8Array, contentType?: string): string {
  const start = latin1(bytes.subarray(0, 8));
  const format = SIGNATURES.find(([signature]) => start.startsWith(signature));
  if (format) throw unreadable(`The file is ${format[1]}, not text.`);

  const marked = BYTE_ORDER_MARKS.find(([mark]) => start.startsWith(mark))?.[1];
  const encoding = marked ?? declaredEncoding(contentType) ?? unmarkedUtf16(bytes);
  const nul = encoding?.startsWith('utf-') ? -1 : bytes.indexOf(0);
  if (nul >= 0) throw binary(latin1(bytes), nul);

  const text = encoding ? decodeAs(encoding, bytes) : decodeUnlabelled(bytes);
  if (text.includes('\0')) throw binary(text, text.indexOf('\0'));
  return text;
}

/** Clients send "utf-8" whatever the file holds, and "utf-16" gives no byte order, so neither settles anything. */
function declaredEncoding(contentType = ''): string | undefined {
  const label = /;\s*charset\s*=\s*"?([^\s";]+)/i.exec(contentType)?.[1];
  return label && !/^(utf-?8|utf-?16|(us-)?ascii)$/i.test(label) ? decoderFor(label).encoding : undefined;
}

/** Spaces, line ends and Latin letters leave zeros in every other byte, which 8-bit text never has. */
function unmarkedUtf16(bytes: Uint8Array): string | undefined {
  const sample = bytes.subarray(0, SAMPLE_BYTES);
  if (bytes.length % 2 === 1 || !sample.includes(0)) return undefined;
  const [best] = ['utf-16le', 'utf-16be']
    .map((encoding) => {
      const text = new TextDecoder(encoding).decode(sample);
      return { encoding, text, asciiShare: count(text, /[\t\n\r -~]/g) / text.length };
    })
    .sort((a, b) => b.asciiShare - a.asciiShare);
  if (!best || best.text.includes('\0')) return undefined;
  return best.asciiShare > (/[\n ]/.test(best.text) ? 0.02 : 0.5) ? best.encoding : undefined;
}

function decodeAs(encoding: string, bytes: Uint8Array): string {
  if (encoding === 'windows-1252') return windows1252(bytes);
  const decoder = decoderFor(encoding);
  try {
    return decoder.decode(bytes);
  } catch {
    throw damaged(encoding, new TextDecoder(encoding).decode(bytes));
  }
}

/** Reading anything at all as Windows-1252 would garble it in silence, so what is plainly something else is refused. */
function decodeUnlabelled(bytes: Uint8Array): string {
  if (isUtf8(bytes)) return new TextDecoder().decode(bytes);

  const raw = latin1(bytes);
  const highBytes = count(raw, /[\x80-\xff]/g);
  // Western languages put accented letters among plain ones; other scripts make whole words of high bytes.
  const inRuns = highBytes - count(raw.replace(/[\x80-\xff]{4,}/g, ''), /[\x80-\xff]/g);
  const asUtf8 = new TextDecoder().decode(bytes);
  if (count(asUtf8, /[^\p{ASCII}\uFFFD]/gu) >= count(asUtf8, /\uFFFD/g)) throw damaged('utf-8', asUtf8);
  if (inRuns > highBytes / 2) {
    throw unreadable(`The file is not UTF-8, UTF-16 or Windows-1252. ${SAVE_AS_UTF8} Or declare its charset.`);
  }
  return windows1252(bytes);
}

function decoderFor(label: string): InstanceType<typeof TextDecoder> {
  try {
    return new TextDecoder(label, { fatal: true });
  } catch {
    throw unreadable(`The encoding "${label}" is not supported. ${SAVE_AS_UTF8}`);
  }
}

function windows1252(bytes: Uint8Array): string {
  return latin1(bytes).replace(/[\x80-\x9f]/g, (byte) => WINDOWS_1252.charAt(byte.charCodeAt(0) - 0x80));
}

function latin1(bytes: Uint8Array): string {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString('latin1');
}

function count(text: string, pattern: RegExp): number {
  return text.length - text.replace(pattern, '').length;
}

function lineAt(text: string, offset: number): number {
  return count(text.slice(0, offset), /\n/g) + 1;
}

function binary(text: string, offset: number): Problem {
  return unreadable(`The file is binary, not text: line ${lineAt(text, offset)} holds a NUL character.`);
}

function damaged(encoding: string, text: string): Problem {
  const line = lineAt(text, text.indexOf('\uFFFD'));
  const name = encoding.toUpperCase();
  return unreadable(`Line ${line} is not valid ${name}: the file is cut short or mixes encodings. ${SAVE_AS_UTF8}`);
}

function unreadable(message: string): Problem {
  return new Problem('unreadable_file', message);
}
