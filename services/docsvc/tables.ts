import { type Generated, type Kysely, sql } from 'kysely';
import type { DocumentFormat } from '../../domain/document.ts';
import { type Caller, hasRole, principalsOf } from '../../domain/identity.ts';
import type { Tables } from '../store/tables.ts';

/** The tables that the query builder reaches. Passages, terms and postings are written and read in plain SQL. */
export type DocumentTables = {
  corpora: { key: Generated<number>; tenant: string };
  documents: {
    key: Generated<string>;
    corpus: number;
    id: string;
    title: string;
    url: string | null;
    readers: string[];
    format: DocumentFormat;
    passages: number;
    text: string;
    updated_at: Generated<Date>;
  };
};

export type DocumentDatabase = Kysely<Tables & DocumentTables>;

/** The condition on a row of `documents` that keeps it from this caller. */
export function hiddenFrom(caller: Caller) {
  if (hasRole(caller, 'admin')) return sql<boolean>`false`;
  return sql<boolean>`(readers <> '{}' and not readers && ${principalsOf(caller)}::text[])`;
}
