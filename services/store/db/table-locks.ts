import { setTimeout as sleep } from 'node:timers/promises';
import { sql } from 'kysely';
import type { Database } from './database.ts';
import { isLockConflict } from './errors.ts';

/** Far below PostgreSQL's `deadlock_timeout` of 1 s, so that the migration gives way before a query is aborted for it. */
const BRIEF = { tries: 30, waitMs: 50, pauseMs: 50 };
/** For a database that is too busy for any brief try. A statement that queues for a lock holds up all the traffic behind it. */
const LAST_WAIT_MS = 3000;

/**
 * Locks every existing table that a migration's statements name, before the first of them runs. Locks that it took one
 * by one would deadlock with the running release's queries, which take them in other orders.
 */
export async function lockTablesNamedIn(tx: Database, statements: string[]): Promise<void> {
  // The oldest first, which is also how most queries take them: missions, and then what hangs on a mission.
  const { rows } = await sql<{ name: string }>`
    select relname as name from pg_class join pg_namespace on pg_namespace.oid = relnamespace
    where relkind = 'r' and nspname = current_schema() and pg_has_role(relowner, 'usage')
      and relname = any(${[...new Set(statements.join(' ').match(/\w+/g))]})
    order by pg_class.oid`.execute(tx);
  const waitAtMost = (ms: number) => sql`select set_config('lock_timeout', ${String(ms)}, true)`.execute(tx);
  const lock = () => sql`lock table ${sql.join(rows.map(({ name }) => sql.id(name)))}`.execute(tx);

  let isLocked = rows.length === 0;
  await waitAtMost(BRIEF.waitMs);
  await sql`savepoint unlocked`.execute(tx);
  for (let tries = 0; !isLocked && tries < BRIEF.tries; tries++) {
    try {
      await lock();
      isLocked = true;
    } catch (error) {
      if (!isLockConflict(error)) throw error;
      await sql`rollback to unlocked`.execute(tx);
      await sleep(BRIEF.pauseMs);
    }
  }
  await waitAtMost(LAST_WAIT_MS);
  if (!isLocked) await lock();
}
