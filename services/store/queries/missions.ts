import { type Expression, sql } from 'kysely';
import { type Page, type PageQuery, toPage } from '../../../domain/base/page.ts';
import type { Caller } from '../../../domain/identity/identity.ts';
import type { EntryOf } from '../../../domain/ledger/entry.ts';
import { ABORT_KEY, CANCEL_KEY } from '../../../domain/ledger/kinds.ts';
import type { MissionFilter } from '../../../domain/mission/filter.ts';
import { hasEnded, type Mission, type MissionRow } from '../../../domain/mission/mission.ts';
import { traceIdOf } from '../../../domain/telemetry/ids.ts';
import type { Wait } from '../../../domain/waits/wait.ts';
import { MAY_BE_QUEUED, queuedWithin } from '../admission/queued.ts';
import type { Database } from '../db/database.ts';
import { MISSION_ROW } from '../db/mission-row.ts';
import { before, missionVisibleTo } from '../db/visibility.ts';
import { loadRows, type SizedRow, SMALL_BYTES } from '../ledger/bodies.ts';
import { fromLabelColumn } from '../ledger/labels.ts';
import { matches } from './mission-filter.ts';
import { retriesWithin } from './retries.ts';
import { noMission } from './tombstones.ts';
import { findWaitRows, findWaitsWithin, foldRow, sizeWaitsWithin } from './waits.ts';

/** Links depend on the deployment, so the API adds them. */
export type StoredMission = Omit<Mission, 'links'>;

const CANCELLING = sql<true | null>`(
  select true from entries where ended_at is null and mission_id = id and key in (${CANCEL_KEY}, ${ABORT_KEY}) limit 1
)`;

/** Sleeps, callbacks and waits for a message may run out without anything having been refused. */
const REFUSAL = sql<Mission['refusal'] | null>`(
  select case when waits.status = 'rejected' or (waits.status = 'expired' and awaits is not null) then waits.status end
  from waits
  where missions.status = 'completed' and mission_id = missions.id and waits.status <> 'withdrawn'
    and (waits.status = 'rejected' or coalesce(awaits, '') !~ '^(time|message|callback|blocked)')
  order by waits.position desc limit 1
)`;

/** Throws `not_found` unless the caller may see the mission, so it doubles as the access check. */
export async function getMissionRow(db: Database, caller: Caller, id: string): Promise<MissionRow> {
  const row = await db
    .selectFrom('missions')
    .select(MISSION_ROW.as('missionRow'))
    .where('id', '=', id)
    .where(missionVisibleTo(caller))
    .executeTakeFirst();
  if (!row) throw await noMission(db, caller, id);
  return row.missionRow;
}

export async function getMission(db: Database, caller: Caller, id: string): Promise<StoredMission> {
  const found = selectMissions(db, SMALL_BYTES).where('id', '=', id).where(missionVisibleTo(caller));
  const [mission] = await toMissions(db, await found.execute());
  if (!mission) throw await noMission(db, caller, id);
  return mission;
}

export async function listMissions(
  db: Database,
  caller: Caller,
  { limit, cursor, ...filter }: MissionFilter & PageQuery,
): Promise<Page<StoredMission>> {
  // The page is chosen first, since a sort would build the columns of every mission that matches.
  const page = sql<string[]>`array(
    select id from missions
    where ${missionVisibleTo(caller)} and ${before('missions', cursor)} and ${await matches(db, caller.tenant, filter)}
    order by position desc limit ${limit + 1})`;
  const rows = await selectMissions(db, 0).where(sql<boolean>`id = any(${page})`).orderBy('position', 'desc').execute();
  const waitBytes = await sizeWaitsWithin(db, mayWait(rows));
  const bytesOf = ({ id, started, ended }: Row) => started.bytes + (ended?.bytes ?? 0) + (waitBytes.get(id) ?? 0);
  const { items, nextCursor } = toPage(rows, limit, (row) => row.position, bytesOf);
  return { items: await toMissions(db, items), nextCursor };
}

/** A mission's `started` and `ended` entries come with their bodies if those have at most `inlineBytes`. */
function selectMissions(db: Database, inlineBytes: number) {
  const entry = <Found>(fitting: Expression<unknown>) => sql<Found>`(
    select json_build_object('bytes', octet_length(body), 'body', case when octet_length(body) <= ${inlineBytes} then body end)
    from entries where mission_id = id and ${fitting}
  )`;
  return db
    .selectFrom('missions')
    .select([
      'id',
      'position',
      'version',
      'business_key',
      'created_at',
      'updated_at',
      'amended',
      'labels',
      CANCELLING.as('cancelling'),
      REFUSAL.as('refusal'),
      MAY_BE_QUEUED.as('may_be_queued'),
      MISSION_ROW.as('missionRow'),
      sql<Date | null>`(select ended_at + retention from manifests where hash = manifest and leaders = '{}')`.as(
        'expires_at',
      ),
      entry<Body>(sql`seq = 1`).as('started'),
      entry<Body | null>(sql`seq = head and kind = 'ended'`).as('ended'),
    ]);
}

type Row = Awaited<ReturnType<ReturnType<typeof selectMissions>['execute']>>[number];

type Body = Pick<SizedRow, 'bytes' | 'body'>;

/** A mission with one entry has no waits, so a submission skips their queries. */
function mayWait(rows: Row[]): string[] {
  return rows.filter(({ missionRow: { status, head } }) => !hasEnded(status) && head > 1).map(({ id }) => id);
}

async function toMissions(db: Database, rows: Row[]): Promise<StoredMission[]> {
  const open = await findWaitsWithin(db, mayWait(rows));
  const running = mayWait(rows.filter(({ missionRow }) => missionRow.status === 'running'));
  const retries = await retriesWithin(db, running);
  const queued = await queuedWithin(
    db,
    rows.flatMap(({ id, may_be_queued }) => (may_be_queued ? id : [])),
  );
  const ends = rows.flatMap(({ id: mission_id, started, ended, missionRow, created_at, updated_at }): SizedRow[] => [
    { mission_id, seq: 1, kind: 'started', at: created_at, ...started },
    ...(ended ? [{ mission_id, seq: missionRow.head, kind: 'ended', at: updated_at, ...ended } as const] : []),
  ]);
  const starts = new Map<string, EntryOf<'started'>>();
  const endings = new Map<string, EntryOf<'ended'>>();
  const waits = new Map<string, Wait>();
  await loadRows(db, [...ends, ...(await findWaitRows(db, open))], (entry, row) => {
    if (entry.kind === 'started') starts.set(row.mission_id, entry);
    else if (entry.kind === 'ended') endings.set(row.mission_id, entry);
    else foldRow(waits, entry, row);
  });

  return rows.flatMap(({ id, missionRow: { head: _head, pinned: _pinned, ...missionRow }, version, ...row }) => {
    const started = starts.get(id);
    if (!started) return [];
    const { agent, threadId, requester, input, parent, fork } = started;
    const labels = fromLabelColumn(row.labels);
    const { result, error, compensation } = endings.get(id) ?? {};
    const own = open.filter(({ within }) => within === id);
    return {
      ...{ id, agent, version, threadId, requester: requester.subject, labels, input, result, error, compensation },
      ...missionRow,
      key: row.business_key ?? undefined,
      parentId: parent?.id,
      forkOf: parent ? undefined : fork?.of,
      forked: parent || !fork ? undefined : { by: fork.by, reason: fork.reason },
      cancelling: row.cancelling ?? undefined,
      refusal: row.refusal ?? undefined,
      amended: row.amended ? JSON.parse(row.amended) : undefined,
      waits: own.flatMap((wait) => waits.get(wait.id) ?? []),
      waitsOmitted: (own[0]?.total ?? 0) - own.length || undefined,
      retrying: retries.get(id),
      queued: queued.get(id),
      traceId: traceIdOf(id),
      createdAt: row.created_at.toISOString(),
      updatedAt: row.updated_at.toISOString(),
      expiresAt: row.expires_at?.toISOString(),
    };
  });
}
