export const approvals = [
  // `provided_roles` are the owner's roles that only their sign-in gave. All others are looked up on use.
  `create table delegations (
    id text primary key,
    position bigint generated always as identity,
    tenant text not null,
    owner text not null,
    delegate text not null,
    provided_roles text[] not null,
    starts_at timestamptz not null,
    ends_at timestamptz not null,
    announced boolean not null default false,
    created_by text not null,
    created_at timestamptz not null
  )`,
  'create index delegations_by_delegate on delegations (tenant, delegate)',
  'create index delegations_by_owner on delegations (tenant, owner)',

  'alter table keys add column valid_until timestamptz',

  // Every read of a wait asks about delegations, and planning that costs more than running it. So these are functions.
  // A key's subject may be its holder's id, an address or an alias.
  `create function key_roles(in_tenant text, holder text) returns text[] language plpgsql stable as $$
  begin
    return array(
      select unnest(roles) from keys where tenant = in_tenant and coalesce(valid_until > now(), true) and (subject = holder
        or lower(subject) = any(array(select handle from directory_handles where tenant = in_tenant and id = holder))));
  end $$`,

  // Each with its owner's own roles and principals. What was delegated to the owner is not among those: no chains.
  `create function delegations_in_force(in_tenant text, to_person text, at_time timestamptz)
  returns table (id text, owner text, name text, starts_at timestamptz, roles text[], principals text[])
  language plpgsql stable rows 5 as $$
  #variable_conflict use_column
  begin
    return query
      select delegations.id, owner, person.body::json ->> 'name', starts_at, held.roles,
        ('user:' || owner) || array(select 'role:' || role from unnest(held.roles) as role)
      from delegations
        left join directory_entities as person on person.tenant = in_tenant and kind = 'person' and person.id = owner,
        lateral (select provided_roles || person.roles || key_roles(in_tenant, owner) as roles offset 0) as held
      where delegations.tenant = in_tenant and delegate = to_person and starts_at <= at_time and ends_at > at_time
        and person.active is not false;
  end $$`,

  // With `settled_wait`, only those of the delegations that had begun when it was settled.
  `create function delegated_principals(in_tenant text, to_person text, at_time timestamptz, settled_wait text)
  returns text[] language plpgsql stable as $$
  begin
    return array(
      select unnest(principals) from delegations_in_force(in_tenant, to_person, at_time)
      where settled_wait is null
        or starts_at <= (select max(at) from entries where wait_id = settled_wait and kind = 'wait.settled'));
  end $$`,

  // People who have left, until their open waits have been handed over. `roles` are those that they had.
  `create table departures (
    tenant text not null,
    subject text not null,
    name text not null,
    roles text[] not null,
    handled boolean not null default false,
    due_at timestamptz not null default now(),
    primary key (tenant, subject)
  )`,
  'create index departures_due on departures (due_at)',

  // The wait's rule has `excludeApproversOf`.
  'alter table waits add column separates boolean not null default false',
];
