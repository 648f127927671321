import { type RawBuilder, sql } from 'kysely';

/** The usual constants: how soon repeats of a term stop counting, and how much a passage's length matters. */
const K1 = sql.lit(1.2);
const B = sql.lit(0.75);

/** BM25's weight for `count` occurrences in a passage that is `relativeLength` times the average. */
export function saturation(count: RawBuilder<unknown>, relativeLength: RawBuilder<unknown>) {
  return sql`${count} * (${K1} + 1)::float8 / (${count} + ${K1}::float8 * (1 - ${B} + ${B}::float8 * ${relativeLength}))`;
}

/** The stems of a text's words, without the language's stop words. */
export function stems(language: RawBuilder<unknown>, text: RawBuilder<unknown>) {
  return sql`to_tsvector(${language}::regconfig, ${text})`;
}
