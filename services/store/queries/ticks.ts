import { type Generated, type RawBuilder, sql } from 'kysely';
import { type Page, type PageQuery, toPage } from '../../../domain/base/page.ts';
import type { Tick, TickOutcome } from '../../../domain/schedules/schedule.ts';
import type { Database } from '../db/database.ts';
import { invalidCursor } from '../db/visibility.ts';

interface Table {
  position: Generated<string>;
  schedule: string;
  at: Date;
  run_by: string | null;
  outcome: TickOutcome;
  /** As JSON. */
  reason: string | null;
  mission_id: string | null;
}

export type TickResult = Pick<Tick, 'outcome' | 'reason' | 'missionId'>;

/** Longer than the longest catch-up window, so a tick that comes again is either found or too late to start. */
const KEEP = sql`interval '30 days'`;
const PRUNE_BATCH = 5000;

const tables = (db: Database) => db.withTables<{ ticks: Table }>();

/** Without `by`, this replaces the result of a tick that was queued. */
export async function saveTick(tx: Database, schedule: string, atMs: number, result: TickResult, by?: string) {
  const { outcome, reason, missionId = null } = result;
  const values = { outcome, reason: reason === undefined ? null : JSON.stringify(reason), mission_id: missionId };
  await tables(tx)
    .insertInto('ticks')
    .values({ schedule, at: new Date(atMs), run_by: by, ...values })
    .onConflict((on) => on.columns(['schedule', 'at']).where('run_by', 'is', null).doUpdateSet(values))
    .execute();
}

export async function findTick(db: Database, schedule: string, atMs: number): Promise<Tick | undefined> {
  const select = ticksOf(db, schedule).where('at', '=', new Date(atMs)).where('run_by', 'is', null);
  return (await select.execute()).map(toTick)[0];
}

/** Newest first. */
export async function readTicks(db: Database, schedule: string, { limit, cursor }: PageQuery): Promise<Page<Tick>> {
  const [, at, position] = /^(\d{1,15})-(\d{1,18})$/.exec(cursor ?? '') ?? [];
  if (cursor !== undefined && !position) throw invalidCursor();
  const rows = await ticksOf(db, schedule)
    .$if(Boolean(cursor), (select) =>
      select.where(sql<boolean>`(at, ticks.position) < (${new Date(Number(at))}, ${position})`),
    )
    .orderBy('at', 'desc')
    .orderBy('ticks.position', 'desc')
    .limit(limit + 1)
    .execute();
  const { items, nextCursor } = toPage(rows, limit, (row) => `${row.at.getTime()}-${row.position}`);
  return { items: items.map(toTick), nextCursor };
}

/** The oldest open mission that the schedule has started. */
export async function findOpenRun(db: Database, schedule: string): Promise<string | undefined> {
  const select = ticksOf(db, schedule).where('missions.id', 'is not', null).where('ended_at', 'is', null);
  return (await select.execute()).map(toTick).sort((a, b) => a.at.localeCompare(b.at))[0]?.missionId;
}

/** The times of the ticks that wait for their turn, oldest first. */
export async function listQueued(db: Database, schedule: string): Promise<number[]> {
  const select = tables(db).selectFrom('ticks').select('at').where('schedule', '=', schedule);
  const rows = await select.where(sql<boolean>`outcome = 'queued'`).orderBy('at').execute();
  return rows.map(({ at }) => at.getTime());
}

export async function schedulesWithQueue(db: Database): Promise<string[]> {
  const { rows } = await sql<{
    schedule: string;
  }>`select distinct schedule from ticks where outcome = 'queued'`.execute(db);
  return rows.map(({ schedule }) => schedule);
}

/** Why the latest tick that should have started a mission did not, as JSON. Null if it did. */
export const lastFailure = (schedule: RawBuilder<unknown>) => sql<string | null>`(
  select reason from ticks where schedule = ${schedule} and outcome in ('started', 'missed', 'failed')
  order by at desc, position desc limit 1
)`;

export async function findLastFailure(db: Database, schedule: string): Promise<string | undefined> {
  const { rows } = await sql<{ reason: string | null }>`select ${lastFailure(sql`${schedule}`)} as reason`.execute(db);
  return JSON.parse(rows[0]?.reason ?? 'null') ?? undefined;
}

/** Deletes a batch of old ticks, apart from a schedule's last five and those that are not over. True if more may remain. */
export async function pruneTicks(db: Database): Promise<boolean> {
  const { numAffectedRows } = await sql`
    delete from ticks where position in (
      select old.position from schedules, lateral (
        select position from ticks
        where schedule = name and at < now() - ${KEEP} and outcome <> 'queued'
          and at < (select at from ticks where schedule = name order by at desc offset 4 limit 1)
          and not exists (select from missions where id = mission_id and ended_at is null)
      ) as old limit ${PRUNE_BATCH}
    )`.execute(db);
  return Number(numAffectedRows) === PRUNE_BATCH;
}

function ticksOf(db: Database, schedule: string) {
  return tables(db)
    .selectFrom('ticks')
    .leftJoin('missions', 'missions.id', 'mission_id')
    .selectAll('ticks')
    .select('status')
    .where('schedule', '=', schedule);
}

function toTick(row: Awaited<ReturnType<ReturnType<typeof ticksOf>['executeTakeFirstOrThrow']>>): Tick {
  return {
    at: row.at.toISOString(),
    by: row.run_by ?? undefined,
    outcome: row.outcome,
    reason: row.reason === null ? undefined : JSON.parse(row.reason),
    missionId: row.mission_id ?? undefined,
    status: row.status ?? undefined,
  };
}
