import { DateTime } from 'luxon';
import { z } from 'zod';
import { fingerprint } from '../base/json.ts';
import { Name, Slug } from '../base/text.ts';
import { Principal } from '../identity/identity.ts';
import { ControlRequest } from '../mission/control.ts';
import { Calendar } from '../waits/calendar.ts';

/** Owners are warned once this share of a cap has been spent. */
const WARNING_SHARE = 0.8;
const LABEL = 'label:';

const Usd = z.number().min(0).max(1e9);
const Per = z.enum(['day', 'month']);
const Value = z.string().max(200);

const CapSettings = z
  .strictObject({
    /** Spending is counted under the name, so a cap that is renamed starts from nothing. */
    name: Slug.optional(),
    costUsd: Usd,
    per: Per,
    by: z.string().regex(/^(tenant|agent|requester|label:[^:]+)$/, 'must be tenant, agent, requester or label:KEY'),
    /** For this one value of `by`, in place of the cap on all of them. */
    only: z.union([Value, z.int().transform(String)], 'must be text of up to 200 characters').optional(),
    zone: Calendar.shape.zone,
    owners: z.array(Principal).min(1).default(['role:admin']),
  })
  .transform((cap) => ({ ...cap, name: cap.name ?? [...cap.by.split(':'), cap.only ?? [], cap.per].flat().join('-') }));
export type CapSettings = z.infer<typeof CapSettings>;

export const Caps = z
  .array(CapSettings)
  .max(100)
  .superRefine((caps, context) => {
    caps.forEach(({ name }, index) => {
      const first = caps.findIndex((other) => other.name === name);
      const refuse = (message: string) => context.addIssue({ code: 'custom', path: [index, 'name'], message });
      if (!Slug.safeParse(name).success) refuse(`is needed, since "${name}" cannot be a name`);
      else if (first < index) refuse(`must set it apart from caps.${first}`);
    });
  });

/** What one tenant, agent, requester or label may spend under a cap in one period. Each tenant has accounts of its own. */
export interface CapAccount {
  id: string;
  cap: CapSettings;
  tenant: string;
  value: string;
  /** Such as `2030-01` or `2030-01-31`, in the cap's zone. */
  period: string;
  endsAt: string;
}

/** Who a model call is counted under. */
export interface Spender {
  tenant: string;
  requester: string;
  /** The mission's own, and its root's. */
  agents: string[];
  /** Its root's, as they were submitted. */
  labels: Record<string, string>;
}

export function periodOf({ per, zone }: CapSettings, now: number): Pick<CapAccount, 'period' | 'endsAt'> {
  const time = DateTime.fromMillis(now, { zone });
  const endsAt = new Date(time.endOf(per).toMillis() + 1).toISOString();
  return { period: time.toFormat(per === 'day' ? 'yyyy-MM-dd' : 'yyyy-MM'), endsAt };
}

export function accountOf(cap: CapSettings, tenant: string, value: string, now: number): CapAccount {
  const { period, endsAt } = periodOf(cap, now);
  return { id: fingerprint([tenant, cap.name, value, period]), cap, tenant, value, period, endsAt };
}

export function accountsOf(caps: CapSettings[], spender: Spender, now: number): CapAccount[] {
  return caps.flatMap((cap) =>
    valuesOf(cap, spender).flatMap((value) =>
      covers(caps, cap, value) ? accountOf(cap, spender.tenant, value, now) : [],
    ),
  );
}

export function covers(caps: CapSettings[], cap: CapSettings, value: string): boolean {
  if (cap.only !== undefined) return cap.only === value;
  return !caps.some(({ by, per, only }) => by === cap.by && per === cap.per && only === value);
}

/** Missions that lack the label share the empty value, so that leaving it out escapes nothing. */
function valuesOf({ by }: CapSettings, { tenant, requester, agents, labels }: Spender): string[] {
  if (by === 'agent') return [...new Set(agents)];
  if (!by.startsWith(LABEL)) return [by === 'tenant' ? tenant : requester];
  const key = by.slice(LABEL.length);
  return [(Object.hasOwn(labels, key) && labels[key]) || ''];
}

/** An account's figures. `spentUsd` includes `reservedUsd`, which is held for calls in flight. */
export interface Balance {
  limitUsd: number;
  spentUsd: number;
  reservedUsd: number;
}

export function roomIn({ limitUsd, spentUsd }: Balance): number {
  return Math.max(Number((limitUsd - spentUsd).toFixed(9)), 0);
}

/** Reservations do not count, since most of each comes back. */
export function isNearlySpent({ limitUsd, spentUsd, reservedUsd }: Balance): boolean {
  return Number((spentUsd - reservedUsd - limitUsd * WARNING_SHARE).toFixed(9)) >= 0;
}

/** The `data` of a `cap_spent` block. It is released in another period, or once there is more than `roomUsd`. */
export interface CapBlock {
  cap: string;
  value: string;
  period: string;
  roomUsd: number;
}

export interface CapWarning extends Pick<CapSettings, 'by' | 'owners'>, Omit<Balance, 'reservedUsd'> {
  cap: string;
  value: string;
  period: string;
  resetsAt: string;
}

/** Such as `The cap label-team-month for team "blue" has used 4 of 5 US dollars in 2030-01.` */
export function describeUse(use: Omit<CapWarning, 'owners' | 'resetsAt'>): string {
  const { cap, by, value, period, spentUsd, limitUsd } = use;
  const key = by.startsWith(LABEL) ? by.slice(LABEL.length) : by;
  const whose = value === '' ? `missions with no ${key}` : `${key} ${JSON.stringify(value)}`;
  return `The cap ${cap} for ${whose} has used ${Number(spentUsd.toFixed(6))} of ${limitUsd} US dollars in ${period}.`;
}

export const CapUse = z
  .object({
    value: z.string().describe("The tenant, agent, requester or label's value. Empty for missions without the label."),
    limitUsd: z.number().describe("The cap's `costUsd`, or what an admin raised it to."),
    spentUsd: z.number(),
    reservedUsd: z.number().describe('The part of `spentUsd` that is reserved for calls in flight.'),
    blocked: z.number().describe('The missions that it blocks.'),
    raised: z.object({ by: z.string(), at: z.string(), reason: z.string().optional() }).optional(),
  })
  .meta({ id: 'CapUse' });
export type CapUse = z.infer<typeof CapUse>;

export const Cap = z
  .object({
    name: z.string(),
    costUsd: z.number(),
    per: Per,
    by: z.string(),
    only: z.string().optional(),
    zone: z.string(),
    owners: z.array(z.string()),
    period: z.string(),
    resetsAt: z.string(),
    accounts: z.array(CapUse).describe('In this period: the 100 that have spent the most.'),
  })
  .meta({ id: 'Cap' });
export type Cap = z.infer<typeof Cap>;

export const CapFilter = z.object({
  value: Value.optional().describe('Only the accounts of this tenant, agent, requester or label value.'),
  tenant: Name.optional().describe('Another tenant, for an admin of the tenant `default`.'),
});
export type CapFilter = z.infer<typeof CapFilter>;

export const RaiseRequest = ControlRequest.extend({
  costUsd: Usd.describe('The new limit, until the period ends.'),
  value: Value.optional().describe('Whose limit. Not needed for a cap by tenant, or one with `only`.'),
  tenant: CapFilter.shape.tenant,
}).meta({ id: 'RaiseRequest' });
export type RaiseRequest = z.infer<typeof RaiseRequest>;
