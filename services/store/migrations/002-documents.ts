export const documents = [
  // One row a tenant, with the totals that BM25 needs. Writers lock it, so that they cannot deadlock on `terms`.
  // `languages` are those that its documents are stemmed in: one, except while the setting is being changed.
  `create table corpora (
    key integer generated always as identity primary key,
    tenant text not null unique,
    languages text[] not null default '{}',
    passages integer not null default 0,
    length bigint not null default 0
  )`,

  `create table documents (
    key bigint generated always as identity primary key,
    corpus integer not null references corpora,
    id text collate "C" not null,
    title text not null,
    url text,
    readers text[] not null,
    format text not null,
    language text not null,
    pages integer,
    warnings text[] not null,
    passages integer not null,
    text text not null,
    updated_at timestamptz not null default now(),
    unique (corpus, id)
  )`,
  `create index documents_restricted on documents (corpus) include (key) where readers <> '{}'`,

  // `counts` maps each term to its occurrences, and `length` is their sum.
  `create table passages (
    key bigint generated always as identity primary key,
    document bigint not null references documents on delete cascade,
    start integer not null,
    page integer,
    anchor text,
    length integer not null,
    headings text[] not null,
    counts jsonb not null,
    text text not null
  ) with (toast_tuple_target = 8160)`,
  'create index passages_by_document on passages (document)',

  `create table terms (
    corpus integer not null,
    term text collate "C" not null,
    passages integer not null,
    primary key (corpus, term)
  ) with (fillfactor = 70)`,

  // No foreign keys: checking them for every word would dominate an upload.
  `create table postings (
    passage bigint not null,
    document bigint not null,
    corpus integer not null,
    impact real not null,
    term text collate "C" not null
  )`,
  'create index postings_strongest on postings (corpus, term, impact desc) include (passage, document)',
  'create index postings_by_document on postings (document)',
];
