export const telemetry = [
  // Where workers send traces. A new mission gets a cursor for each, so with none it costs nothing.
  'create table sinks (name text primary key)',

  // `seq` is the last entry exported. Appends never touch a cursor, and it goes once the mission's end is sent.
  `create table cursors (
    mission_id text not null references missions on delete cascade,
    sink text not null,
    seq integer not null default 0,
    refusals integer not null default 0,
    due_at timestamptz not null default now(),
    primary key (mission_id, sink)
  ) with (fillfactor = 70)`,

  // `due_at` is the next try, or null once Langfuse has it. `feedback` is set where a person gave the score.
  `create table scores (
    id text primary key,
    position bigint generated always as identity,
    mission_id text not null references missions on delete cascade,
    body text not null,
    feedback text,
    at timestamptz not null default now(),
    due_at timestamptz
  )`,
  'create index scores_by_mission on scores (mission_id, position)',
  'create index scores_due on scores (due_at) where due_at is not null',

  // Totals over all workers, so that one scrape of any API covers them.
  `create table counters (
    metric text not null,
    series text not null,
    value double precision not null,
    primary key (metric, series)
  )`,
];
