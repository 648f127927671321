// Accepting, reading and stopping batches. `worker.ts` carries them out.
import { randomUUID } from 'node:crypto';
import { sql } from 'kysely';
import type { z } from 'zod';
import { type Page, type PageQuery, toPage } from '../../domain/base/page.ts';
import { Problem } from '../../domain/base/problem.ts';
import { type Caller, requireRole, type SignedIn } from '../../domain/identity/identity.ts';
import {
  type Batch,
  type BatchCommand,
  type BatchReceipt,
  type BatchRequest,
  type BatchStatus,
  type BatchSummary,
  MAX_BATCH,
} from '../../domain/mission/batch.ts';
import { type Database, transaction } from '../store/db/database.ts';
import { before, missionVisibleTo } from '../store/db/visibility.ts';
import { matches } from '../store/queries/mission-filter.ts';
import { isIndexing } from '../store/queries/mission-terms.ts';

type Request = z.output<typeof BatchRequest>;

const SAMPLE = 10;

/** Fixes the set of missions, and commits it. From then on any worker carries the batch out. */
export async function startBatch(db: Database, caller: SignedIn, request: Request): Promise<BatchReceipt> {
  const { action, filter, dryRun, atMost = MAX_BATCH, ...rest } = request;
  requireRole(caller, 'operator', 'admin');
  const missions = await findMissions(db, caller, request);
  const matched = missions.length;
  if (matched > atMost)
    throw new Problem(
      'conflict',
      `The filter now matches ${matched} missions, not at most ${atMost}. Nothing was done.`,
    );
  if (dryRun) return { id: null, matched, sample: missions.slice(0, SAMPLE) };

  const id = randomUUID();
  const { tenant, subject, via, keyRoles: roles } = caller;
  const author = JSON.stringify({ tenant, subject, via, roles } satisfies Caller);
  const command = JSON.stringify({ ...rest, blocked: filter.blocked } satisfies BatchCommand);
  const state =
    matched > 0 ? ({ status: 'running' } as const) : ({ status: 'completed', ended_at: sql<Date>`now()` } as const);
  await transaction(db, async (tx) => {
    await tx
      .insertInto('batches')
      .values({ id, tenant, author, action, command, matched, ...state })
      .execute();
    await tx
      .insertInto('batch_filters')
      .values({ batch_id: id, filter: JSON.stringify(filter) })
      .execute();
    await sql`
      insert into batch_items (batch_id, place, mission_id)
      select ${id}, place, mission_id
      from unnest(${missions.map((mission) => mission.id)}::text[]) with ordinality as items (mission_id, place)`.execute(
      tx,
    );
  });
  return { id, matched };
}

/** The open missions that match, oldest first. */
async function findMissions(db: Database, caller: Caller, { action, filter }: Request) {
  if (filter.q !== undefined && (await isIndexing(db, caller.tenant))) {
    throw new Problem('conflict', 'Older missions are still being indexed, so q could miss some. Try again shortly.');
  }
  const rows = await db
    .selectFrom('missions')
    .select(['id', 'agent', 'status', 'requester', 'leaders'])
    .where(missionVisibleTo(caller))
    .where(await matches(db, caller.tenant, filter))
    .where('ended_at', 'is', null)
    .orderBy('position')
    .limit(MAX_BATCH + 1)
    .execute();
  if (rows.length > MAX_BATCH) {
    const message = `matches over ${MAX_BATCH.toLocaleString('en')} open missions. Narrow it, for example with from and to`;
    throw Problem.invalid([{ field: 'filter', message }]);
  }
  // Every action but `migrate` reaches a mission's attached descendants, so those need no turn of their own.
  const ids = new Set(action === 'migrate' ? [] : rows.map(({ id }) => id));
  return rows.flatMap(({ leaders, ...mission }) => (leaders.some((id) => ids.has(id)) ? [] : mission));
}

/** Waits for the mission in progress, and leaves the rest alone. A batch that has ended stays as it is. */
export async function stopBatch(db: Database, caller: Caller, id: string): Promise<void> {
  await getBatch(db, caller, id, 0);
  await db
    .updateTable('batches')
    .set({ status: 'stopped', stopped_by: caller.subject, ended_at: sql`clock_timestamp()` })
    .where((eb) => eb.and({ id, status: 'running' }))
    .execute();
}

export async function getBatch(db: Database, caller: Caller, id: string, mostFailures = MAX_BATCH): Promise<Batch> {
  const row = await visibleTo(db, caller).where('id', '=', id).executeTakeFirst();
  if (!row) throw new Problem('not_found', `There is no batch ${id}.`);
  const failures = await db
    .selectFrom('batch_failures')
    .select(['mission_id', 'error'])
    .where('batch_id', '=', id)
    .orderBy('place')
    .limit(Math.min(mostFailures, row.failed))
    .execute();
  return {
    ...toSummary(row),
    failures: failures.map(({ mission_id: missionId, error }) => ({ missionId, ...JSON.parse(error) })),
  };
}

export async function listBatches(
  db: Database,
  caller: Caller,
  { status, limit, cursor }: PageQuery & { status?: BatchStatus },
): Promise<Page<BatchSummary>> {
  let select = visibleTo(db, caller).where(before('batches', cursor));
  if (status) select = select.where('status', '=', status);
  const rows = await select
    .orderBy('position', 'desc')
    .limit(limit + 1)
    .execute();
  const { items, nextCursor } = toPage(rows, limit, (row) => row.position);
  return { items: items.map(toSummary), nextCursor };
}

function visibleTo(db: Database, caller: Caller) {
  requireRole(caller, 'operator', 'admin');
  return db
    .selectFrom('batches')
    .leftJoin('batch_filters', 'batch_id', 'id')
    .selectAll('batches')
    .select('filter')
    .where('tenant', '=', caller.tenant);
}

type Row = Awaited<ReturnType<ReturnType<typeof visibleTo>['executeTakeFirstOrThrow']>>;

function toSummary({ id, action, status, matched, done, unchanged, failed, ...row }: Row): BatchSummary {
  const { blocked: _blocked, ...command }: BatchCommand = JSON.parse(row.command);
  return {
    ...{ id, action, ...command, status, matched, done, unchanged, failed },
    remaining: matched - done - unchanged - failed,
    filter: row.filter ? JSON.parse(row.filter) : undefined,
    by: JSON.parse(row.author).subject,
    stoppedBy: row.stopped_by ?? undefined,
    createdAt: row.created_at.toISOString(),
    endedAt: row.ended_at?.toISOString(),
  };
}
