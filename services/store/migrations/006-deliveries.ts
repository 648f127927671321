export const deliveries = [
  // Like the outbox, each row points at its entry. `due_at` is the next try of a pending row, and the last of any other.
  `create table deliveries (
    id text primary key,
    position bigint generated always as identity,
    tenant text not null,
    mission_id text not null references missions on delete cascade,
    seq integer not null,
    type text not null,
    route text not null,
    recipient text not null,
    status text not null default 'pending',
    attempts integer not null default 0,
    last_error text,
    due_at timestamptz not null default now(),
    created_at timestamptz not null default now()
  )`,
  'create index deliveries_due on deliveries (status, route, tenant, due_at)',
  'create index deliveries_by_mission on deliveries (mission_id, seq)',
  'create index deliveries_by_status on deliveries (tenant, status, position)',
];
