export const schedules = [
  // `spec` is null from a schedule's removal until Temporal has deleted it. `due_at` is its next comparison with Temporal.
  `create table schedules (
    name text primary key,
    tenant text not null,
    spec text,
    pause text,
    due_at timestamptz not null default now(),
    sync_error text
  )`,
  `create table ticks (
    position bigint generated always as identity primary key,
    schedule text not null references schedules on delete cascade,
    at timestamptz not null,
    run_by text,
    outcome text not null,
    reason text,
    mission_id text references missions on delete set null
  )`,
  'create unique index ticks_once on ticks (schedule, at) where run_by is null',
  'create index ticks_by_schedule on ticks (schedule, at, position)',
  'create index ticks_by_mission on ticks (mission_id) where mission_id is not null',
  "create index ticks_queued on ticks (schedule, at) where outcome = 'queued'",
];
