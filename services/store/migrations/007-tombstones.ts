export const tombstones = [
  // What remains of an erased or expired mission, written in the commit that deletes it and never removed. Each store
  // that must forget the mission follows these rows by a column of its own, since a cursor would miss a late commit.
  // `workflow_due_at` is Temporal's: the next try, or null once it has no run left.
  `create table tombstones (
    id text primary key,
    tenant text not null,
    agent text not null,
    erased_at timestamptz not null default now(),
    erasure text not null,
    workflow_due_at timestamptz default now()
  )`,
  'create index tombstones_workflow_due on tombstones (workflow_due_at) where workflow_due_at is not null',
];
