import { sql } from 'kysely';
import { fingerprint } from '../../../domain/base/json.ts';
import { Problem } from '../../../domain/base/problem.ts';
import type { Caller } from '../../../domain/identity/identity.ts';
import { type Database, transaction } from '../db/database.ts';

type Owner = Pick<Caller, 'tenant' | 'subject'>;

const KEEP = sql`interval '30 days'`;
const PRUNE_BATCH = 5000;

/**
 * Runs `work` once per idempotency key. A repeat gets the stored reply, which must hold ids and never content. A
 * concurrent repeat waits for the first. A failure is not stored, so its key can be used again.
 */
export function idempotently<Reply>(
  db: Database,
  { tenant, subject }: Owner,
  key: string | undefined,
  request: unknown,
  work: (tx: Database) => Promise<Reply>,
): Promise<Reply> {
  if (key === undefined) return work(db);
  return transaction(db, async (tx) => {
    const asked = fingerprint(request);
    const first = await tx
      .insertInto('requests')
      .values({ tenant, subject, key, fingerprint: asked })
      .onConflict((on) => on.columns(['tenant', 'subject', 'key']).doUpdateSet({ key }))
      .returning(['fingerprint', 'reply'])
      .executeTakeFirstOrThrow();
    if (first.fingerprint !== asked) {
      throw new Problem('idempotency_mismatch', 'This Idempotency-Key was already used for another request.');
    }
    if (first.reply !== null) return JSON.parse(first.reply);

    const reply = await work(tx);
    await tx
      .updateTable('requests')
      .set({ reply: JSON.stringify(reply ?? null) })
      .where((eb) => eb.and({ tenant, subject, key }))
      .execute();
    return reply;
  });
}

/** The stored replies to many keys, up to an age. This and `storeReplies` are for a caller that has locked the keys. */
export async function readReplies<Reply>(db: Database, { tenant, subject }: Owner, keys: string[], maxAgeMs?: number) {
  const maxAge = maxAgeMs === undefined ? KEEP : sql`${maxAgeMs}::float8 * interval '1 millisecond'`;
  const { rows } = await sql<{ key: string; reply: string }>`
    select key, reply from requests
    where tenant = ${tenant} and subject = ${subject} and key = any(${keys})
      and created_at > clock_timestamp() - ${maxAge}`.execute(db);
  return new Map(rows.map(({ key, reply }): [string, Reply] => [key, JSON.parse(reply)]));
}

export async function storeReplies(db: Database, { tenant, subject }: Owner, replies: Map<string, unknown>) {
  const texts = Array.from(replies.values(), (reply) => JSON.stringify(reply ?? null));
  await sql`
    insert into requests (tenant, subject, key, fingerprint, reply)
    select ${tenant}, ${subject}, key, '', reply from unnest(${[...replies.keys()]}::text[], ${texts}::text[]) as _ (key, reply)
    on conflict (tenant, subject, key) do update set reply = excluded.reply, created_at = now()`.execute(db);
}

export async function forgetKey(db: Database, { tenant, subject }: Owner, key: string): Promise<void> {
  await db
    .deleteFrom('requests')
    .where((eb) => eb.and({ tenant, subject, key }))
    .execute();
}

/** Deletes a batch of expired keys. True if more may remain. */
export async function pruneIdempotencyKeys(db: Database): Promise<boolean> {
  const { numAffectedRows } = await sql`
    delete from requests where (tenant, subject, key) in (
      select tenant, subject, key from requests where created_at < now() - ${KEEP}
      limit ${PRUNE_BATCH} for update skip locked
    )`.execute(db);
  return Number(numAffectedRows) === PRUNE_BATCH;
}
