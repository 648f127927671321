import { z } from 'zod';
import { durationMs } from '../base/duration.ts';
import { Name, Slug } from '../base/text.ts';
import { RunsAs } from '../identity/identity.ts';
import { KeepFor } from '../mission/business-key.ts';
import { Expression } from './expression.ts';
import { Verification } from './signature.ts';

const ONLY_WITH = { start: ['input', 'labels'], event: ['value', 'agent', 'keepFor'] } as const;

const Rule = z
  .strictObject({
    when: Expression.optional(),
    key: Expression.optional(),
    /** The agent to start. */
    start: Slug.optional(),
    input: Expression.optional(),
    labels: Expression.optional(),
    /** The name of the event to send. */
    event: Name.optional(),
    value: Expression.optional(),
    agent: Slug.optional(),
    keepFor: KeepFor.optional(),
  })
  .superRefine((rule, context) => {
    const refuse = (message: string, ...path: string[]) => context.addIssue({ code: 'custom', path, message });
    if (!rule.start === !rule.event) return refuse('needs either start or event');
    if (rule.event && !rule.key) refuse('is needed, to say which mission gets the event', 'key');
    const other = rule.start ? 'event' : 'start';
    for (const field of ONLY_WITH[other]) if (rule[field] !== undefined) refuse(`goes only with ${other}`, field);
  });
export type Rule = z.infer<typeof Rule>;

const TriggerSettings = z.strictObject({
  verify: Verification,
  as: RunsAs,
  each: Expression.optional(),
  deliveryId: Expression.optional(),
  itemId: Expression.optional(),
  /** How long an identical body with no id is a repeat. Longer drops real news; shorter lets a slow retry act twice. */
  repeatWindow: durationMs('5m', '0s', '30d'),
  /** For all of one delivery's expressions together. A runaway expression delays this trigger's deliveries that long. */
  timeout: durationMs('5s', '100ms', '1m'),
  rules: z.array(Rule).min(1).max(100),
});

export const Triggers = z.record(Slug, TriggerSettings);
export type Triggers = z.infer<typeof Triggers>;

export type Trigger = Omit<z.infer<typeof TriggerSettings>, 'as'> & {
  name: string;
  as: { tenant: string; subject: string; roles: string[] };
};

export function toTriggers(settings: Triggers): Trigger[] {
  return Object.entries(settings).map(([name, { as, ...rest }]) => ({
    ...rest,
    name,
    as: { ...as, subject: as.subject ?? `trigger:${name}` },
  }));
}
