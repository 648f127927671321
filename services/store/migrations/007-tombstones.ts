export const tombstones = [
  // What remains of an erased or expired mission, written in the commit that deletes it and never removed. Each store
  // that must forget the mission follows these rows by a column of its own, since a cursor would miss a late commit.
  // `workflow_due_at` is Temporal's: the next try, or null once it has no run left. `trace_due_at` is Langfuse's.
  `create table tombstones (
    id text primary key,
    tenant text not null,
    agent text not null,
    ancestors text[] not null default '{}',
    erased_at timestamptz not null default now(),
    erasure text not null,
    workflow_gone_at timestamptz,
    trace_due_at timestamptz default now(),
    workflow_due_at timestamptz default now()
  )`,
  'create index tombstones_trace_due on tombstones (trace_due_at) where trace_due_at is not null',
  'create index tombstones_workflow_due on tombstones (workflow_due_at) where workflow_due_at is not null',
  `create index tombstones_by_ancestor on tombstones using gin (ancestors) where ancestors <> '{}'`,

  // A legal hold names a mission or an agent, and outlives both. `placed` and `released` say who, why and when, as JSON.
  `create table holds (
    id text primary key,
    position bigint generated always as identity,
    tenant text not null,
    mission_id text,
    agent text,
    placed text not null,
    released text
  )`,
  'create index holds_in_force on holds (tenant) where released is null',
];
