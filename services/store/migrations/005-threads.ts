export const threads = [
  'create index missions_by_sender on missions (tenant, requester, ended_at)',

  // Exchanges about a mission that its ledger does not take: it has ended, or the sender may not steer it.
  `create table asides (
    id bigint generated always as identity primary key,
    mission_id text not null references missions on delete cascade,
    at timestamptz not null default clock_timestamp(),
    body text not null
  )`,
  'create index asides_by_mission on asides (mission_id)',

  // Text that waits for its sender to say which mission it is for.
  `create table held_messages (
    tenant text not null,
    sender text not null,
    choices text[] not null,
    body text not null,
    primary key (tenant, sender)
  )`,
];
