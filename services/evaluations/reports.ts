// Evaluations run in `godwit eval`. The service only keeps their reports.
import { sql } from 'kysely';
import { type Page, type PageQuery, toPage } from '../../domain/base/page.ts';
import { Problem } from '../../domain/base/problem.ts';
import type { CaseResult, Evaluation, Summary, Verdict } from '../../domain/evaluation/report.ts';
import { type Caller, requireRole } from '../../domain/identity/identity.ts';
import { sample } from '../../domain/telemetry/metric.ts';
import { type Database, transaction } from '../store/db/database.ts';
import { before, invalidCursor } from '../store/db/visibility.ts';
import { isErased } from '../store/queries/tombstones.ts';
import { addToCounters } from '../telemetry/counters.ts';

const KEEP = sql`interval '90 days'`;
/** Each may have 5,000 results. */
const PRUNED_AT_ONCE = 10;

/** The id is the sender's, so that a report which is sent again replaces itself. */
export async function putEvaluation(db: Database, caller: Caller, id: string, summary: Summary): Promise<Evaluation> {
  requireRole(caller, 'operator', 'admin');
  const { rows } = await sql<{ isNew: boolean }>`
    insert into evaluations (id, tenant, author, summary) values (${id}, ${caller.tenant}, ${caller.subject}, ${JSON.stringify(summary)})
    on conflict (id) do update set summary = excluded.summary
      where (evaluations.tenant, evaluations.author) = (excluded.tenant, excluded.author)
    returning created_at = now() as "isNew"`.execute(db);
  if (!rows[0]) throw new Problem('conflict', `Someone else has stored an evaluation ${id}.`);
  const counts = Object.entries(summary.verdicts).map(([verdict, cases]) =>
    sample('godwit_evaluation_cases_total', { verdict }, cases),
  );
  if (rows[0].isNew) await addToCounters(db, counts);
  return getEvaluation(db, caller, id);
}

/** Returns the places of the results that were not stored, since their missions have been erased or have expired. */
export async function addResults(db: Database, caller: Caller, id: string, results: CaseResult[]) {
  const { by, cases } = await getEvaluation(db, caller, id);
  if (by !== caller.subject) throw new Problem('forbidden', `Only ${by} may add to this evaluation.`);
  const beyond = results.findIndex(({ place }) => place >= cases);
  if (beyond >= 0) throw Problem.invalid([{ field: `results.${beyond}.place`, message: `must be below ${cases}` }]);
  const erased: number[] = [];
  for (const result of results) if (!(await addResult(db, caller.tenant, id, result))) erased.push(result.place);
  return { erased };
}

/** A case from a file may name a mission of another installation, which is then linked to nothing. */
function addResult(db: Database, tenant: string, id: string, { traces = [], ...result }: CaseResult): Promise<boolean> {
  const { place, verdict, missionId = '' } = result;
  return transaction(db, async (tx) => {
    // The lock makes an erasure wait for this commit, or this for the erasure's.
    const source = await tx
      .selectFrom('missions')
      .select('id')
      .where((eb) => eb.and({ id: missionId, tenant }))
      .forShare()
      .executeTakeFirst();
    if (!source && (await isErased(tx, missionId, tenant))) return false;
    await sql`
      insert into evaluation_results (evaluation_id, place, mission_id, verdict, body)
      values (${id}, ${place}, ${source?.id ?? null}, ${verdict}, ${JSON.stringify(result)})
      on conflict (evaluation_id, place) do update
        set mission_id = excluded.mission_id, verdict = excluded.verdict, body = excluded.body`.execute(tx);
    if (!source) return true;
    await sql`
      insert into evaluation_traces (mission_id, run_id) select ${missionId}, unnest(${traces}::text[])
      on conflict do nothing`.execute(tx);
    return true;
  });
}

export async function getEvaluation(db: Database, caller: Caller, id: string): Promise<Evaluation> {
  const row = await visibleTo(db, caller).where('id', '=', id).executeTakeFirst();
  if (!row) throw new Problem('not_found', `There is no evaluation ${id}.`);
  return toEvaluation(row);
}

export async function listEvaluations(
  db: Database,
  caller: Caller,
  { limit, cursor }: PageQuery,
): Promise<Page<Evaluation>> {
  const rows = await visibleTo(db, caller)
    .where(before('evaluations', cursor))
    .orderBy('position', 'desc')
    .limit(limit + 1)
    .execute();
  const { items, nextCursor } = toPage(rows, limit, (row) => row.position);
  return { items: items.map(toEvaluation), nextCursor };
}

export async function listResults(
  db: Database,
  caller: Caller,
  id: string,
  { verdict, limit, cursor = '-1' }: PageQuery & { verdict?: Verdict },
): Promise<Page<CaseResult>> {
  await getEvaluation(db, caller, id);
  if (!/^-?\d{1,9}$/.test(cursor)) throw invalidCursor();
  let select = db
    .selectFrom('evaluation_results')
    .where('evaluation_id', '=', id)
    .where('place', '>', Number(cursor))
    .orderBy('place');
  if (verdict) select = select.where('verdict', '=', verdict);
  const sizes = await select
    .select(['place', sql<number>`octet_length(body)`.as('bytes')])
    .limit(limit + 1)
    .execute();
  const { items, nextCursor } = toPage(
    sizes,
    limit,
    ({ place }) => String(place),
    ({ bytes }) => bytes,
  );
  const rows = await select
    .select('body')
    .where('place', '<=', items.at(-1)?.place ?? -1)
    .execute();
  return { items: rows.map(({ body }) => JSON.parse(body)), nextCursor };
}

export async function removeEvaluation(db: Database, caller: Caller, id: string): Promise<void> {
  await getEvaluation(db, caller, id);
  await db.deleteFrom('evaluations').where('id', '=', id).execute();
}

/** Deletes some of the reports that are over 90 days old. True if more may remain. */
export async function pruneEvaluations(db: Database): Promise<boolean> {
  const { numAffectedRows } = await sql`
    delete from evaluations where id in (
      select id from evaluations where created_at < now() - ${KEEP} limit ${PRUNED_AT_ONCE} for update skip locked
    )`.execute(db);
  return Number(numAffectedRows) === PRUNED_AT_ONCE;
}

function visibleTo(db: Database, caller: Caller) {
  requireRole(caller, 'operator', 'admin');
  return db
    .selectFrom('evaluations')
    .selectAll()
    .select(
      sql<number>`(select count(*)::int from evaluation_results where evaluation_id = evaluations.id)`.as('stored'),
    )
    .where('tenant', '=', caller.tenant);
}

type Row = Awaited<ReturnType<ReturnType<typeof visibleTo>['executeTakeFirstOrThrow']>>;

function toEvaluation({ id, author: by, summary, stored, created_at }: Row): Evaluation {
  return { id, ...JSON.parse(summary), by, stored, createdAt: created_at.toISOString() };
}
