import { z } from 'zod';
import { durationMs } from '../base/duration.ts';

export const MAX_FILE_BYTES = 100 * 2 ** 20;
/** In a goal or a message. */
export const MAX_FILES = 100;

/** Direction overrides are refused, since they can make `fdp.exe` read as `exe.pdf`. */
export const FileName = z
  .string()
  .min(1)
  .max(255)
  .refine((text) => !/[\p{Cc}\p{Cs}\u202a-\u202e\u2066-\u2069]/u.test(text), 'must be printable text');

/** A file as a value. The bytes are stored once, and only this travels. */
export const FileRef = z
  .strictObject({
    $file: z.string().describe('Its id.'),
    name: z.string(),
    type: z.string().describe('Its media type, such as application/pdf.'),
    size: z.int().min(0).describe('In bytes.'),
  })
  .meta({ id: 'File' });
export type FileRef = z.infer<typeof FileRef>;

export const FileSettings = z.strictObject({
  /** The largest file. */
  maxBytes: z.int().min(1).max(MAX_FILE_BYTES).default(MAX_FILE_BYTES),
  /** How long a file is kept while no mission names it. Less loses the upload of a form that was left open. */
  keepUnattached: durationMs('24h', '1s'),
  /** What one caller, or the tools of one mission, may have stored that no mission names yet. */
  unattachedFiles: z.int().min(1).default(1000),
  unattachedBytes: z
    .int()
    .min(1)
    .default(10 * 2 ** 30),
});
export type FileSettings = z.infer<typeof FileSettings>;

export interface NewFile {
  name: string;
  /** A media type, such as `application/pdf`. */
  type: string;
  /** Text is stored as UTF-8. A Node.js or web stream is stored as it arrives. */
  content: string | Uint8Array | AsyncIterable<Uint8Array | string>;
}

/** The files that one mission may use: those that it names, and those that its tools have created. */
export interface MissionFiles {
  /** All of the bytes, in memory. */
  read(file: FileRef): Promise<Buffer>;
  /** The bytes in pieces of 512 KiB, each fetched when it is asked for. */
  stream(file: FileRef): Promise<AsyncIterable<Buffer>>;
  /** Stores a file. Put the reference in the result: a file that nothing names expires. */
  create(file: NewFile): Promise<FileRef>;
}

/** Such as `invoice.pdf (1.2 MB)`. */
export function describeFile({ name, size }: Pick<FileRef, 'name' | 'size'>): string {
  const power = Math.min(Math.floor(Math.log2(size || 1) / 10), 3);
  return `${name} (${Number((size / 1024 ** power).toFixed(1))} ${['bytes', 'KB', 'MB', 'GB'][power]})`;
}
