import { sql } from 'kysely';
import { ADMIN } from '../../domain/identity/identity.ts';
import type { Holders } from '../../domain/waits/eligibility.ts';
import { UNEXPIRED } from '../store/auth/keys.ts';
import type { Database } from '../store/db/database.ts';

/** A role with more holders than this is taken to have enough. */
const MAX_HOLDERS = 200;

/**
 * The people and keys that have each role among these owners, less anyone who has left. It leaves out the roles in
 * `provided`, which a sign-in may give to anyone, and those of the admin key.
 */
export async function readHolders(
  db: Database,
  tenant: string,
  owners: string[],
  provided: string[],
): Promise<Holders> {
  const named = owners.flatMap((owner) => /^role:(.*)/s.exec(owner)?.[1] ?? []);
  const roles = named.filter((role) => !provided.includes(role) && !ADMIN.roles.includes(role));
  if (roles.length === 0) return new Map();
  const { rows } = await sql<{ role: string; holders: string[] }>`
    select role, array(
      select id from directory_entities where tenant = ${tenant} and kind = 'person' and active and roles @> array[role]
      union
      select coalesce(person.id, subject) from keys left join lateral (
        select id, active from directory_entities
        where tenant = ${tenant} and kind = 'person' and id = any(
          subject || array(select id from directory_handles where tenant = ${tenant} and handle = lower(subject)))
        order by id = subject desc, active desc limit 1
      ) as person on true
      where tenant = ${tenant} and role = any(keys.roles) and ${UNEXPIRED} and person.active is not false
      limit ${MAX_HOLDERS + 1}
    ) as holders from unnest(${roles}::text[]) as role`.execute(db);
  return new Map(rows.flatMap(({ role, holders }) => (holders.length > MAX_HOLDERS ? [] : [[role, holders]])));
}
