import { z } from 'zod';
import { Problem } from '../base/problem.ts';
import { Name } from '../base/text.ts';

const BUILT_IN_ROLES = ['admin', 'operator', 'member', 'channel'];
export const DEFAULT_TENANT = 'default';

/** Someone acting in a tenant: the sender of a request, or the requester of a mission. */
export const Caller = z
  .object({
    tenant: Name,
    subject: Name,
    roles: z.array(Name),
    name: z.string().optional().describe('Of someone in the directory.'),
    via: Name.optional().describe('The channel that acts for them.'),
  })
  .meta({ id: 'Caller' });
/** `auditing` marks an auditor's request that only reads. It is never stored. */
export type Caller = z.infer<typeof Caller> & { auditing?: true };

/** The identity of the admin key. */
export const ADMIN: Caller = { tenant: DEFAULT_TENANT, subject: 'admin', roles: BUILT_IN_ROLES };

/** In the configuration: whom a schedule or a trigger acts as. Each has its own default for `subject`. */
export const RunsAs = z
  .strictObject({
    subject: Name.optional(),
    roles: z.array(Name).default(['member']),
    tenant: Name.default(DEFAULT_TENANT),
  })
  .prefault({});

/** `keyRoles` are the roles not from the directory. A mission pins only these, and looks up the rest on use. */
export type SignedIn = Caller & { keyRoles: string[] };

/** Who did something, as an entry records it. */
export interface Actor {
  by: string;
  via?: string;
}

export function actorOf({ subject, via }: Caller): Actor {
  return { by: subject, via };
}

/** Display names from the directory, by subject. */
export type Names = Record<string, string>;

export function namesOf({ subject, name }: Pick<Caller, 'subject' | 'name'>): Names | undefined {
  return name === undefined ? undefined : { [subject]: name };
}

export function nameOf({ subject, name }: Pick<Caller, 'subject' | 'name'>): string {
  return name ?? subject;
}

/** One person or everyone with a role. */
export const Principal = Name.regex(/^(user|role):./, 'must read user:ID or role:NAME');

/** Someone whom principals may name. */
export type Holder = Pick<Caller, 'subject' | 'roles' | 'name'>;

export function principalsOf(caller: Holder): string[] {
  return [`user:${caller.subject}`, ...caller.roles.map((role) => `role:${role}`)];
}

export function isAmong(caller: Holder, principals: readonly string[]): boolean {
  return principalsOf(caller).some((principal) => principals.includes(principal));
}

/** An auditor may read whatever an admin may. So every check of a read covers them, and none of a change. */
export function hasRole(caller: Caller, ...roles: string[]): boolean {
  return roles.some((role) => caller.roles.includes(role) || (role === 'admin' && caller.auditing));
}

export function requireRole(caller: Caller, ...roles: string[]): void {
  if (!hasRole(caller, ...roles)) throw new Problem('forbidden', `This needs the role ${roles.join(' or ')}.`);
}

/** The tenant that a request names. A tenant is created by its first key, so the admins of `default` manage every one. */
export function managedTenant(caller: Caller, tenant = caller.tenant): string {
  if (tenant === caller.tenant || (caller.tenant === DEFAULT_TENANT && caller.roles.includes('admin'))) return tenant;
  throw new Problem('forbidden', `Only an admin of the tenant "${DEFAULT_TENANT}" may manage another tenant.`);
}
