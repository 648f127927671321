import { randomUUID } from 'node:crypto';
import { type Selectable, sql } from 'kysely';
import { fingerprint } from '../../domain/base/json.ts';
import { type Page, type PageQuery, toPage } from '../../domain/base/page.ts';
import { Problem } from '../../domain/base/problem.ts';
import {
  CASE_LIMITS,
  type Case,
  type CaseFilter,
  type CaseRequest,
  type SavedCase,
} from '../../domain/evaluation/case.ts';
import { type Caller, requireRole } from '../../domain/identity/identity.ts';
import { hasEnded } from '../../domain/mission/mission.ts';
import type { Database } from '../store/db/database.ts';
import type { Tables } from '../store/db/tables.ts';
import { before } from '../store/db/visibility.ts';
import { getManifest } from '../store/deployment/manifests.ts';
import { readFamily } from '../store/ledger/family.ts';
import { readStarted } from '../store/ledger/read.ts';
import { getMissionRow } from '../store/queries/missions.ts';
import { noMission } from '../store/queries/tombstones.ts';
import { observe } from './conduct.ts';

/** The heap after which reading stops, since the case can no longer fit its limit. */
const MAX_HEAP = 8 * CASE_LIMITS.bytes;

/** A mission and its descendants as a case. Throws `conflict` for one that cannot be played back. */
export async function caseOf(db: Database, caller: Caller, missionId: string): Promise<Case> {
  requireRole(caller, 'operator', 'admin');
  const { status, budget, pinned } = await getMissionRow(db, caller, missionId);
  const refusal = (why: string) => new Problem('conflict', `Mission ${missionId} cannot be a case: ${why}.`);
  const tooLarge = () => refusal(`a case holds at most ${CASE_LIMITS.steps} steps and ${CASE_LIMITS.bytes} bytes`);
  const [started, family] = [await readStarted(db, missionId), await readFamily(db, missionId)];
  if (!started) throw await noMission(db, caller, missionId);
  if (!hasEnded(status)) throw refusal('it has not ended');
  if (status === 'cancelled') throw refusal('it was cancelled');
  if (!family.every((each) => hasEnded(each.status))) throw refusal('a detached child of it has not ended');
  if (family.length > CASE_LIMITS.missions) throw refusal(`it has ${CASE_LIMITS.missions} children or more`);

  const observer = await observe(db, family, (bytes) => {
    if (bytes > MAX_HEAP) throw tooLarge();
  });
  if (observer.flaw) throw refusal(observer.flaw);
  if (observer.spawned.length >= family.length) throw refusal('a child of it has been erased, or has expired');

  const { taken, ending: recorded } = observer.conduct;
  const { agent, input, at: createdAt, threadId, thread, key, labels, constraints, parent } = started;
  const { via: _via, ...requester } = started.requester;
  const own = parent || fingerprint(budget) === fingerprint((await getManifest(db, pinned)).budget);
  const given = (fields: object) => (Object.keys(fields).length > 0 ? fields : undefined);
  const made = {
    ...{ name: missionId, agent, input, steps: taken.map(({ step }) => step), recorded, missionId, requester },
    ...{ createdAt, threadId, thread, key, labels: given(labels), constraints: given(constraints) },
    budget: own ? undefined : budget,
  } as Case;
  if (taken.length > CASE_LIMITS.steps || Buffer.byteLength(JSON.stringify(made)) > CASE_LIMITS.bytes) throw tooLarge();
  return made;
}

/** Saving a mission to the same set again replaces its name and expectations. */
export async function saveCase(db: Database, caller: Caller, request: CaseRequest): Promise<SavedCase> {
  const { missionId, name = missionId } = request;
  const { agent } = await caseOf(db, caller, missionId);
  const expect = request.expect ? JSON.stringify(request.expect) : null;
  const { rows } = await sql<Row>`
    insert into cases (id, tenant, mission_id, case_set, name, expect, saved_by)
    select ${randomUUID()}, tenant, id, ${request.set ?? agent}, ${name}, ${expect}, ${caller.subject}
    from missions where id = ${missionId} for key share
    on conflict (mission_id, case_set) do update set name = excluded.name, expect = excluded.expect, saved_by = excluded.saved_by
    returning *`.execute(db);
  if (!rows[0]) throw await noMission(db, caller, missionId);
  return toSaved({ ...rows[0], agent });
}

export async function listCases(db: Database, caller: Caller, query: CaseFilter & PageQuery): Promise<Page<SavedCase>> {
  const { set, missionId, limit, cursor } = query;
  let select = visibleTo(db, caller).where(before('cases', cursor));
  if (set) select = select.where('case_set', '=', set);
  if (missionId) select = select.where('mission_id', '=', missionId);
  const rows = await select
    .orderBy('cases.position', 'desc')
    .limit(limit + 1)
    .execute();
  const { items, nextCursor } = toPage(rows, limit, (row) => row.position);
  return { items: items.map(toSaved), nextCursor };
}

/** With its steps. */
export async function getCase(db: Database, caller: Caller, id: string): Promise<Case> {
  const { missionId, name, expect } = await getSaved(db, caller, id);
  return { ...(await caseOf(db, caller, missionId)), name, expect };
}

export async function removeCase(db: Database, caller: Caller, id: string): Promise<void> {
  await getSaved(db, caller, id);
  await db.deleteFrom('cases').where('id', '=', id).execute();
}

async function getSaved(db: Database, caller: Caller, id: string): Promise<SavedCase> {
  const row = await visibleTo(db, caller).where('cases.id', '=', id).executeTakeFirst();
  if (!row) throw new Problem('not_found', `There is no case ${id}.`);
  return toSaved(row);
}

function visibleTo(db: Database, caller: Caller) {
  requireRole(caller, 'operator', 'admin');
  return db
    .selectFrom('cases')
    .innerJoin('missions', 'missions.id', 'mission_id')
    .selectAll('cases')
    .select('agent')
    .where('cases.tenant', '=', caller.tenant);
}

type Row = Selectable<Tables['cases']>;

function toSaved({ id, name, agent, ...row }: Row & { agent: string }): SavedCase {
  return {
    ...{ id, name, agent, set: row.case_set, missionId: row.mission_id },
    expect: row.expect ? JSON.parse(row.expect) : undefined,
    by: row.saved_by,
    createdAt: row.created_at.toISOString(),
  };
}
