import { type Caller, DEFAULT_TENANT, type SignedIn } from '../domain/identity.ts';
import { Problem } from '../domain/problem.ts';
import { Directory } from './intsvc/index.ts';
import type { Database } from './store/database.ts';

/** A person in the directory is known by its id, and has its roles beside those of their key. */
export async function identify(db: Database, { tenant, subject, roles }: Caller): Promise<SignedIn> {
  const person = await new Directory(db).findPerson(tenant, subject);
  return {
    tenant,
    subject: person?.id ?? subject,
    roles: [...new Set([...roles, ...(person?.roles ?? [])])],
    keyRoles: roles,
  };
}

/** The person for whom a channel speaks. They are a member, and get none of the channel's own rights. */
export async function identifySender(db: Database, { tenant, subject: via }: Caller, alias: string): Promise<SignedIn> {
  const person = await new Directory(db).findPerson(tenant, alias);
  if (!person)
    throw new Problem('forbidden', `On-Behalf-Of: nobody in the directory has the id, address or alias "${alias}".`);
  return { tenant, subject: person.id, roles: [...new Set(['member', ...person.roles])], keyRoles: ['member'], via };
}

/** Owners as `user:ID` and `role:NAME`, and a sentence for each that names nobody. */
export async function resolveOwners(db: Database, requester: Pick<Caller, 'tenant' | 'subject'>, named: string[]) {
  const { tenant, subject } = requester;
  const directory = new Directory(db);
  const owners = new Set<string>();
  const missing: string[] = [];
  for (const owner of named) {
    const name = owner.slice(owner.indexOf(':') + 1);
    if (owner.startsWith('role:')) owners.add(owner);
    else if (owner === 'manager') {
      const managerId = (await directory.findPerson(tenant, subject))?.managerId;
      if (managerId) owners.add(`user:${managerId}`);
      else missing.push(`The directory has no manager for ${subject}.`);
    } else {
      const id =
        (await directory.findPerson(tenant, name))?.id ??
        ((name === subject || (await hasKey(db, tenant, name))) && name);
      if (id) owners.add(`user:${id}`);
      else missing.push(`${name} is not in the directory, and has no key.`);
    }
  }
  return { owners: [...owners], missing };
}

async function hasKey(db: Database, tenant: string, subject: string): Promise<boolean> {
  if (tenant === DEFAULT_TENANT && subject === 'admin') return true;
  return Boolean(
    await db
      .selectFrom('keys')
      .select('id')
      .where((eb) => eb.and({ tenant, subject }))
      .limit(1)
      .executeTakeFirst(),
  );
}
