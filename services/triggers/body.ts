import { isUtf8 } from 'node:buffer';
import { parseKeepingDigits } from '../../domain/base/digits.ts';
import { messageOf } from '../../domain/base/failure.ts';
import { Problem } from '../../domain/base/problem.ts';
import type { RawRequest } from '../../domain/triggers/signature.ts';

const FORM = /^application\/x-www-form-urlencoded/i;

/** A webhook's JSON, or the fields of its form. A form whose only field is `payload`, as from GitHub, holds JSON. */
export function parseBody({ headers, body }: RawRequest): unknown {
  if (!isUtf8(body)) throw new Problem('bad_request', 'The body is not UTF-8.');
  const text = new TextDecoder().decode(body);
  // `curl -d` calls everything a form. A real one would have escaped the bracket.
  if (!FORM.test(headers['content-type'] ?? '') || /^\s*[{[]/.test(text)) return parseJson(text, 'The body');
  const fields = parseForm(text);
  const [only] = fields.length === 1 ? fields : [];
  if (only?.[0] === 'payload') return parseJson(only[1], 'The field payload');

  const values = new Map<string, string[]>();
  for (const [name, value] of fields) if (!values.get(name)?.push(value)) values.set(name, [value]);
  return Object.fromEntries(Array.from(values, ([name, all]) => [name, all.length > 1 ? all : all[0]]));
}

function parseJson(text: string, what: string): unknown {
  try {
    return parseKeepingDigits(text);
  } catch (error) {
    throw new Problem('bad_request', `${what} is not valid JSON: ${messageOf(error)}`);
  }
}

function parseForm(text: string): [string, string][] {
  try {
    // `URLSearchParams` alone would turn bytes that are not UTF-8 into U+FFFD.
    decodeURIComponent(text);
  } catch {
    throw new Problem('bad_request', 'The form is not percent-encoded UTF-8.');
  }
  return [...new URLSearchParams(text)];
}
