import { sql } from 'kysely';
import type { Database } from '../store/db/database.ts';
import { fromNow } from '../store/queues/outbox.ts';

/** Langfuse ingests asynchronously, so spans may land after their deletion. A second deletion removes those. */
export const SECOND_DELETION = sql`erased_at + interval '15 minutes'`;

/** An index has this same text. */
export const EXPIRED = sql.lit('{"cause":"expired"}');

/** Leases erased or expired missions whose traces, and those of their evaluations' `runs`, need deleting. They are due again at `until`. */
export async function leaseDeletions(db: Database, cause: 'erased' | 'expired', limit: number, leaseMs: number) {
  const { rows } = await sql<{ id: string; runs: string[]; until: string }>`
    with due as (
      select id from tombstones
      where trace_due_at <= now() and erasure ${sql.raw(cause === 'expired' ? '=' : '<>')} ${EXPIRED}
      order by trace_due_at limit ${limit} for update skip locked
    )
    update tombstones set trace_due_at = ${fromNow(leaseMs)} from due where tombstones.id = due.id
    returning due.id, evaluation_runs as runs, trace_due_at::text as until`.execute(db);
  return { ids: rows.map(({ id }) => id), runs: [...new Set(rows.flatMap(({ runs }) => runs))], until: rows[0]?.until };
}

/** Whether this worker may now delete the traces of expired missions. If so, no other may for `leaseMs`. */
export async function takeExpiryTurn(db: Database, leaseMs: number): Promise<boolean> {
  const { rows } = await sql`
    update sinks set expiry_due_at = ${fromNow(leaseMs)}
    where name = 'langfuse' and expiry_due_at <= now()
      and exists (select from tombstones where trace_due_at <= now() and erasure = ${EXPIRED})
    returning name`.execute(db);
  return rows.length > 0;
}

export async function endExpiryTurn(db: Database, nextInMs: number): Promise<void> {
  await sql`update sinks set expiry_due_at = ${fromNow(nextInMs)} where name = 'langfuse'`.execute(db);
}

/** `until` fences the lease: a deletion that was requested again meanwhile stays due. */
export async function settleDeletions(db: Database, ids: string[], until: string | undefined): Promise<void> {
  await sql`
    update tombstones set trace_due_at = case when ${SECOND_DELETION} > now() then ${SECOND_DELETION} end
    where id = any(${ids}) and trace_due_at = ${until}::timestamptz`.execute(db);
}

export async function requestDeletions(db: Database, missionIds: string[]): Promise<void> {
  await sql`update tombstones set trace_due_at = now() where id = any(${missionIds})`.execute(db);
}
