import { createHash, createHmac, timingSafeEqual } from 'node:crypto';
import { z } from 'zod';
import { durationMs } from '../base/duration.ts';

const STANDARD_PREFIX = 'whsec_';

const Secret = z.string('must be text, in quotes').trim().min(1, 'must not be empty');
/** Several are accepted at once, so that a secret can be replaced with no delivery refused. */
const secrets = (each: typeof Secret) =>
  z.preprocess((given) => (Array.isArray(given) ? given : [given]), z.array(each).min(1).max(5));

const secret = secrets(Secret);
const Header = z
  .string()
  .regex(/^[\w-]+$/, 'is not a header name')
  .toLowerCase();
/** How far a signed timestamp may be from now. Longer lets a captured request be replayed for longer. */
const tolerance = durationMs('5m', '10s');

export const Verification = z.discriminatedUnion(
  'scheme',
  [
    z.strictObject({ scheme: z.literal('github'), secret }),
    z.strictObject({ scheme: z.literal('stripe'), secret, tolerance }),
    z.strictObject({
      scheme: z.literal('standard'),
      secret: secrets(Secret.refine((text) => standardKeys(text).length > 0, 'must be base64 after whsec_')),
      tolerance,
    }),
    z.strictObject({
      scheme: z.literal('hmac'),
      secret,
      header: Header.default('x-signature'),
      algorithm: z.enum(['sha256', 'sha512', 'sha1']).default('sha256'),
      encoding: z.enum(['hex', 'base64']).default('hex'),
    }),
    z.strictObject({ scheme: z.literal('bearer'), secret, header: Header.default('authorization') }),
  ],
  'must be github, stripe, standard, hmac or bearer',
);
export type Verification = z.infer<typeof Verification>;

/** Only a chat channel uses Slack's scheme. */
type Scheme = Verification | { scheme: 'slack'; secret: string[]; tolerance: number };

/** A request as it arrived. Header names are in lower case. */
export interface RawRequest {
  headers: Record<string, string | undefined>;
  body: Uint8Array;
}

/** What a request offers as proof, and what would be proof. */
interface Proof {
  header: string;
  offered: string[];
  expected(secret: string): string[];
  /** In seconds since the epoch. It is a part of what is signed. */
  timestamp?: string;
}

/** Why a request is not from someone who has the secret, or undefined if it is. The reason quotes nothing of it. */
export function whyUnverified(verify: Scheme, request: RawRequest, nowMs: number): string | undefined {
  const { header, offered, expected, timestamp } = proofOf(verify, request);
  if (!request.headers[header]) return `The header ${header} is missing.`;
  // Digests have one length, which `timingSafeEqual` needs, and so the length of a bearer token stays secret too.
  const wanted = verify.secret.flatMap(expected).map(digest);
  if (!offered.map(digest).some((given) => wanted.some((right) => timingSafeEqual(given, right)))) {
    return `The header ${header} does not match the secret${verify.scheme === 'bearer' ? '' : ' and the body'}.`;
  }
  if (!('tolerance' in verify) || Math.abs(Number(timestamp) * 1000 - nowMs) <= verify.tolerance) return undefined;
  return `The signed timestamp is over ${verify.tolerance / 1000} s from now.`;
}

function proofOf(verify: Scheme, { headers, body }: RawRequest): Proof {
  const sign = (key: string | Buffer, before = '', algorithm = 'sha256') =>
    createHmac(algorithm, key).update(before).update(body);
  const partsOf = (header: string, separator: RegExp, prefix = '') =>
    (headers[header] ?? '')
      .split(separator)
      .flatMap((part) => (part.startsWith(prefix) ? part.slice(prefix.length) : []));

  switch (verify.scheme) {
    case 'github': {
      const header = 'x-hub-signature-256';
      return { header, offered: partsOf(header, /,/, 'sha256='), expected: (key) => [sign(key).digest('hex')] };
    }
    case 'stripe': {
      const header = 'stripe-signature';
      const [timestamp] = partsOf(header, /, */, 't=');
      const expected = (key: string) => [sign(key, `${timestamp}.`).digest('hex')];
      return { header, timestamp, offered: partsOf(header, /, */, 'v1='), expected };
    }
    case 'slack': {
      const [header, timestamp] = ['x-slack-signature', headers['x-slack-request-timestamp']];
      const expected = (key: string) => [sign(key, `v0:${timestamp}:`).digest('hex')];
      return { header, timestamp, offered: partsOf(header, /,/, 'v0='), expected };
    }
    case 'standard': {
      const family = standardFamily(headers);
      const [header, timestamp] = [`${family}-signature`, headers[`${family}-timestamp`]];
      const before = `${headers[`${family}-id`]}.${timestamp}.`;
      const expected = (text: string) => standardKeys(text).map((key) => sign(key, before).digest('base64'));
      return { header, timestamp, offered: partsOf(header, / /, 'v1,'), expected };
    }
    case 'hmac': {
      const { header, algorithm, encoding } = verify;
      // Senders put `sha256=` or `v1=` in front, and list several signatures while a secret is being replaced.
      const bare = partsOf(header, /, */).map((part) => part.replace(/^\w{1,8}=(?=.{20})/, ''));
      const offered = encoding === 'hex' ? bare.map((part) => part.toLowerCase()) : bare;
      return { header, offered, expected: (key) => [sign(key, '', algorithm).digest(encoding)] };
    }
    case 'bearer': {
      const { header } = verify;
      return { header, offered: [(headers[header] ?? '').replace(/^Bearer +/i, '')], expected: (token) => [token] };
    }
  }
}

/** Svix, which the standard comes from, still uses its own name in the headers. */
export function standardFamily(headers: RawRequest['headers']): 'webhook' | 'svix' {
  return headers['svix-signature'] && !headers['webhook-signature'] ? 'svix' : 'webhook';
}

/** A secret without the prefix may be base64, as the standard says, or plain text, as some senders have it. */
function standardKeys(text: string): Buffer[] {
  const prefixed = text.startsWith(STANDARD_PREFIX);
  const encoded = prefixed ? text.slice(STANDARD_PREFIX.length) : text;
  const decoded = /^[A-Za-z\d+/]{4,}={0,2}$/.test(encoded) ? [Buffer.from(encoded, 'base64')] : [];
  return prefixed ? decoded : [...decoded, Buffer.from(text)];
}

function digest(text: string): Buffer {
  return createHash('sha256').update(text).digest();
}
