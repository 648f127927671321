// The search terms of a mission's input, and of the filter `q`.
import { boundary, folded } from '../base/text.ts';

/** How much of an input is searchable. */
export const INDEXED = { values: 1000, characters: 4000 };

const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}ー`;
/** Letters and digits with single marks between them, as in INV-2041 or ada@example.com. */
const COMPOUND = /[\p{L}\p{M}\p{N}]+(?:[\p{Pd}−_./:#@+][\p{L}\p{M}\p{N}]+)*/gu;
/** One character of a script that joins its words, a run of other letters, or a run of digits. */
const PART = new RegExp(String.raw`[${UNSPACED}]\p{M}*|(?:(?![${UNSPACED}])[\p{L}\p{M}])+|\p{N}+`, 'gu');
/** Two parts of this length fit an index entry. */
const MAX_PART = 64;

/**
 * Each part, and each pair of parts that touch. The pairs let INV-2041 find inv2041 but not "INV-7 of 2041", and find a
 * Chinese or Thai word without a dictionary.
 */
export function termsOfInput(input: unknown): string[] {
  const compounds = indexedTexts(input).flatMap(compoundsIn);
  return [...new Set(compounds.flatMap((parts) => [...parts, ...pairsOf(parts)]))];
}

/** A mission matches if it has all of them. */
export function termsOfQuery(query: string): string[] {
  return [...new Set(compoundsIn(query).flatMap((parts) => (parts.length > 1 ? pairsOf(parts) : parts)))];
}

function compoundsIn(text: string): string[][] {
  const compounds = folded(text).normalize('NFC').match(COMPOUND) ?? [];
  return compounds.map((compound) => (compound.match(PART) ?? []).map((part) => cut(part, MAX_PART)));
}

function pairsOf(parts: string[]): string[] {
  return parts.slice(1).map((part, index) => `${parts[index]} ${part}`);
}

/** Short values come first, so that an invoice's number is searchable beside its whole text. */
function indexedTexts(input: unknown): string[] {
  let room = INDEXED.characters;
  return valuesIn(input)
    .sort((a, b) => a.length - b.length)
    .map((text) => {
      const kept = cut(text, room);
      room -= kept.length;
      return kept;
    });
}

/** Its texts and numbers, least nested first. Names of fields are left out, since every input of an agent has them. */
function valuesIn(input: unknown): string[] {
  const values: string[] = [];
  const holders: object[] = [[input]];
  for (const holder of holders) {
    for (const value of Object.values(holder)) {
      if (typeof value === 'string' || typeof value === 'number') values.push(String(value));
      else if (typeof value === 'object' && value !== null) holders.push(value);
      if (values.length === INDEXED.values) return values;
    }
  }
  return values;
}

function cut(text: string, length: number): string {
  return text.slice(0, boundary(text, length));
}
