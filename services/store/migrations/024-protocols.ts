export const protocols = [
  // The replies that a chat client has not had to their end. Each shows the entries after `begins`. `shown` is where its
  // stream stopped to ask something, and so where the next one goes on.
  `create table chat_replies (
    mission_id text not null references missions on delete cascade,
    subject text not null,
    reply_id text not null,
    begins integer not null,
    shown integer,
    begun_at timestamptz not null default clock_timestamp(),
    primary key (mission_id, subject)
  )`,

  // The tasks that missions have given to remote A2A agents. `step` is the call that awaits one, if any does. There is no
  // foreign key, since the task of an erased mission must still be cancelled. It holds ids only.
  `create table remote_tasks (
    mission_id text not null,
    remote text not null,
    task_id text not null,
    context_id text not null,
    step text,
    open boolean not null,
    asked text,
    sent_at timestamptz not null default now(),
    due_at timestamptz not null default now(),
    leased_until timestamptz not null default now(),
    seen_head integer not null default 0,
    failed_cancels integer not null default 0,
    primary key (mission_id, remote, task_id)
  )`,
];
