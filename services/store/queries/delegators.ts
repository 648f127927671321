import { sql } from 'kysely';
import { clock } from '../../../domain/base/clock.ts';
import type { Caller, Holder } from '../../../domain/identity/identity.ts';
import type { Decider } from '../../../domain/waits/delegation.ts';
import type { Database } from '../db/database.ts';

/** This person, with the people whose delegations to them are in force. */
export async function withDelegators<Given extends Caller>(db: Database, person: Given): Promise<Given & Decider> {
  const { rows } = await sql<{ owner: string; name: string | null; roles: string[] }>`
    select distinct on (owner) owner, name, roles
    from delegations_in_force(${person.tenant}, ${person.subject}, ${clock.iso()}) order by owner`.execute(db);
  const delegators = rows.map(({ owner, name, roles }): Holder => ({ subject: owner, name: name ?? undefined, roles }));
  return { ...person, delegators };
}

/** The delegates of everyone whom these principals name. */
export async function findDelegates(db: Database, tenant: string, principals: string[]): Promise<string[]> {
  const { rows } = await sql<{ delegate: string }>`
    select delegate from (select distinct delegate from delegations where tenant = ${tenant}) as delegates
    where delegated_principals(${tenant}, delegate, ${clock.iso()}, null) && ${principals}::text[]`.execute(db);
  return rows.map(({ delegate }) => delegate);
}
