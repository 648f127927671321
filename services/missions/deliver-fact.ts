import { sql } from 'kysely';
import type { Caller } from '../../domain/identity/identity.ts';
import { type DraftOf, idempotencyKeyOf } from '../../domain/ledger/entry.ts';
import { assertFiles } from '../store/attachments/links.ts';
import { type Database, transaction } from '../store/db/database.ts';
import { append } from '../store/ledger/append.ts';
import { lockMissions } from '../store/ledger/family.ts';
import { idempotently } from '../store/queues/idempotency-keys.ts';
import { sendEvent } from './decisions.ts';

export interface FactDelivery {
  missionId: string;
  /** Nothing happens unless the sender's ledger still ends here. */
  expectedHead: number;
  fact: DraftOf<'fact'>;
  to: string;
  requester: Caller;
}

/** Records a fact and sends it to another mission as an event, in one commit. Throws a `Problem` if the receiver refuses. */
export function deliverFact(db: Database, { missionId, expectedHead, fact, to, requester }: FactDelivery) {
  return transaction(db, async (tx) => {
    // With their ancestors, since an append to a child may also append to its parent.
    await lockMissions(tx, sql`id in (select unnest(id || ancestors) from missions where id in (${missionId}, ${to}))`);
    if ((await append(tx, missionId, [fact], { expectedHead })).outcome !== 'appended') return;
    // The requester may read more files than this mission has, and it must not send those in their name.
    await assertFiles(tx, { missionIds: [missionId] }, fact.result, 'value');
    // The key covers a worker of an earlier release, which committed the event first and may have died before the fact.
    await idempotently(tx, requester, idempotencyKeyOf(missionId, fact.step), fact.fingerprint, (same) =>
      sendEvent(same, requester, to, fact.name, fact.result ?? null),
    );
  });
}
