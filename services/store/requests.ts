import type { Caller } from '../../domain/identity.ts';
import { fingerprint } from '../../domain/json.ts';
import { Problem } from '../../domain/problem.ts';
import { type Database, transaction } from './database.ts';

/**
 * Does `work` once for an idempotency key, and gives a repeat what the first returned: ids, never content.
 * A repeat that arrives meanwhile waits for the first. A refusal is not remembered, so the key can be used again.
 */
export function once<Reply>(
  db: Database,
  { tenant, subject }: Caller,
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
