export const evaluations = [
  // A saved case holds no steps, which are read from its mission's ledger. `expect` is JSON.
  `create table cases (
    id text primary key,
    position bigint generated always as identity,
    tenant text not null,
    mission_id text not null references missions on delete cascade,
    case_set text not null,
    name text not null,
    expect text,
    saved_by text not null,
    created_at timestamptz not null default now(),
    unique (mission_id, case_set)
  )`,
  'create index cases_newest on cases (tenant, position)',

  // `summary` is JSON with counts and names, and nothing that a mission said.
  `create table evaluations (
    id text primary key,
    position bigint generated always as identity,
    tenant text not null,
    author text not null,
    summary text not null,
    created_at timestamptz not null default now()
  )`,
  'create index evaluations_newest on evaluations (tenant, position)',

  // A result quotes the mission that its case was made from, so it is erased with it.
  `create table evaluation_results (
    evaluation_id text not null references evaluations on delete cascade,
    place integer not null,
    mission_id text references missions on delete cascade,
    verdict text not null,
    body text not null,
    primary key (evaluation_id, place)
  )`,
  'create index evaluation_results_by_mission on evaluation_results (mission_id) where mission_id is not null',

  // The runs of a mission's case whose traces went to Langfuse. They outlast their report, and pass to the tombstone.
  `create table evaluation_traces (
    mission_id text not null references missions on delete cascade,
    run_id text not null,
    primary key (mission_id, run_id)
  )`,
  "alter table tombstones add column evaluation_runs text[] not null default '{}'",
];
