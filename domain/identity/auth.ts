import { z } from 'zod';
import { durationMs } from '../base/duration.ts';
import { isRecord } from '../base/json.ts';
import { Problem } from '../base/problem.ts';
import { Name } from '../base/text.ts';
import { ADMIN, DEFAULT_TENANT } from './identity.ts';

const Claim = z.string().min(1);
const SAFE_ISSUER = /^(https:\/\/[^/?#@]+|http:\/\/(localhost|127\.0\.0\.1|\[::1\])(:\d+)?)(\/[^?#]*)?$/;

const OidcSettings = z.strictObject({
  /** The provider's name on the sign-in button. */
  name: Name.default('single sign-on'),
  issuer: z
    .string()
    .trim()
    .refine((url) => SAFE_ISSUER.test(url) && URL.canParse(url), 'must be an https address, or http on this machine')
    .refine((url) => !url.includes('/.well-known/'), 'must be the issuer itself, without /.well-known/...'),
  clientId: z.string('must be text: put it in quotes').trim().min(1),
  /** Without one, Godwit is a public client. */
  clientSecret: z.string().trim().min(1).optional(),
  clientAuth: z.enum(['post', 'basic']).default('post'),
  scopes: z.array(z.string().regex(/^\S+$/, 'must be one scope')).default(['email', 'profile']),
  /** Bearer tokens are accepted only if this is set, and only if their `aud` matches it. */
  audience: z.string().trim().min(1).optional(),
  subject: Claim.default('email'),
  /** Set it only for a provider that does not say whether an address is verified, and does not let users choose their address. */
  trustEmail: z.boolean().default(false),
  tenant: z
    .union(
      [Name, z.strictObject({ claim: Claim, map: z.record(z.string(), Name) })],
      'must be a name, or { claim, map }',
    )
    .default(DEFAULT_TENANT),
  roles: z
    .strictObject({
      claim: Claim.default('groups'),
      map: z.record(z.string(), z.array(Name)).default({}),
      always: z.array(Name).default(['member']),
    })
    .prefault({}),
  /** `known` admits people in the directory or a mapped group. `anyone` admits every account of the provider. */
  admit: z.enum(['known', 'anyone']).default('known'),
});
export type OidcSettings = z.infer<typeof OidcSettings>;

export const AuthSettings = z.strictObject({
  oidc: OidcSettings.optional(),
  /** Shorter means more frequent sign-ins; longer delays a change of groups, which are read only at sign-in. */
  sessionLifetime: durationMs('12h', '1m', '90d'),
  /** How often the key, token or session of a stream or long poll is verified again. */
  recheck: durationMs('30s', '100ms', '1h'),
});
export type AuthSettings = z.infer<typeof AuthSettings>;

export type Claims = Record<string, unknown>;

export class TooManyGroups extends Problem {}

/** The identity that the provider's claims assert. */
export interface Claimed {
  tenant: string;
  subject: string;
  name?: string;
  /** The values of the roles claim. */
  groups: string[];
}

/** Throws `unauthenticated` where the claims do not name one person in one tenant. */
export function readClaims(settings: OidcSettings, claims: Claims): Claimed {
  return {
    tenant: tenantOf(settings, claims),
    subject: subjectOf(settings, claims),
    name: Name.safeParse(claims.name).data,
    groups: groupsOf(settings, claims),
  };
}

export function mappedRoles({ roles }: OidcSettings, groups: string[]): string[] {
  return Object.entries(roles.map).flatMap(([group, mapped]) => (groups.includes(group) ? mapped : []));
}

/** Whether a claim that the settings use is missing. Many providers give some only at the UserInfo endpoint. */
export function lacksClaims({ subject, tenant, roles, trustEmail }: OidcSettings, claims: Claims): boolean {
  const wanted = [
    subject,
    subject === 'email' && !trustEmail && claims.xms_edov === undefined && 'email_verified',
    typeof tenant === 'object' && tenant.claim,
    Object.keys(roles.map).length > 0 && roles.claim,
  ];
  return wanted.some((name) => name && claimOf(claims, name) === undefined);
}

function subjectOf({ subject: claim, trustEmail }: OidcSettings, claims: Claims): string {
  const subject = Name.safeParse(claimOf(claims, claim)).data;
  if (!subject) throw refusal(`The provider gave no "${claim}" claim, which is what names a person here.`);
  if (subject === ADMIN.subject) throw refusal(`The subject "${subject}" belongs to the admin key.`);
  if (claim !== 'email') return subject;

  const said = verdictsOn(claims);
  const verified = said.length > 0 ? said.every(Boolean) : trustEmail;
  // Require an "@", or the address could impersonate someone's directory id.
  if (!verified || !subject.includes('@')) throw refusal(`The provider has not verified the address ${subject}.`);
  return subject.toLowerCase();
}

/** What the provider says of whether the address is the person's. Entra ID has `xms_edov`, and no `email_verified`. */
function verdictsOn({ email_verified: verified, xms_edov: owned }: Claims): boolean[] {
  // Either may come as text, and Entra's as a digit too.
  return [
    ...(verified == null ? [] : [String(verified) === 'true']),
    ...(owned == null ? [] : [/^(true|1)$/i.test(String(owned))]),
  ];
}

/** Above 200 groups, Entra ID sends a pointer to its own API in place of the claim. */
function groupsOf({ roles }: OidcSettings, claims: Claims): string[] {
  const isLeftOut =
    Object.hasOwn(Object(claims._claim_names), roles.claim) || (roles.claim === 'groups' && claims.hasgroups);
  if (!isLeftOut || claimOf(claims, roles.claim) !== undefined || Object.keys(roles.map).length === 0)
    return valuesOf(claims, roles.claim);
  throw new TooManyGroups(
    'unauthenticated',
    `The provider left out the "${roles.claim}" claim, as Entra ID does above 200 groups, so this person's roles are not known. Have it send only the groups assigned to the application, or use app roles.`,
  );
}

function tenantOf({ tenant }: OidcSettings, claims: Claims): string {
  if (typeof tenant === 'string') return tenant;
  const values = valuesOf(claims, tenant.claim);
  const [found, other] = new Set(
    Object.entries(tenant.map).flatMap(([key, name]) => (values.includes(key) ? name : [])),
  );
  if (found && !other) return found;
  throw refusal(`The "${tenant.claim}" claim maps to ${found ? 'several tenants' : 'no tenant'}.`);
}

function valuesOf(claims: Claims, name: string): string[] {
  return [claimOf(claims, name)]
    .flat()
    .flatMap((value) => (/^(string|number)$/.test(typeof value) ? String(value) : []));
}

/** Tries the name literally, since it may hold dots (`https://example.com/roles`), then as a dotted path. */
function claimOf(claims: Claims, name: string): unknown {
  return (
    claims[name] ?? name.split('.').reduce<unknown>((part, key) => (isRecord(part) ? part[key] : undefined), claims)
  );
}

function refusal(message: string): Problem {
  return new Problem('unauthenticated', message);
}
