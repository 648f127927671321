import { z } from 'zod';
import { Name } from '../base/text.ts';
import type { Holder } from '../identity/identity.ts';
import { Deadline } from './calendar.ts';

export const MAX_DELEGATION_DAYS = 366;
/** That one person has given, and that one has been given. */
export const MAX_DELEGATIONS = 20;

/** Someone who acts on a wait, with the people whose delegations to them are in force. */
export type Decider = Holder & { delegators?: Holder[] };

const Person = Name.transform((name) => name.replace(/^user:/, ''));

export const DelegationRequest = z
  .strictObject({
    to: Person.describe("The delegate: a person's id, mail address or alias."),
    from: Deadline.optional().describe('A time with its zone, or a duration from now. Default now.'),
    until: Deadline.describe('A time with its zone, or a duration from `from`.'),
    owner: Person.optional().describe('Whose waits they are. Default the caller. Only an admin names someone else.'),
  })
  .meta({ id: 'DelegationRequest' });
export type DelegationRequest = z.infer<typeof DelegationRequest>;

export const Delegation = z
  .object({
    id: z.string(),
    owner: z.string(),
    to: z.string(),
    from: z.string(),
    until: z.string(),
    active: z.boolean().describe('False until its period begins.'),
    createdBy: z.string(),
    createdAt: z.string(),
  })
  .meta({ id: 'Delegation' });
export type Delegation = z.infer<typeof Delegation>;

export const DelegationFilter = z.object({
  mine: z
    .stringbool()
    .optional()
    .describe('only those that the caller gave or was given, which is all that a member sees'),
});
export type DelegationFilter = z.infer<typeof DelegationFilter>;
