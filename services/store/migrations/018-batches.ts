export const batches = [
  'create index missions_by_agent on missions (tenant, agent, position)',
  'create index missions_by_version on missions (tenant, version, position)',
  'create index missions_by_time on missions (tenant, created_at)',
  `create index missions_by_reader on missions using gin (readers) where readers <> '{}'`,
  'create index missions_open_children on missions (id) include (leaders) where parent_id is not null and ended_at is null',

  // The search terms of each mission's input. `terms` is null until they have been extracted.
  `create table mission_terms (
    mission_id text primary key references missions on delete cascade,
    terms text[]
  )`,
  // Every search reads the whole pending list, which by default grows to 4 MB.
  'create index mission_terms_by_term on mission_terms using gin (terms) with (gin_pending_list_limit = 512)',
  'create index mission_terms_missing on mission_terms (mission_id) where terms is null',

  // An earlier release writes no terms, so the trigger queues the missions that it creates during a rollout.
  `create function queue_mission_terms() returns trigger language plpgsql as $$
  begin
    insert into mission_terms (mission_id) values (new.id) on conflict do nothing;
    return null;
  end $$`,
  'create trigger queue_mission_terms after insert on missions for each row execute function queue_mission_terms()',

  // One row, for as long as missions from before the trigger remain to be queued. They are walked in the order of ids.
  'create table terms_backfill (after_id text not null)',
  "insert into terms_backfill (after_id) select '' where exists (select from missions)",

  // The time of a wait's first reminder or escalation, since the epoch. Null in a row that an earlier release wrote.
  'alter table waits add column chased_ms bigint',

  // `author` and `command` are JSON. The items up to place `done + unchanged + failed` have had their turn.
  `create table batches (
    id text primary key,
    position bigint generated always as identity,
    tenant text not null,
    author text not null,
    action text not null,
    command text not null,
    status text not null,
    matched integer not null,
    done integer not null default 0,
    unchanged integer not null default 0,
    failed integer not null default 0,
    stopped_by text,
    created_at timestamptz not null default now(),
    due_at timestamptz not null default now(),
    ended_at timestamptz
  ) with (fillfactor = 50)`,
  'create index batches_newest on batches (tenant, position)',
  'create index batches_by_end on batches (ended_at)',

  // No foreign key to `missions`: an item is only an id, and it keeps its place if the mission is erased.
  `create table batch_items (
    batch_id text not null references batches on delete cascade,
    place integer not null,
    mission_id text not null,
    primary key (batch_id, place)
  )`,
  'create index batch_items_by_mission on batch_items (mission_id)',

  // A message may quote its mission, so it is erased with it.
  `create table batch_failures (
    batch_id text not null references batches on delete cascade,
    place integer not null,
    mission_id text not null references missions on delete cascade,
    error text not null,
    primary key (batch_id, place)
  )`,
  'create index batch_failures_by_mission on batch_failures (mission_id)',

  // A filter may quote the missions that it matched, so erasing one deletes it. It is not a column of `batches`, since
  // a worker locks that row before a mission's, and an erasure would lock them in the other order.
  `create table batch_filters (
    batch_id text primary key references batches on delete cascade,
    filter text not null
  )`,
];
