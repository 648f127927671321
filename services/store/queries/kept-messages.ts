import type { Generated } from 'kysely';
import type { Actor, Caller } from '../../../domain/identity/identity.ts';
import type { MessageRequest } from '../../../domain/threads/thread.ts';
import type { Database } from '../db/database.ts';

type MessageTables = {
  asides: { id: Generated<string>; mission_id: string; at: Generated<Date>; body: string };
  held_messages: { tenant: string; sender: string; choices: string[]; body: string };
};

/** A message and its reply, stored outside the ledger. `text` is absent if the ledger has it as a wait's answer. */
export type OffLedgerExchange = Partial<MessageText> & { reply?: string } & Actor;

export type MessageText = Pick<MessageRequest, 'text' | 'files' | 'channel'>;

/** Messages held until their sender says which of the missions in `choices` they are for. */
export interface Held {
  messages: MessageText[];
  choices: string[];
  askedAt: number;
  /** The thread that the latest of them named. */
  threadId?: string;
  /** The sender has since written about something else. */
  passedOver?: boolean;
}

const tables = (db: Database) => db.withTables<MessageTables>();

export async function addExchange(db: Database, missionId: string, aside: OffLedgerExchange): Promise<string> {
  const { id } = await tables(db)
    .insertInto('asides')
    .values({ mission_id: missionId, body: JSON.stringify(aside) })
    .returning('id')
    .executeTakeFirstOrThrow();
  return id;
}

export async function getExchange(db: Database, id: string): Promise<OffLedgerExchange | undefined> {
  const row = await tables(db).selectFrom('asides').select('body').where('id', '=', id).executeTakeFirst();
  return row && JSON.parse(row.body);
}

export async function getHeld(db: Database, { tenant, subject: sender }: Caller): Promise<Held | undefined> {
  const row = await tables(db)
    .selectFrom('held_messages')
    .select('body')
    .where((eb) => eb.and({ tenant, sender }))
    .executeTakeFirst();
  return row && JSON.parse(row.body);
}

export async function hold(db: Database, { tenant, subject: sender }: Caller, held: Held): Promise<void> {
  const row = { choices: held.choices, body: JSON.stringify(held) };
  await tables(db)
    .insertInto('held_messages')
    .values({ tenant, sender, ...row })
    .onConflict((on) => on.columns(['tenant', 'sender']).doUpdateSet(row))
    .execute();
}

export async function dropHeld(db: Database, { tenant, subject: sender }: Caller): Promise<void> {
  await tables(db)
    .deleteFrom('held_messages')
    .where((eb) => eb.and({ tenant, sender }))
    .execute();
}
