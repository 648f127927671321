export const directory = [
  // `record` is what was imported, or null where other records only imply the entity. All else derives from records.
  `create table directory_entities (
    tenant text not null,
    kind text not null,
    id text not null,
    record text,
    derived text not null,
    body text not null,
    active boolean not null,
    roles text[] not null,
    sort_name text not null,
    name_words text[] not null,
    terms tsvector not null,
    primary key (tenant, kind, id)
  )`,
  'create index directory_by_role on directory_entities using gin (roles)',
  'create index directory_by_name on directory_entities using gin (name_words)',
  'create index directory_by_term on directory_entities using gin (terms)',

  // People's mail addresses and aliases, in lower case. Leavers keep theirs, beside one active person at most.
  `create table directory_handles (
    tenant text not null,
    handle text not null,
    id text not null,
    primary key (tenant, handle, id)
  )`,
  'create index directory_handles_by_person on directory_handles (tenant, id)',

  // A link is kept under the entity whose record states it.
  `create table directory_links (
    tenant text not null,
    kind text not null,
    id text not null,
    type text not null,
    other_kind text not null,
    other_id text not null,
    primary key (tenant, kind, id, type, other_kind, other_id)
  )`,
  'create index directory_links_by_other on directory_links (tenant, other_kind, other_id)',
];
