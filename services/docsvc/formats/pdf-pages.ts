import { getDocumentProxy } from 'unpdf';
import { messageOf } from '../../../domain/base/failure.ts';
import { Problem } from '../../../domain/base/problem.ts';
import { inPackage } from '../../package.ts';
import { tooLarge, unreadable } from '../outline.ts';
import type { Omission } from './omissions.ts';
import type { Run } from './pdf-lines.ts';

const MAX_PAGES = 5000;
/** How far `%PDF-` may be from the file's start, and `%%EOF` from its end. */
const SLACK_BYTES = 2048;
/** Text that is tilted by more than this is part of no line. From the size below, in points, it is a watermark. */
const MAX_TILT = Math.PI / 18;
const WATERMARK_SIZE = 24;
const FONT_FAILED = /loadFont - \w+ failed|Font ".*" is not available/;

const OPTIONS = {
  stopAtErrors: true,
  isEvalSupported: false,
  // Warnings, for `watchingFonts`.
  verbosity: 1,
  // Chinese, Japanese and Korean fonts often only name one of Adobe's character maps, which the build copies here.
  cMapUrl: `${inPackage('dist/cmaps')}/`,
  cMapPacked: true,
  standardFontDataUrl: undefined,
};

type Pdf = Awaited<ReturnType<typeof getDocumentProxy>>;
type Bookmark = { title: string; items: Bookmark[] };

interface Annotation {
  subtype: string;
  contentsObj?: { str: string };
  alternativeText?: string;
  fieldName?: string;
  fieldValue?: string | string[];
  options?: { exportValue: string; displayValue: string }[];
}

interface PdfPage {
  runs: Run[];
  /** Slanted labels, as on a chart's axis or above a table's columns. */
  tilted: string[];
  notes: string[];
  omissions: Omission[];
  lostFont: boolean;
}

export interface PdfContent {
  pages: PdfPage[];
  attachments: number;
  /** An XFA form, whose pages only ask for Adobe Reader. */
  isDynamicForm: boolean;
  title?: string;
  bookmarks: { title: string; depth: number }[];
}

/** What is drawn on each page, as PDF.js reads it. */
export function openPdf(bytes: Uint8Array): Promise<PdfContent> {
  return withPdf(bytes, OPTIONS, async (pdf) => {
    if (pdf.numPages > MAX_PAGES) throw tooLarge(`${MAX_PAGES} pages`);
    const pages: PdfContent['pages'] = [];
    for (let number = 1; number <= pdf.numPages; number++) pages.push(await readPage(pdf, number));
    const info: Record<string, unknown> = { ...(await pdf.getMetadata()).info };
    const attachments = Object.keys((await pdf.getAttachments()) ?? {}).length;
    const isDynamicForm = Boolean(info.IsXFAPresent && !info.IsAcroFormPresent);
    const bookmarks = flatten((await pdf.getOutline()) ?? [], 0);
    return {
      pages,
      bookmarks,
      attachments,
      isDynamicForm,
      title: typeof info.Title === 'string' ? info.Title : undefined,
    };
  });
}

/** The size of a PDF as a model's provider sees it. The text of one with over `maxPages` is not counted. */
export function measurePdf(bytes: Uint8Array, maxPages: number) {
  return withPdf(bytes, { ...OPTIONS, stopAtErrors: false }, async (pdf) => {
    const pages = pdf.numPages;
    let textBytes = 0;
    for (let number = 1; number <= pages && pages <= maxPages; number++) {
      const { items } = await (await pdf.getPage(number)).getTextContent();
      for (const item of items) if ('str' in item) textBytes += Buffer.byteLength(item.str) + 1;
    }
    const info: Record<string, unknown> = { ...(await pdf.getMetadata()).info };
    return { pages, textBytes, encrypted: Boolean(info.EncryptFilterName) };
  });
}

async function withPdf<Result>(bytes: Uint8Array, options: typeof OPTIONS, read: (pdf: Pdf) => Promise<Result>) {
  if (!Buffer.from(bytes.subarray(0, SLACK_BYTES)).includes('%PDF-')) throw unreadable('The file is not a PDF.');
  // PDF.js would silently return only the part that it could recover.
  if (!Buffer.from(bytes.subarray(-SLACK_BYTES)).includes('%%EOF')) throw unreadable('The PDF is cut short.');
  let pdf: Pdf | undefined;
  try {
    pdf = await getDocumentProxy(new Uint8Array(bytes), options);
    return await read(pdf);
  } catch (error) {
    if (error instanceof Problem) throw error;
    const isLocked =
      error instanceof Error && (error.name === 'PasswordException' || /encryption/i.test(error.message));
    throw unreadable(
      isLocked ? 'The PDF is encrypted. Save a copy without its password.' : `The PDF is damaged: ${messageOf(error)}`,
    );
  } finally {
    await pdf?.destroy();
  }
}

async function readPage(pdf: Pdf, number: number): Promise<PdfPage> {
  const page = await pdf.getPage(number);
  const [content, lostFont] = await watchingFonts(() => page.getTextContent());
  const runs: Run[] = [];
  const tilted: string[] = [];
  for (const item of content.items) {
    if (!('str' in item)) continue;
    const [a = 1, b = 0, c = 0, d = 1, x = 0, y = 0]: number[] = item.transform;
    // A column of vertical writing is read as a line that is turned clockwise.
    const [angle, length] = item.dir === 'ttb' ? [Math.atan2(-a, b), item.height] : [Math.atan2(b, a), item.width];
    const turn = (Math.round(angle / (Math.PI / 2)) * Math.PI) / 2;
    const [cos, sin] = [Math.cos(turn), Math.sin(turn)];
    const [left, baseline, size] = [x * cos + y * sin, y * cos - x * sin, Math.hypot(c, d) || 1];
    const opensLine = !(Math.abs(baseline - Number(runs.at(-1)?.y)) < size / 2);
    // Symbol fonts put their bullets, and other fonts their icons, at private code points. Google Docs puts emoji in
    // the private planes.
    const bulleted = item.str.replace(/^[\uf0b7\uf0a7\uf0d8]/, '•').replace(/[\u{f0000}-\u{10ffff}]/gu, '');
    const text = opensLine ? bulleted.replace(/^\p{Co}(?=\s|$)/u, '') : bulleted;
    if (!text.trim()) continue;
    if (Math.abs(angle - turn) <= MAX_TILT)
      runs.push({ text, left, right: left + length, y: baseline, size, font: item.fontName });
    else if (size < WATERMARK_SIZE) tilted.push(text);
  }

  const annotations = (await page.getAnnotations()).filter(({ hidden, password }) => !hidden && !password);
  const omissions = annotations.flatMap(({ subtype, contentsObj }): Omission[] => {
    if (subtype === 'FileAttachment') return ['attachment'];
    return contentsObj?.str && !['FreeText', 'Link', 'Popup', 'Widget'].includes(subtype) ? ['comment'] : [];
  });
  page.cleanup();
  return { runs, tilted, notes: [...new Set(annotations.flatMap(noteOf))], omissions, lostFont };
}

/** What was typed onto the page, or into a field. */
function noteOf({ subtype, contentsObj, alternativeText, fieldName, fieldValue, options = [] }: Annotation): string[] {
  if (subtype === 'FreeText') return contentsObj?.str ? [contentsObj.str] : [];
  if (!fieldValue?.length || fieldValue === 'Off') return [];
  const shown = [fieldValue]
    .flat()
    .map((value) => options.find(({ exportValue }) => exportValue === value)?.displayValue ?? value);
  return [`${alternativeText || fieldName}: ${shown.join(', ')}`];
}

/** Also tells whether a font failed to load. PDF.js then skips its text, and says so only on the console. */
async function watchingFonts<Result>(read: () => Promise<Result>): Promise<[Result, boolean]> {
  const { warn } = console;
  let failed = false;
  console.warn = (message) => {
    failed ||= FONT_FAILED.test(message);
  };
  try {
    return [await read(), failed];
  } finally {
    console.warn = warn;
  }
}

function flatten(bookmarks: Bookmark[], depth: number): PdfContent['bookmarks'] {
  return bookmarks.flatMap(({ title, items }) => [{ title, depth }, ...flatten(items, depth + 1)]);
}
