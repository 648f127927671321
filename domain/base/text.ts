import { z } from 'zod';

/** An identifier chosen by a user: any printable text, so that it fits a text column, a URL and a log line. */
export const Name = z
  .string()
  .min(1)
  .max(200)
  .refine((text) => !/[\p{Cc}\p{Cs}]/u.test(text), 'must be printable text');

/** The name of an agent or a tool. Model providers accept nothing wider. */
export const Slug = z.string().regex(/^[\w-]{1,64}$/, 'must be 1 to 64 letters, digits, "_" or "-"');

/** Escapes U+0000 and lone surrogates, which PostgreSQL's text rejects. Distinct strings stay distinct. */
export function storable(text: string): string {
  return JSON.stringify(text).slice(1, -1);
}

/** Moves an offset back, if need be, so that cutting there splits no surrogate pair. */
export function boundary(text: string, offset: number): number {
  return offset > 0 && (text.codePointAt(offset - 1) ?? 0) > 0xffff ? offset - 1 : offset;
}

/** At most `limit` UTF-16 units, ending in an ellipsis if anything was left out. */
export function clip(text: string, limit: number): string {
  return text.length <= limit ? text : `${excerpt(text, 0, boundary(text, limit - 1))}…`;
}

/** A copy of a part of a text. `slice` alone would keep the whole text in memory for as long as the part. */
export function excerpt(text: string, start: number, end: number): string {
  return structuredClone(text.slice(start, end));
}

/** Letters that Unicode does not decompose, as a keyboard without them spells them. */
const PLAIN: Record<string, string> = {
  ß: 'ss',
  æ: 'ae',
  œ: 'oe',
  ø: 'o',
  ł: 'l',
  đ: 'd',
  ð: 'd',
  þ: 'th',
  ı: 'i',
  ς: 'σ',
};

/** The text without case or accents, in Unicode's decomposed form. */
export function folded(text: string): string {
  return text
    .normalize('NFKD')
    .toLowerCase()
    .replace(/[\u0300-\u036f]/g, '')
    .replace(/[ßæœøłđðþıς]/g, (letter) => PLAIN[letter] ?? letter);
}

/** Characters that reorder or hide in text. The joiners are left alone, since scripts and emoji need them. */
const DECEPTIVE = /[\p{Bidi_Control}\u200b\u2060-\u2064\ufeff]/gu;

/** Shows those characters as escapes, so that what a reader sees is what is stored. JSON stays the same JSON. */
export function visible(text: string): string {
  return text.replace(DECEPTIVE, (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, '0')}`);
}
