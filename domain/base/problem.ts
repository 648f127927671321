import { z } from 'zod';
import { clip } from './text.ts';

/** Every stable error code of the API, with its HTTP status. */
export const PROBLEM_STATUS = {
  bad_request: 400,
  unauthenticated: 401,
  forbidden: 403,
  csrf_mismatch: 403,
  not_found: 404,
  request_timeout: 408,
  conflict: 409,
  wait_settled: 409,
  wait_revised: 409,
  mission_ended: 409,
  mission_full: 409,
  legal_hold: 409,
  too_many_events: 409,
  too_many_files: 409,
  too_large: 413,
  unsupported_media_type: 415,
  invalid: 422,
  unknown_agent: 422,
  unreadable_file: 422,
  idempotency_mismatch: 422,
  rate_limited: 429,
  too_many_streams: 429,
  too_many_failures: 429,
  headers_too_large: 431,
  internal: 500,
  unavailable: 503,
} as const;

export type ProblemCode = keyof typeof PROBLEM_STATUS;

export const FieldError = z.object({ field: z.string(), message: z.string() });
export type FieldError = z.infer<typeof FieldError>;

/** An error response, in the format of RFC 9457. */
export const ProblemDocument = z
  .object({
    type: z.string(),
    title: z.string(),
    status: z.number(),
    code: z.string(),
    detail: z.string(),
    errors: z.array(FieldError).optional(),
  })
  .meta({ id: 'Problem' });
export type ProblemDocument = z.infer<typeof ProblemDocument>;

const MAX_ERRORS = 20;
const MAX_FIELD = 300;
const MAX_MESSAGE = 1000;

/** An API error whose message is safe to show to the caller. */
export class Problem extends Error {
  override readonly name = 'Problem';
  readonly code: ProblemCode;
  readonly errors: FieldError[] | undefined;

  constructor(code: ProblemCode, message: string, errors?: FieldError[]) {
    super(message);
    this.code = code;
    this.errors = errors;
  }

  /** Reports the first 20 errors. A field's name is the caller's own text, and may be of any length. */
  static invalid(errors: FieldError[]): Problem {
    const shown = errors
      .slice(0, MAX_ERRORS)
      .map(({ field, message }) => ({ field: clip(field, MAX_FIELD), message: clip(message, MAX_MESSAGE) }));
    return new Problem('invalid', describeErrors(shown) + (errors.length > MAX_ERRORS ? '; and more' : ''), shown);
  }
}

export function describeErrors(errors: FieldError[]): string {
  return errors.map(({ field, message }) => (field ? `${field}: ${message}` : message)).join('; ');
}

/** Converts a zod error to field errors, each path prefixed with `root`. */
export function fieldErrors(error: { issues: readonly z.core.$ZodIssue[] }, root = ''): FieldError[] {
  const field = (...path: PropertyKey[]) => [...(root ? [root] : []), ...path].map(String).join('.');
  return error.issues.flatMap((issue) => {
    if (issue.code === 'unrecognized_keys') {
      return issue.keys.map((key) => ({ field: field(...issue.path, key), message: 'is not a known field' }));
    }
    const message = issue.code === 'invalid_key' ? issue.issues[0]?.message : undefined;
    return { field: field(...issue.path), message: message ?? issue.message };
  });
}
