export const businessKeys = [
  'alter table missions add column key text',
  'create index missions_by_key on missions (tenant, key, position) where key is not null',

  // The newest mission of each agent and key, which is the only one that may be open. So finding it reads one row,
  // however many ended missions have had the key.
  `create table key_holders (
    tenant text not null,
    key text not null,
    agent text not null,
    mission_id text not null references missions on delete cascade,
    primary key (tenant, key, agent)
  )`,
  'create index key_holders_by_mission on key_holders (mission_id)',

  // Events for a key that no open mission had. Without `agent`, any agent's mission takes one. `sender` is a `Caller`.
  `create table kept_events (
    id bigint generated always as identity primary key,
    tenant text not null,
    key text not null,
    agent text,
    subject text not null,
    sender text not null,
    name text not null,
    value text not null,
    expires_at timestamptz not null
  )`,
  'create index kept_events_by_key on kept_events (tenant, key)',
  'create index kept_events_by_sender on kept_events (tenant, subject, expires_at)',
  'create index kept_events_by_expiry on kept_events (expires_at)',
];
