export const missions = [
  'create table manifests (hash text primary key, body text not null, retention interval not null)',

  `create table agents (
    name text not null,
    version text not null,
    manifest text not null references manifests,
    current boolean not null,
    primary key (name, version)
  )`,

  `create table workers (
    id text primary key,
    release text not null,
    manifests text[] not null,
    since timestamptz not null,
    seen_at timestamptz not null default now()
  )`,

  // An index over the ledger, which holds the values. `head` and `updated_at` stay unindexed: every append writes them.
  `create table missions (
    id text primary key,
    position bigint generated always as identity,
    tenant text not null,
    agent text not null,
    version text not null,
    manifest text not null references manifests,
    execution text not null,
    thread_id text not null,
    requester text not null,
    readers text[] not null,
    labels text[] not null,
    parent_id text,
    parent_step text,
    unlisted boolean not null default false,
    ancestors text[] not null default '{}',
    leaders text[] not null default '{}',
    quotes text[] not null default '{}',
    callback_secret uuid not null default gen_random_uuid(),
    status text not null,
    head integer not null default 0,
    checkpoint_seq integer not null default 0,
    budget text not null,
    usage_model_calls bigint not null default 0,
    usage_tool_calls bigint not null default 0,
    usage_input_tokens bigint not null default 0,
    usage_output_tokens bigint not null default 0,
    usage_cost_usd numeric(20, 9) not null default 0,
    estimated_model_calls bigint not null default 0,
    estimated_tool_calls bigint not null default 0,
    estimated_input_tokens bigint not null default 0,
    estimated_output_tokens bigint not null default 0,
    estimated_cost_usd numeric(20, 9) not null default 0,
    created_at timestamptz not null default now(),
    updated_at timestamptz not null default now(),
    swept_at timestamptz not null default now(),
    ended_at timestamptz,
    expiry_due_at timestamptz
  ) with (fillfactor = 70)`,
  'create index missions_newest on missions (tenant, position)',
  'create index missions_by_status on missions (tenant, status, position)',
  "create index missions_moving on missions (tenant) where status in ('queued', 'running')",
  'create index missions_by_requester on missions (tenant, requester, position)',
  'create index missions_by_day on missions (tenant, created_at) where parent_id is null',
  'create index missions_by_thread on missions (tenant, thread_id)',
  'create index missions_by_label on missions using gin (labels)',
  'create index missions_by_parent on missions (parent_id, position) where parent_id is not null',
  'create index missions_by_ancestor on missions using gin (ancestors) where parent_id is not null',
  'create index missions_to_sweep on missions (swept_at) where ended_at is null',
  'create index missions_to_expire on missions (expiry_due_at) where expiry_due_at is not null',
  `create index missions_by_quote on missions using gin (quotes) where quotes <> '{}'`,

  // `body` is JSON as text: jsonb reorders keys, and refuses U+0000 and lone surrogates.
  // Up to 4 KB stays in the row, where by default 2 KB would be compressed and moved to a table of its own.
  // `remains` takes its place when the mission ends. `marked` lists a fact among the checkpoints.
  `create table entries (
    mission_id text not null references missions on delete cascade,
    seq integer not null,
    kind text not null,
    at timestamptz not null,
    key text,
    wait_id text,
    body text not null,
    remains text,
    marked boolean not null,
    primary key (mission_id, seq)
  ) with (toast_tuple_target = 4080)`,
  'create unique index entries_once on entries (mission_id, key) where key is not null',
  'create index entries_by_wait on entries (wait_id) where wait_id is not null',

  // `due_ms` is when it is due, since the epoch: at its deadline, at once if it blocks its mission, or else never.
  `create table waits (
    id text primary key,
    position bigint generated always as identity,
    mission_id text not null references missions on delete cascade,
    tenant text not null,
    status text not null,
    cause text,
    fingerprint text,
    owners text[] not null,
    due_ms bigint not null default 9007199254740991
  )`,
  'create index waits_by_mission on waits (mission_id)',
  'create index waits_by_status on waits (tenant, status, position)',
  "create index waits_open on waits (position) where status = 'open'",
  'create index waits_by_owner on waits using gin (owners)',

  `create table observations (
    position bigint generated always as identity primary key,
    mission_id text not null references missions on delete cascade,
    seq integer not null,
    name text not null
  )`,
  'create index observations_by_name on observations (name, position)',
  'create index observations_by_mission on observations (mission_id)',

  // Each row points at the entry that it announces.
  `create table outbox (
    id bigint generated always as identity primary key,
    mission_id text not null references missions on delete cascade,
    tenant text not null,
    seq integer not null,
    topic text not null,
    attempts integer not null default 0,
    due_at timestamptz not null default now()
  )`,
  'create index outbox_due on outbox (topic, tenant, due_at)',
  'create index outbox_by_mission on outbox (mission_id)',

  // Streamed text, until its turn's entry supersedes it. Unlogged, since nothing is lost with it.
  `create unlogged table chunks (
    mission_id text not null references missions on delete cascade,
    step text not null,
    attempt integer not null,
    place integer not null,
    text text not null,
    primary key (mission_id, step, attempt, place)
  )`,

  `create table restarts (
    mission_id text not null references missions on delete cascade,
    activity text not null,
    head integer not null,
    count integer not null,
    primary key (mission_id, activity)
  )`,

  `create table requests (
    tenant text not null,
    subject text not null,
    key text not null,
    fingerprint text not null,
    reply text,
    created_at timestamptz not null default now(),
    primary key (tenant, subject, key)
  )`,
  'create index requests_by_age on requests (created_at)',

  `create table keys (
    id text primary key,
    tenant text not null,
    subject text not null,
    roles text[] not null,
    hash text not null unique,
    created_at timestamptz not null default now()
  )`,
  'create index keys_by_subject on keys (tenant, subject)',

  `create table sessions (
    hash text primary key,
    credential text not null,
    acting_for text,
    expires_at timestamptz not null
  )`,
  'create index sessions_by_expiry on sessions (expires_at)',
];
