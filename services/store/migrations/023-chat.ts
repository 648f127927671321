export const chat = [
  // What a platform sent, committed before it is acknowledged. `body` is cleared once it has an outcome, and `replies`
  // once they are sent. The row then stays as the key against repeats. `due_at` is null when nothing is left to do.
  `create table chat_events (
    id text primary key,
    position bigint generated always as identity,
    channel text not null,
    kind text not null,
    account text not null,
    body text,
    outcome text,
    subject text,
    mission text,
    error text,
    replies text,
    attempts integer not null default 0,
    due_at timestamptz,
    received_at timestamptz not null default now()
  )`,
  'create index chat_events_due on chat_events (due_at) where due_at is not null',
  'create index chat_events_newest on chat_events (channel, position)',
  'create index chat_events_by_account on chat_events (channel, account, position)',
  'create index chat_events_by_age on chat_events (received_at)',

  // Whose an account is, and where to write to them in private. `handle` is what the directory knew them by.
  `create table chat_contacts (
    channel text not null,
    account text not null,
    tenant text not null,
    subject text not null,
    handle text not null,
    place text,
    heard_at timestamptz,
    last_thread text,
    rejecting text,
    primary key (channel, account)
  )`,
  'create index chat_contacts_by_person on chat_contacts (tenant, subject)',

  // Missions that were asked for in a shared place.
  `create table chat_origins (
    mission_id text primary key references missions on delete cascade,
    channel text not null,
    account text not null,
    on_thread text not null,
    place text not null
  )`,
  'create index chat_origins_by_thread on chat_origins (on_thread)',

  // Each message that a delivery has posted. `shown` is a hash of its content, and `card_of` the wait that it shows.
  `create table chat_posts (
    delivery text not null,
    part integer not null,
    position bigint generated always as identity,
    mission_id text not null references missions on delete cascade,
    channel text not null,
    subject text not null,
    place text not null,
    message_id text not null,
    shown text not null,
    card_of text,
    asked_revision integer,
    abridged boolean not null,
    failure text,
    posted_at timestamptz not null default now(),
    primary key (delivery, part)
  )`,
  'create index chat_posts_by_mission on chat_posts (mission_id)',
  'create index chat_posts_by_message on chat_posts (channel, message_id)',
  'create index chat_posts_abridged on chat_posts (channel, subject) where abridged',

  // A phone number in international form, as digits, so that a WhatsApp sender is found without a scan.
  `create function phone_digits(body text) returns text language sql immutable as $$
    select regexp_replace(replace(substring(body from '"phone":"\\+([-0-9 ().]+)"'), '(0)', ''), '[^0-9]', '', 'g')
  $$`,
  "create index directory_by_phone on directory_entities (tenant, phone_digits(body)) where kind = 'person'",
];
