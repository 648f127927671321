import { hash } from 'node:crypto';
import { z } from 'zod';
import { DocumentSettings } from '../../domain/knowledge/document.ts';
import { FILE_TEXT_LIMIT, IMAGE_TYPES } from '../../domain/models/media.ts';
import { FileReader } from '../../services/files/file-reader.ts';
import type { ReceivedFile, ReceivedMessage, ReceivedRequest } from './script.ts';

type Part = { text: string } | ReceivedFile;

/** As Claude's standard models count: a token for each square of 28 pixels, after shrinking to this many. */
const IMAGE = { patchPixels: 28, mostTokens: 1568 };
const ANTHROPIC = { imageBytes: 3.75 * 2 ** 20, pixels: 8000, pages: 100 };

export const Base64 = z.string().transform((data, context) => {
  const bytes = Buffer.from(data, 'base64');
  if (!data || bytes.toString('base64') !== data) context.addIssue('must be base64');
  return bytes;
});

function dataUrl(types: readonly string[]) {
  return z
    .string()
    .transform((url, context) => {
      const type = types.find((each) => url.startsWith(`data:${each};base64,`));
      if (!type) context.addIssue(`must be a base64 data URL of ${types.join(' or ')}`);
      return { type: type ?? '', bytes: url.slice(url.indexOf(',') + 1) };
    })
    .pipe(z.object({ type: z.string(), bytes: Base64 }));
}

export const ImageUrl = dataUrl(IMAGE_TYPES);
export const PdfUrl = dataUrl(['application/pdf']);

/** Content that is text, or a list of texts and files. */
export function contentOf(part: z.ZodType<Part>) {
  return z.unknown().transform((content, context) => {
    if (typeof content === 'string') return { text: content };
    const { data = [], error } = z.array(part).safeParse(content);
    for (const issue of error?.issues ?? []) context.addIssue({ ...issue });
    return joinParts(data);
  });
}

export function joinParts(parts: Part[]): Pick<ReceivedMessage, 'text' | 'files'> {
  const files = parts.filter((part) => 'bytes' in part);
  const texts = parts.flatMap((part) => ('bytes' in part ? [] : part.text));
  return files.length > 0 ? { text: texts.join('\n'), files } : { text: texts.join('') };
}

export function fileTokens({ pages, text = '', width = 0, height = 0 }: ReceivedFile): number {
  if (pages) return pages * IMAGE.mostTokens + Math.ceil(text.length / 4);
  return Math.min(Math.ceil(width / IMAGE.patchPixels) * Math.ceil(height / IMAGE.patchPixels), IMAGE.mostTokens);
}

/** Opens a request's files, as a provider does, and adds what it finds to them. */
export class FileChecker {
  readonly #reader = new FileReader(DocumentSettings.parse({}));
  /** Each turn sends the earlier files again. */
  readonly #opened = new Map<string, Promise<Partial<ReceivedFile>>>();

  /** Throws for a file that is not what its type says, or is over the provider's limits. */
  async check({ api, messages }: ReceivedRequest): Promise<void> {
    const files = messages.flatMap(({ files = [] }) => files);
    for (const file of files) {
      const key = file.type + hash('sha256', file.bytes);
      if (!this.#opened.has(key)) this.#opened.set(key, this.#open(file));
      Object.assign(file, await this.#opened.get(key));
    }
    if (api !== 'anthropic') return;
    const { imageBytes, pixels, pages } = ANTHROPIC;
    if (
      files.some(
        ({ width, height = 0, bytes }) => width && (bytes.length > imageBytes || Math.max(width, height) > pixels),
      )
    ) {
      throw new Error(`An image may have at most 5 MB of base64, and ${pixels} pixels a side.`);
    }
    if (files.reduce((sum, file) => sum + (file.pages ?? 0), 0) > pages) {
      throw new Error(`A request may have at most ${pages} pages of PDFs.`);
    }
  }

  stop(): void {
    void this.#reader.stop();
  }

  async #open({ type, bytes }: ReceivedFile): Promise<Partial<ReceivedFile>> {
    const source = { name: '', type, load: async () => bytes };
    const measure = await this.#reader.measure(source);
    if ('unreadable' in measure) throw new Error(measure.unreadable);
    if (measure.kind === 'image' && measure.type === type) return { width: measure.width, height: measure.height };
    if (measure.kind !== 'pdf' || type !== 'application/pdf') throw new Error(`A file's bytes are not valid ${type}.`);
    const excerpt = await this.#reader.excerpt(source, 0, FILE_TEXT_LIMIT);
    return { pages: measure.pages, text: 'text' in excerpt ? excerpt.text : '' };
  }
}
