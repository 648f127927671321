import { sql } from 'kysely';
import type { Database } from '../db/database.ts';
import { fromNow } from './outbox.ts';

export interface RemoteTask {
  missionId: string;
  remote: string;
  taskId: string;
  contextId: string;
  /** The call that awaits it, if any does. */
  step: string | null;
  /** It has not ended, as far as is known here. */
  open: boolean;
  /** A digest of the last question that the mission was given. */
  asked: string | null;
}

export interface LeasedTask extends RemoteTask {
  /** Null once the mission has ended or been erased. */
  mission: { tenant: string; head: number } | null;
  due: boolean;
  ageMs: number;
  failedCancels: number;
}

type Key = Pick<RemoteTask, 'missionId' | 'remote' | 'taskId'>;

const COLUMNS = sql`mission_id as "missionId", remote, task_id as "taskId", context_id as "contextId", step, open, asked`;
const is = ({ missionId, remote, taskId }: Key) =>
  sql`mission_id = ${missionId} and remote = ${remote} and task_id = ${taskId}`;
/** A later call may have taken the task over since it was leased. */
const isStill = (task: RemoteTask) => sql`${is(task)} and step is not distinct from ${task.step}`;

export async function saveRemoteTask(db: Database, task: RemoteTask): Promise<void> {
  const { missionId, remote, taskId, contextId, step, open, asked } = task;
  await sql`
    insert into remote_tasks (mission_id, remote, task_id, context_id, step, open, asked)
    values (${missionId}, ${remote}, ${taskId}, ${contextId}, ${step}, ${open}, ${asked})
    on conflict (mission_id, remote, task_id) do update set step = excluded.step, open = excluded.open,
      asked = excluded.asked, sent_at = now(), due_at = now(), leased_until = now()`.execute(db);
}

export async function findRemoteTask(db: Database, key: Key): Promise<RemoteTask | undefined> {
  return (await sql<RemoteTask>`select ${COLUMNS} from remote_tasks where ${is(key)}`.execute(db)).rows[0];
}

/** Those whose mission is over, and those that are awaited and either due or in a mission that has moved. */
export async function leaseRemoteTasks(db: Database, remote: string, limit: number, leaseMs: number) {
  const { rows } = await sql<LeasedTask>`
    with next as (
      select mission_id as of_mission, task_id as of_task, case when missions.id is not null and ended_at is null
        then json_build_object('tenant', tenant, 'head', head) end as mission
      from remote_tasks left join missions on missions.id = mission_id
      where remote = ${remote} and leased_until <= now()
        and (missions.id is null or ended_at is not null or (step is not null and (due_at <= now() or head <> seen_head)))
      order by due_at limit ${limit} for update of remote_tasks skip locked
    )
    update remote_tasks set leased_until = ${fromNow(leaseMs)} from next
    where (mission_id, remote, task_id) = (of_mission, ${remote}, of_task)
    returning ${COLUMNS}, mission, due_at <= now() as due, failed_cancels as "failedCancels",
      (extract(epoch from now() - sent_at) * 1000)::float8 as "ageMs"`.execute(db);
  return rows;
}

/** Gives up the lease. With `pauseMs` the next look at the task is put off. */
export async function releaseRemoteTask(db: Database, task: LeasedTask, pauseMs?: number): Promise<void> {
  await sql`
    update remote_tasks set leased_until = now(), seen_head = ${task.mission?.head ?? 0},
      due_at = ${pauseMs === undefined ? sql`due_at` : fromNow(pauseMs)}
    where ${isStill(task)}`.execute(db);
}

/** No call awaits it any more. It is kept while its mission may still follow it up. */
export async function restRemoteTask(db: Database, task: LeasedTask, now: Pick<RemoteTask, 'open' | 'asked'>) {
  if (!task.mission) await sql`delete from remote_tasks where ${is(task)}`.execute(db);
  await sql`
    update remote_tasks set step = null, open = ${now.open}, asked = ${now.asked}, leased_until = now()
    where ${isStill(task)}`.execute(db);
}

export async function postponeCancel(db: Database, task: RemoteTask, pauseMs: number): Promise<void> {
  await sql`
    update remote_tasks set leased_until = ${fromNow(pauseMs)}, failed_cancels = failed_cancels + 1
    where ${isStill(task)}`.execute(db);
}

export async function countRemoteTasks(db: Database) {
  const { rows } = await sql<{ remote: string; count: number }>`
    select remote, count(*)::int from remote_tasks where open group by remote`.execute(db);
  return rows;
}
