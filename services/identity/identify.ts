import { Problem } from '../../domain/base/problem.ts';
import { type Caller, DEFAULT_TENANT, type SignedIn } from '../../domain/identity/identity.ts';
import type { Person } from '../../domain/knowledge/directory.ts';
import { Directory } from '../intsvc/index.ts';
import { UNEXPIRED } from '../store/auth/keys.ts';
import type { Database } from '../store/db/database.ts';

export interface Identity {
  caller: SignedIn;
  name: string;
  inDirectory: boolean;
}

/** Resolves a key's holder in the directory: the person's id becomes the subject, and their roles are added. */
export async function identify(db: Database, holder: Caller): Promise<SignedIn> {
  return asPerson(holder, await new Directory(db).findPerson(holder.tenant, holder.subject)).caller;
}

/** `identify` for an incoming request: a person who has left is refused, whatever their credential. */
export async function admit(db: Database, holder: Caller): Promise<Identity> {
  const person = await new Directory(db).findPersonOrLeaver(holder.tenant, holder.subject);
  if (person?.active === false) throw new Problem('unauthenticated', hasLeft(holder.subject));
  return asPerson(holder, person);
}

/** Resolves a channel's `On-Behalf-Of` person. They are a member, and get none of the channel's own rights. */
export async function identifySender(db: Database, { tenant, subject: via }: Caller, alias: string): Promise<Identity> {
  const person = await new Directory(db).findPerson(tenant, alias);
  if (!person)
    throw new Problem('forbidden', `On-Behalf-Of: nobody in the directory has the id, address or alias "${alias}".`);
  const identity = asPerson({ tenant, subject: person.id, roles: ['member'] }, person);
  return { ...identity, caller: { ...identity.caller, via } };
}

function asPerson({ tenant, subject, roles, name }: Caller, person: Person | undefined): Identity {
  const allRoles = [...new Set([...roles, ...(person?.roles ?? [])])];
  return {
    caller: { tenant, subject: person?.id ?? subject, name: person?.name, roles: allRoles, keyRoles: roles },
    name: person?.name ?? name ?? subject,
    inDirectory: person !== undefined,
  };
}

function hasLeft(name: string): string {
  return `The directory says that ${name} has left.`;
}

/** Resolves owners to `user:ID` or `role:NAME`. `missing` has an explanation for each that matches nobody. */
export async function resolveOwners(db: Database, requester: Pick<Caller, 'tenant' | 'subject'>, named: string[]) {
  const { tenant, subject } = requester;
  const directory = new Directory(db);
  const owners = new Set<string>();
  const names = new Map<string, string>();
  const missing: string[] = [];
  for (const owner of named) {
    const name = owner.slice(owner.indexOf(':') + 1);
    if (owner.startsWith('role:')) owners.add(owner);
    else if (owner === 'manager') {
      const managerId = (await directory.findPerson(tenant, subject))?.managerId;
      const manager = managerId && (await directory.findPerson(tenant, managerId));
      if (manager) names.set(manager.id, manager.name);
      if (managerId) owners.add(`user:${managerId}`);
      else missing.push(`The directory has no manager for ${subject}.`);
    } else {
      const person = await directory.findPersonOrLeaver(tenant, name);
      const id = person?.id ?? ((name === subject || (await hasKey(db, tenant, name))) && name);
      if (person) names.set(person.id, person.name);
      if (person?.active === false) missing.push(hasLeft(name));
      else if (id) owners.add(`user:${id}`);
      else missing.push(`${name} is not in the directory, and has no key.`);
    }
  }
  return { owners: [...owners], names: Object.fromEntries(names), missing };
}

async function hasKey(db: Database, tenant: string, subject: string): Promise<boolean> {
  if (tenant === DEFAULT_TENANT && subject === 'admin') return true;
  const keys = db.selectFrom('keys').select('id').where('tenant', '=', tenant).where('subject', '=', subject);
  return Boolean(await keys.where(UNEXPIRED).limit(1).executeTakeFirst());
}
