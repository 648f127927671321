import { type RawBuilder, sql } from 'kysely';
import { searchable } from '../../domain/document.ts';

/** The usual constants: how soon repeats of a term stop counting, and how much a passage's length matters. */
const K1 = sql.lit(1.2);
const B = sql.lit(0.75);

const WORD = /(?:[\p{L}\p{M}\p{N}]|(?<=\p{L})-(?=\p{L})|(?<=\d)\.(?=\d))+/gu;
const MAX_WORD = 100;

/** BM25's weight for `count` occurrences in a passage that is `relativeLength` times the average. */
export function saturation(count: RawBuilder<unknown>, relativeLength: RawBuilder<unknown>) {
  return sql`${count} * (${K1} + 1)::float8 / (${count} + ${K1}::float8 * (1 - ${B} + ${B}::float8 * ${relativeLength}))`;
}

/** The stems of a text, as rows of `lexeme` and `positions`. */
export function lexemes(text: RawBuilder<unknown>) {
  return sql`unnest(to_tsvector('english', ${text}))`;
}

/**
 * Words without case or accents. PostgreSQL's parser is given nothing else, because it would drop `<this>` as a tag,
 * keep `either/or` whole as a path, and fold case by the server's locale.
 */
export function wordsOf(text: string): string[] {
  const words = searchable(text).toLowerCase().match(WORD) ?? [];
  return words.filter((word) => word.length <= MAX_WORD);
}
