export const businessKeys = [
  // Not `key`, which queries that join `entries` leave unqualified.
  'alter table missions add column business_key text',
  'create index missions_by_key on missions (tenant, business_key, position) where business_key is not null',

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

  // Always empty once committed: see `lockKeys`.
  'create unlogged table key_locks (tenant text not null, key text not null, primary key (tenant, key))',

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

  // A trigger's recent history. `body` is a `TriggerDelivery` without its items, and `bytes` is the size of those.
  `create table trigger_deliveries (
    position bigint generated always as identity primary key,
    tenant text not null,
    trigger text not null,
    verified boolean not null,
    received_at timestamptz not null,
    bytes integer not null,
    body text not null
  )`,
  'create index trigger_deliveries_newest on trigger_deliveries (tenant, trigger, position)',

  // An item has a row of its own, so that it is erased with its mission or its key.
  `create table trigger_items (
    delivery bigint not null references trigger_deliveries on delete cascade,
    place integer not null,
    tenant text not null,
    mission_id text references missions on delete cascade,
    key text,
    body text not null,
    primary key (delivery, place)
  )`,
  'create index trigger_items_by_mission on trigger_items (mission_id) where mission_id is not null',
  'create index trigger_items_by_key on trigger_items (tenant, key) where mission_id is null',
];
