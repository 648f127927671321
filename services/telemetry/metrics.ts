import { type RawBuilder, sql } from 'kysely';
import type { CapSettings } from '../../domain/limits/cap.ts';
import { BatchAction } from '../../domain/mission/batch.ts';
import { hasEnded, MissionStatus } from '../../domain/mission/mission.ts';
import { clockOffset, type Metric, type Sample, sample, toExposition } from '../../domain/telemetry/metric.ts';
import type { Documents } from '../docsvc/index.ts';
import type { Database } from '../store/db/database.ts';
import { lastFailure } from '../store/queries/ticks.ts';
import { countRemoteTasks } from '../store/queues/remote-tasks.ts';
import { EXPIRED, SECOND_DELETION } from './deletions.ts';
import { capUse, queuedCalls } from './limit-metrics.ts';

/** A result is cached for 20 times as long as it took to read, so frequent scraping cannot load the database. */
const CACHE_FACTOR = 20;

/** Reads only what is open or pending, so its cost does not grow with the missions that have ended. */
export function metricsReader(db: Database, documents: Documents, caps: CapSettings[] = []): () => Promise<string> {
  let reading: Promise<string> | undefined;
  let staleAt = 0;
  return () => {
    const began = Date.now();
    if (reading && began < staleAt) return reading;
    staleAt = Infinity;
    reading = read(db, documents, caps).finally(() => {
      staleAt = Date.now() + Math.min((Date.now() - began) * CACHE_FACTOR, 60_000);
    });
    return reading;
  };
}

/** This and the next four queries return a row per queue: `name`, `count`, and the time of its `oldest` item. */
const WAITS = sql`
  select name, coalesce(count, 0) as count,
    (select min(at) from entries where wait_id = (select id from waits where status = 'open' and position = first)) as oldest
  from unnest(array['operator', 'person', 'none']) as name left join (
    select case when cause is not null then 'operator' when owners = '{}' then 'none' else 'person' end as name,
      count(*), min(position) as first
    from waits where status = 'open' group by 1
  ) as open using (name)`;

const OUTBOX = sql`
  select name, count,
    (select at from outbox join entries using (mission_id, seq) where id = first) as oldest
  from unnest(array['wake', 'notify']) as name,
    lateral (select count(*), min(id) as first from outbox where topic = name) as posts`;

const EXPORTS = sql`
  select name, count(at), min(at) as oldest
  from sinks left join lateral (
    select (select at from entries where mission_id = cursors.mission_id and seq = cursors.seq + 1)
    from cursors where sink = name offset 0
  ) as behind on true
  group by name
  union all
  select pending.* from sinks, lateral (
    select 'scores', count(*), min(at) from scores where due_at is not null
    union all
    select 'deletions', count(*), min(erased_at) from tombstones
    where trace_due_at is not null and trace_due_at <> ${SECOND_DELETION}
      and not (erasure = ${EXPIRED} and trace_due_at <= now() and expiry_due_at > now())
  ) as pending
  where name = 'langfuse'`;

const BATCHES = sql`
  select name, coalesce(sum(matched - done - unchanged - failed), 0) as count, min(due_at) as oldest
  from unnest(${BatchAction.options}::text[]) as name left join batches on action = name and ended_at is null
  group by name`;

const CHATS = sql`
  select channel as name, count(*), min(received_at) as oldest from chat_events where due_at is not null group by channel`;

async function read(db: Database, documents: Documents, caps: CapSettings[]): Promise<string> {
  const counters = await sql<Sample>`select metric, series, value from counters`.execute(db);
  return toExposition([
    ...counters.rows,
    clockOffset(),
    sample('godwit_passages_pending', {}, (await documents.searcher.status()).pending),
    ...(await openMissions(db)),
    ...(await files(db)),
    ...(await schedules(db)),
    ...(await queuedCalls(db)),
    ...(await capUse(db, caps)),
    ...(await absence(db)),
    ...(await countRemoteTasks(db)).map(({ count, ...labels }) => sample('godwit_remote_tasks', labels, count)),
    ...(await queues(db, WAITS, 'owner', 'godwit_open_waits', 'godwit_oldest_wait_seconds')),
    ...(await queues(db, OUTBOX, 'topic', 'godwit_outbox_backlog', 'godwit_outbox_lag_seconds')),
    ...(await queues(db, BATCHES, 'action', 'godwit_batch_backlog', 'godwit_batch_lag_seconds')),
    ...(await queues(db, CHATS, 'channel', 'godwit_chat_backlog', 'godwit_chat_lag_seconds')),
    ...(await queues(db, EXPORTS, 'queue', 'godwit_export_backlog', 'godwit_export_lag_seconds')),
  ]);
}

/** With zeros for the published agents, since a series that is missing cannot be alerted on. */
async function openMissions(db: Database): Promise<Sample[]> {
  const open = MissionStatus.options.filter((status) => !hasEnded(status));
  const { rows } = await sql<{ agent: string; status: string; count: number }>`
    select agent, status, sum(count)::float8 as count from (
      select agent, status, count(*) from missions where ended_at is null group by 1, 2
      union all
      select name, status, 0 from agents, unnest(${open}::text[]) as status
    ) as counted group by 1, 2`.execute(db);
  return rows.map(({ count, ...labels }) => sample('godwit_missions', labels, count));
}

async function schedules(db: Database): Promise<Sample[]> {
  const { rows } = await sql<{ schedule: string; failing: boolean; started: Date | null }>`
    select name as schedule, pause is null and coalesce(sync_error, ${lastFailure(sql`name`)}) is not null as failing,
      (select max(at) from ticks where schedule = name and outcome = 'started') as started
    from schedules where spec is not null`.execute(db);
  return rows.flatMap(({ schedule, failing, started }) => [
    sample('godwit_schedule_failing', { schedule }, Number(failing)),
    sample('godwit_schedule_last_start_seconds', { schedule }, (started?.getTime() ?? 0) / 1000),
  ]);
}

async function files(db: Database): Promise<Sample[]> {
  const { rows } = await sql<{ stored: number; unattached: number }>`
    select pg_total_relation_size('file_chunks')::float8 as stored, coalesce(sum(size), 0)::float8 as unattached
    from files where expires_at is not null and complete`.execute(db);
  return rows.flatMap(({ stored, unattached }) => [
    sample('godwit_file_store_bytes', {}, stored),
    sample('godwit_unattached_file_bytes', {}, unattached),
  ]);
}

async function absence(db: Database): Promise<Sample[]> {
  const { rows } = await sql<{ delegations: number; departures: number }>`
    select (select count(*)::int from delegations where starts_at <= now() and ends_at > now()) as delegations,
      (select count(*)::int from departures where not handled) as departures`.execute(db);
  return rows.flatMap(({ delegations, departures }) => [
    sample('godwit_delegations', {}, delegations),
    sample('godwit_departures_pending', {}, departures),
  ]);
}

async function queues(db: Database, query: RawBuilder<unknown>, label: string, size: Metric, age: Metric) {
  const { rows } = await sql<{ name: string; count: number; seconds: number }>`
    select name, count::float8, greatest(extract(epoch from now() - oldest), 0)::float8 as seconds
    from (${query}) as queue`.execute(db);
  return rows.flatMap(({ name, count, seconds }) => [
    sample(size, { [label]: name }, count),
    sample(age, { [label]: name }, seconds),
  ]);
}
