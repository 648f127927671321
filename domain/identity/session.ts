import { z } from 'zod';
import { Name } from '../base/text.ts';
import { Caller } from './identity.ts';

/** Why a sign-in through the provider failed, as `/portal/sign-in?error=` gives it. */
export const SignInError = z.enum([
  /** The user or the provider refused. */
  'denied',
  /** The sign-in was started too long ago, or in another browser. */
  'expired',
  /** The user authenticated, but is deactivated in the directory, or their claims do not admit them. */
  'no_access',
  /** The provider left the user's groups out, because they are too many. */
  'too_many_groups',
  /** The provider is unreachable. */
  'unavailable',
  /** Anything else. The log has the cause. */
  'failed',
]);
export type SignInError = z.infer<typeof SignInError>;

export const SamplePerson = z
  .object({ id: z.string(), name: z.string(), title: z.string().optional(), roles: z.array(z.string()) })
  .meta({ id: 'SamplePerson' });
export type SamplePerson = z.infer<typeof SamplePerson>;

export const Session = z
  .object({
    caller: Caller.extend({ name: z.string().describe("The directory's, else the provider's, else the subject.") })
      .optional()
      .describe('Absent when nobody is signed in.'),
    csrfToken: z.string().optional().describe('Send it as X-CSRF-Token with every request but GET and HEAD.'),
    provider: z
      .object({ name: z.string(), url: z.string().describe('Send the browser here. It takes `?next=/portal/...`.') })
      .optional()
      .describe('The OpenID Connect provider, if one is configured.'),
    actingFor: z.string().optional().describe('The sample person who is acted as. `caller.via` is who signed in.'),
    samplePeople: z.array(SamplePerson).optional().describe('Those who can be acted as. Only under `dev`.'),
    sampleOffice: z.string().optional().describe("The address of the sample company's back office. Only under `dev`."),
  })
  .meta({ id: 'Session' });
export type Session = z.infer<typeof Session>;

const Secret = z.string().trim().min(1).max(1000);

export const SignIn = z
  .union([z.strictObject({ key: Secret }), z.strictObject({ ticket: Secret })], 'must be { key } or { ticket }')
  .meta({ id: 'SignIn' });
export type SignIn = z.infer<typeof SignIn>;

export const ActAs = z.strictObject({ subject: Name.nullable().describe('With null, oneself again.') });
export type ActAs = z.infer<typeof ActAs>;
