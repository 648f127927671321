import { type Selectable, sql } from 'kysely';
import { Problem } from '../../domain/base/problem.ts';
import { clip } from '../../domain/base/text.ts';
import type { Caller } from '../../domain/identity/identity.ts';
import { BatchAction, type BatchCommand } from '../../domain/mission/batch.ts';
import { sample } from '../../domain/telemetry/metric.ts';
import { admit } from '../identity/identify.ts';
import type { Log } from '../log.ts';
import { Loop } from '../loop.ts';
import { type Database, transaction } from '../store/db/database.ts';
import { isOutage } from '../store/db/errors.ts';
import type { Tables } from '../store/db/tables.ts';
import type { Counters } from '../telemetry/counters.ts';
import { ACTIONS } from './actions.ts';

type Row = Selectable<Tables['batches']>;
type Outcome = 'done' | 'unchanged' | 'failed';

interface Parts {
  db: Database;
  log: Log;
  counters: Counters;
  /** Wakes the outbox relay. */
  committed(): void;
}

const POLL_MS = 500;
/** How far a batch may fall behind its pace and catch up. Without any slack, timers and commits would slow it. */
const SLACK = sql`interval '50 milliseconds'`;
const MAX_MESSAGE = 400;
/** An action that only a later release knows is left to its workers. */
const IS_RUNNING = sql<boolean>`ended_at is null and action = any(${BatchAction.options})`;

/** Starts the loop that carries out batches, a mission at a time. */
export function startBatches(parts: Parts): Loop {
  let pauseMs = POLL_MS;
  return new Loop(
    'carrying out batches',
    () => pauseMs,
    parts.log,
    async () => {
      pauseMs = POLL_MS;
      const dueInMs = await nextDueInMs(parts.db);
      if (dueInMs <= 0) return takeTurn(parts);
      pauseMs = Math.min(dueInMs, POLL_MS);
      return false;
    },
  );
}

async function nextDueInMs(db: Database): Promise<number> {
  const { rows } = await sql<{ ms: number | null }>`
    select extract(epoch from min(due_at) - now())::float8 * 1000 as ms from batches where ${IS_RUNNING}`.execute(db);
  return rows[0]?.ms ?? Infinity;
}

/**
 * Acts on the next mission of the batch that is longest due. The command and the batch's progress share one commit, under
 * the lock of the batch's row, so a crash neither repeats nor skips a mission. False if other workers hold all that are due.
 */
async function takeTurn({ db, log, counters, committed }: Parts): Promise<boolean> {
  const turn = await transaction(db, async (tx) => {
    const batch = await tx
      .selectFrom('batches')
      .selectAll()
      .where(IS_RUNNING)
      .where('due_at', '<=', sql<Date>`now()`)
      .orderBy('due_at')
      .limit(1)
      .forNoKeyUpdate()
      .skipLocked()
      .executeTakeFirst();
    if (!batch) return undefined;
    const place = batch.done + batch.unchanged + batch.failed + 1;
    const command: BatchCommand = JSON.parse(batch.command);
    const outcome = await actOnItem(tx, log, batch, place, command);
    await tx
      .updateTable('batches')
      .set({
        [outcome]: batch[outcome] + 1,
        due_at: sql`greatest(due_at, now() - ${SLACK}) + ${1000 / command.perSecond} * interval '1 millisecond'`,
        ...(place === batch.matched && { status: 'completed', ended_at: sql`clock_timestamp()` }),
      })
      .where('id', '=', batch.id)
      .execute();
    return { action: batch.action, outcome };
  });
  if (!turn) return false;
  counters.add([sample('godwit_batch_missions_total', turn, 1)]);
  committed();
  return true;
}

/** An outage is thrown, so that the item is tried again. Any other error fails it, or it would hold up the rest for ever. */
async function actOnItem(tx: Database, log: Log, batch: Row, place: number, command: BatchCommand): Promise<Outcome> {
  const { mission_id: missionId } = await tx
    .selectFrom('batch_items')
    .select('mission_id')
    .where((eb) => eb.and({ batch_id: batch.id, place }))
    .executeTakeFirstOrThrow();
  await sql`savepoint item`.execute(tx);
  try {
    // The roles that the directory gives the author are looked up anew, as for a request.
    const author: Caller = JSON.parse(batch.author);
    const caller = { ...(await admit(tx, author)).caller, via: author.via };
    return (await ACTIONS[batch.action](tx, caller, missionId, command)) ? 'done' : 'unchanged';
  } catch (err) {
    if (isOutage(err)) throw err;
    await sql`rollback to savepoint item`.execute(tx);
    if (!(err instanceof Problem))
      log.error({ err, batchId: batch.id, missionId }, 'a batch could not act on a mission');
    const { code, message } = err instanceof Problem ? err : new Problem('internal', "See the worker's log.");
    const { numAffectedRows } = await sql`
      insert into batch_failures (batch_id, place, mission_id, error)
      select ${batch.id}, ${place}, id, ${JSON.stringify({ code, message: clip(message, MAX_MESSAGE) })}
      from missions where id = ${missionId} for key share`.execute(tx);
    // With no row, the mission has been erased.
    return numAffectedRows ? 'failed' : 'unchanged';
  }
}
