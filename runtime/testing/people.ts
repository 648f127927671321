import type { SignedIn } from '../../domain/identity/identity.ts';
import { isBarred } from '../../domain/waits/eligibility.ts';
import { approvers, type Wait } from '../../domain/waits/wait.ts';
import { identify } from '../../services/identity/identify.ts';
import { Directory } from '../../services/intsvc/index.ts';
import type { Database } from '../../services/store/db/database.ts';

export interface TestPerson {
  name?: string;
  email?: string;
  roles?: string[];
  /** Another person's id. */
  manager?: string;
}

export const REQUESTER = 'requester';

let tenants = 0;

/** One test's directory. Each test has its own tenant, which isolates it in the shared database. */
export class People {
  readonly tenant = `test-${++tenants}`;
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  /** Creates any manager who is only referenced. By default the requester has one, so manager approvals work. */
  async add(given: Record<string, TestPerson>, requester: string): Promise<void> {
    const people: Record<string, TestPerson> = { [requester]: { manager: 'manager' }, ...given };
    for (const { manager } of Object.values(people)) if (manager) people[manager] ??= {};
    const rows = Object.entries(people).map(([id, person]) => ({ id, name: id, ...person }));
    await new Directory(this.#db).import(this.tenant, { kind: 'person', bytes: Buffer.from(JSON.stringify(rows)) });
  }

  /** A member, with the roles that the directory gives them. */
  signIn(subject: string, ...roles: string[]): Promise<SignedIn> {
    return identify(this.#db, { tenant: this.tenant, subject, roles: ['member', ...roles] });
  }

  /** Someone who may decide this wait and has not yet: a named owner, or else a new holder of an owning role. */
  signInOwner(wait: Wait): Promise<SignedIn> {
    const owners = wait.needs?.find(({ metBy }) => !metBy)?.owners ?? wait.owners;
    const named = (kind: string) => owners.flatMap((owner) => (owner.startsWith(kind) ? owner.slice(kind.length) : []));
    const done = approvers(wait);
    const user = named('user:').find((subject) => !done.includes(subject) && !isBarred(wait, subject));
    const [role] = named('role:');
    let number = done.length + 1;
    while (isBarred(wait, `${role}-${number}`) || done.includes(`${role}-${number}`)) number++;
    if (user === undefined && role) return this.signIn(`${role}-${number}`, role);
    return this.signIn(user ?? wait.requester ?? REQUESTER);
  }
}
