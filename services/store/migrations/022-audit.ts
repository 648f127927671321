export const audit = [
  // `body` is JSON: who made the change, to what, and its details. Rows are only ever added.
  `create table changes (
    position bigint generated always as identity primary key,
    tenant text not null,
    at timestamptz not null,
    kind text not null,
    body text not null
  )`,
  'create index changes_by_time on changes (tenant, at)',
  'create index changes_newest on changes (tenant, position)',
  'create index tombstones_by_time on tombstones (tenant, erased_at)',
  'alter table keys add column last_used_at timestamptz',
];
