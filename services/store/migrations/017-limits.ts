export const limits = [
  // The calls that wait for a limit. `due_at` ends a waiting ticket's lease, or a called one's time to come.
  // A parked one comes back by itself at `until`.
  `create table tickets (
    mission_id text not null references missions on delete cascade,
    step text not null,
    position bigint generated always as identity,
    queue text not null,
    state text not null,
    missed integer not null default 0,
    since timestamptz not null,
    due_at timestamptz not null,
    until timestamptz,
    primary key (mission_id, step)
  )`,
  'create index tickets_in_order on tickets (queue, position)',

  // A place is held until `frees_at`. It names no mission, since erasing one must not reset a rate.
  `create table places (
    holder uuid not null,
    pool text not null,
    frees_at timestamptz not null,
    primary key (holder, pool)
  )`,
  'create index places_by_pool on places (pool, frees_at)',

  // Gives each call a place in all of its pools or in none, and returns the holders that got theirs. It is one
  // statement, so that a frozen worker cannot keep the locks.
  `create function take_places(calls jsonb, lease_ms float8) returns setof uuid language plpgsql as $$
  declare
    asked record;
    lock_id integer;
    moment timestamptz;
  begin
    for lock_id in
      select distinct hashtext(name #>> '{}') from jsonb_path_query(calls, '$[*].pools[*].name') as name order by 1
    loop
      perform pg_advisory_xact_lock(4701, lock_id);
    end loop;
    moment := clock_timestamp();
    for asked in select * from jsonb_to_recordset(calls) as (holder uuid, "missionId" text, step text, pools jsonb) loop
      continue when exists (
        select from jsonb_to_recordset(asked.pools) as wanted (name text, size integer)
        where size <= (select count(*) from places where pool = name and frees_at > moment)
      );
      insert into places (holder, pool, frees_at)
      select asked.holder, name, moment + (lease_ms + coalesce("windowMs", 0)) * interval '1 millisecond'
      from jsonb_to_recordset(asked.pools) as wanted (name text, "windowMs" float8)
      on conflict (holder, pool) do update set frees_at = excluded.frees_at;
      delete from tickets where mission_id = asked."missionId" and step = asked.step;
      return next asked.holder;
    end loop;
  end $$`,

  // The missions that may move, of an agent with a `concurrency`. `head` is where a worker last found a call to make.
  `create table seats (
    mission_id text primary key references missions on delete cascade,
    agent text not null,
    head integer not null
  )`,
  'create index seats_by_agent on seats (agent)',
  "create index missions_queued on missions (agent, position) where status = 'queued'",

  // The message wakes a mission, though the entry that it points at may be the first.
  'alter table outbox add column signal boolean not null default false',

  // Gives an agent's free seats to its oldest queued missions, among which it counts `asking`. It wakes the others that
  // it seats, and returns them all.
  `create function seat_missions(wanted text, size integer, asking text) returns setof text language plpgsql as $$
  declare
    free integer;
  begin
    perform pg_advisory_xact_lock(4702, hashtext(wanted));
    -- No worker passes on the seat of a mission that has ended, or that kills workers.
    delete from seats where agent = wanted and (
      (select ended_at is not null from missions where id = mission_id)
      or exists (select from waits where waits.mission_id = seats.mission_id and cause = 'crash_loop' and status || '' = 'open')
    );
    free := size - (select count(*) from seats where agent = wanted);
    if free <= 0 then return; end if;
    return query
      with chosen as (
        select * from (
          (
            select id, tenant, head, position from missions
            where agent = wanted and status = 'queued' and not exists (select from seats where mission_id = id)
            order by position limit free
          )
          union
          select id, tenant, head, position from missions
          where id = asking and not exists (select from seats where mission_id = id)
        ) as candidates order by position limit free
      ), seated as (
        insert into seats (mission_id, agent, head) select id, wanted, head from chosen
      ), woken as (
        insert into outbox (mission_id, tenant, seq, topic, signal)
        select id, tenant, head, 'wake', true from chosen where id is distinct from asking
      )
      select id from chosen;
  end $$`,

  // What one tenant, agent, requester or label has spent under a cap in one period, reservations included.
  // `id` is a hash of the four columns after it. `warned_usd` is the limit that its owners were last warned of.
  `create table cap_accounts (
    id text primary key,
    tenant text not null,
    cap text not null,
    value text not null,
    period text not null,
    ends_at timestamptz not null,
    spent_usd numeric(20, 9) not null default 0,
    raised_usd numeric(20, 9),
    raise text,
    warned_usd numeric(20, 9)
  )`,
  'create index cap_accounts_by_period on cap_accounts (cap, period, tenant, spent_usd)',

  // The reservations of calls in flight. One that is never settled stays spent, and after `until` nobody waits for it.
  `create table cap_holds (
    mission_id text not null references missions on delete cascade,
    step text not null,
    account text not null references cap_accounts on delete cascade,
    holder uuid not null,
    usd numeric(20, 9) not null,
    until timestamptz not null,
    primary key (holder, account)
  )`,
  'create index cap_holds_by_mission on cap_holds (mission_id)',
  'create index cap_holds_by_account on cap_holds (account)',

  'alter table waits add column sleep boolean not null default false',

  // Of a `cap_spent` block: the account as it stood then, as JSON.
  'alter table waits add column cap text',
  "create index waits_on_caps on waits (tenant, cap, position) where status = 'open' and cause = 'cap_spent'",
];
