import type { FileRef } from '../files/file.ts';
import { defaultAccepts, defaultImageTokens } from './families.ts';
import type { MediaKind } from './model.ts';
import type { ModelSpec } from './turn.ts';

/** What a file's bytes show it to be, whatever its name and type say. */
export type Measure =
  | { kind: 'image'; type: string; width: number; height: number; animated?: boolean }
  | { kind: 'pdf'; pages: number; textBytes: number; encrypted: boolean }
  | { kind: 'other' };

/** A part of a file's text, which has `length` characters in all. */
export interface Excerpt {
  text: string;
  end: number;
  length: number;
  /** Content that the file has but the text lacks. */
  warnings: string[];
}

/** Why a file could not be read. */
export type Unreadable = { unreadable: string };

/** Reads one mission's files. */
export interface FileInspector {
  measure(file: FileRef): Promise<Measure | Unreadable>;
  excerpt(file: FileRef, offset: number, limit: number): Promise<Excerpt | Unreadable>;
}

/** A file that a message holds. */
export interface Attached {
  file: FileRef;
  /** Set if the model asked for the file by `read_result`. */
  offset?: number;
  /** Set after a context overflow: show only text, of at most this many characters. */
  shrunkTo?: number;
}

/** How a turn showed a file to its model. */
export interface ShownFile {
  id: string;
  name: string;
  as: MediaKind | 'text' | 'nothing';
  /** What the model did not get, and why. It was told the same. */
  note?: string;
}

/** For one request. The first three keep it within what both OpenAI and Anthropic take, with base64's extra third. */
export const PER_REQUEST = { images: 20, pages: 100, bytes: 20 * 2 ** 20, characters: 1_000_000, files: 200 };
/** Of one file's text at a time. */
export const FILE_TEXT_LIMIT = 100_000;
/** A larger file is not opened. */
export const MAX_READ_BYTES = 32 * 2 ** 20;

export const IMAGE_TYPES = ['image/png', 'image/jpeg', 'image/gif', 'image/webp'] as const;
/** Anthropic's limits. Its 5 MB are of base64. */
const CLAUDE_IMAGE = { bytes: 3.75 * 2 ** 20, pixels: 8000 };

/** What an image or a page usually costs, for the estimate of whether a prompt fits. */
const LIKELY_IMAGE_TOKENS = 1500;
export const BYTES_PER_TOKEN = 4;

type Viewer = Pick<ModelSpec, 'api' | 'model' | 'accepts' | 'imageTokens'>;
export type MediaMeasure = Exclude<Measure, { kind: 'other' }>;

/** Providers charge for a picture of each page of a PDF, and for its text. A token of text is at least a byte. */
export function tokensOf(measure: MediaMeasure, spec: Viewer): { most: number; likely: number } {
  const { pages, textBytes } = measure.kind === 'pdf' ? measure : { pages: 1, textBytes: 0 };
  const each = imageTokensOf(spec);
  return {
    most: pages * each + textBytes,
    likely: pages * Math.min(each, LIKELY_IMAGE_TOKENS) + Math.ceil(textBytes / BYTES_PER_TOKEN),
  };
}

export function imageTokensOf(spec: Viewer): number {
  return spec.imageTokens ?? defaultImageTokens(spec.model);
}

/** Why this model cannot be sent the file as it is, if it cannot. */
export function objection(spec: Viewer, { size }: FileRef, measure: MediaMeasure): string | undefined {
  const { api, model, accepts = defaultAccepts(spec) } = spec;
  if (!accepts.includes(measure.kind)) return `This model takes no ${measure.kind === 'pdf' ? 'PDFs' : 'images'}.`;
  if (measure.kind === 'pdf') return measure.encrypted ? 'A model takes no encrypted PDF.' : undefined;
  if (!IMAGE_TYPES.some((type) => type === measure.type)) return 'An image must be PNG, JPEG, GIF or WebP.';
  if (measure.animated) return 'A model takes no animated image.';
  const { bytes, pixels } = CLAUDE_IMAGE;
  const isTooLarge = size > bytes || Math.max(measure.width, measure.height) > pixels;
  return isTooLarge && (api === 'anthropic' || /claude/i.test(model))
    ? `This model takes images of at most ${bytes / 2 ** 20} MB, and ${pixels} pixels a side.`
    : undefined;
}
