// Whom a notification is for, whatever route reaches them.
import type { Person } from '../../domain/knowledge/directory.ts';
import { isAskedOf, isAsking, type Notification, subjectOf } from '../../domain/notifications/notification.ts';
import type { Wait } from '../../domain/waits/wait.ts';
import { Directory } from '../intsvc/index.ts';
import type { Database } from '../store/db/database.ts';
import { findDelegates } from '../store/queries/delegators.ts';

/** As `user:ID`, or as a `role:NAME` that nobody holds. */
export async function audienceOf(
  db: Database,
  { type, tenant, recipient = '', wait, warning }: Notification,
): Promise<string[]> {
  if (warning) return peopleAmong(db, tenant, warning.owners, () => true);
  if (wait) return isAsking(type) && asksPeople(wait) ? ownersOf(db, tenant, wait) : [];
  // A requester who is not in the directory is usually a program, so no failed delivery is recorded.
  return (await new Directory(db).findPerson(tenant, recipient)) ? [`user:${recipient}`] : [];
}

export async function peopleOf(db: Database, tenant: string, principal: string): Promise<Person[]> {
  const directory = new Directory(db);
  const subject = subjectOf(principal);
  if (!subject) return directory.peopleWithRole(tenant, principal.slice('role:'.length));
  const person = await directory.findPerson(tenant, subject);
  return person ? [person] : [];
}

/** Expands roles into distinct people. A role with nobody eligible is kept, so that its delivery visibly fails. */
async function peopleAmong(db: Database, tenant: string, owners: string[], isEligible: (id: string) => boolean) {
  const found = await Promise.all(
    owners.map(async (owner) => {
      if (subjectOf(owner)) return [owner];
      const others = (await peopleOf(db, tenant, owner)).filter(({ id }) => isEligible(id));
      return others.length > 0 ? others.map(({ id }) => `user:${id}`) : [owner];
    }),
  );
  return [...new Set(found.flat())];
}

async function ownersOf(db: Database, tenant: string, wait: Wait): Promise<string[]> {
  const people = await peopleAmong(db, tenant, wait.owners, (id) => isAskedOf({ ...wait, decisions: [] }, id));
  const delegates = (await findDelegates(db, tenant, wait.owners)).map((subject) => `user:${subject}`);
  return [...new Set([...people, ...delegates])].filter((owner) => isAskedOf(wait, subjectOf(owner) ?? ''));
}

/** A timer, or an event that anyone may send, asks nothing of the wait's owners. */
function asksPeople({ kind, anySender }: Wait): boolean {
  return kind !== 'time' && !anySender;
}
