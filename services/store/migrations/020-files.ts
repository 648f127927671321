export const files = [
  // Until a mission names it, a file has an `expires_at`, and belongs to its `uploader` or to the mission whose tool it was
  // `made_by`. Until it is `complete`, `size` is the most that it may come to.
  `create table files (
    id text primary key,
    tenant text not null,
    name text not null,
    type text not null,
    size integer not null,
    complete boolean not null default false,
    uploader text,
    made_by text references missions on delete cascade,
    expires_at timestamptz
  )`,
  'create index files_by_uploader on files (tenant, uploader) where uploader is not null',
  'create index files_by_maker on files (made_by) where made_by is not null',
  'create index files_to_expire on files (expires_at) where expires_at is not null',

  `create table file_chunks (
    file_id text not null references files on delete cascade,
    place integer not null,
    bytes bytea not null,
    primary key (file_id, place)
  )`,
  // Most files are compressed already, and trying again would take most of an upload's time.
  'alter table file_chunks alter column bytes set storage external',

  `create table mission_files (
    mission_id text not null references missions on delete cascade,
    file_id text not null references files on delete cascade,
    position bigint generated always as identity,
    primary key (mission_id, file_id)
  )`,
  'create index mission_files_by_file on mission_files (file_id)',

  `create table wait_files (
    wait_id text not null references waits on delete cascade,
    file_id text not null references files on delete cascade,
    primary key (wait_id, file_id)
  )`,
  'create index wait_files_by_file on wait_files (file_id)',

  // A trigger, so that a file also ends when the previous release removes its last mission. Locking first waits for
  // the links in flight, so that the delete sees them.
  `create function drop_unnamed_files() returns trigger language plpgsql as $$
  begin
    perform from files where id in (select file_id from unlinked) order by id for update;
    delete from files where id in (select file_id from unlinked)
      and not exists (select from mission_files where file_id = files.id);
    return null;
  end $$`,
  `create trigger files_end_with_missions after delete on mission_files referencing old table as unlinked
    for each statement execute function drop_unnamed_files()`,
];
