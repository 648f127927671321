// The API's refusals are written for programmers, and some quote a validator. These put them for anyone.
import type { ProblemDocument } from '../../domain/base/problem.ts';
import { pathName } from './difference.ts';
import { capital, count } from './words.ts';

const BY_CODE = new Map([
  ['wait_revised', 'It was edited just before you decided, so that decision was not recorded.'],
  [
    'idempotency_mismatch',
    'Your first try went through after all, without this change. Sending this would be a second.',
  ],
  ['csrf_mismatch', 'Nothing was done, since you have signed in again in another window. Try once more.'],
  ['too_many_files', 'You have uploaded too many files that are not in use. They expire, so try again later.'],
  ['http_error', 'Godwit could not be reached. Try again.'],
]);

const BOUNDS: Record<string, string> = { '>=': 'at least', '>': 'more than', '<=': 'at most', '<': 'less than' };

/** The wordings of zod and of Ajv. The first that matches is used. */
const FAULTS: [RegExp, (...parts: string[]) => string][] = [
  [/^is required|(?:>=1|fewer than 1) characters/, () => 'Fill this in.'],
  [/(?:have >=|fewer than )(\d+) characters/, (least) => `Write at least ${count(Number(least), 'character')}.`],
  [/(?:have <=|more than )(\d+) characters/, (most) => `Write at most ${count(Number(most), 'character')}.`],
  [/(?:have >=|fewer than )(\d+) items/, (least) => `Give at least ${least}.`],
  [/(?:have <=|more than )(\d+) items/, (most) => `Give at most ${most}.`],
  [/(?:to|must) be ([<>]=?) ?(\S+)$/, (sign = '', bound) => `This must be ${BOUNDS[sign]} ${bound}.`],
  [/^must match format "email"|^Invalid email/, () => 'Write a mail address.'],
  [/^must match format "ur[il]"|^Invalid URL/, () => 'Write a full web address.'],
  [/^must be integer|expected int,/, () => 'Write a whole number.'],
  [
    /^must (match|NOT|be (string|number|boolean|object|array|null|equal))|^Invalid /,
    () => 'This is not in the form that is needed.',
  ],
];

/** What is wrong with one field. */
export function sayFault(message: string): string {
  for (const [pattern, say] of FAULTS) {
    const match = pattern.exec(message);
    if (match) return say(...match.slice(1));
  }
  return /^(must|is|has|does|goes) /.test(message) ? `This ${message}.` : capital(message);
}

export function sayRefusal({ code, detail, errors = [] }: ProblemDocument): string {
  const [first] = errors;
  // A detail that does more than list its fields' errors was written for people.
  if (first && detail.startsWith(`${first.field}: `)) {
    const faults = errors.map(({ field, message }) => {
      const path = field.replace(/^(input|value|body)\./, '').split('.');
      return `${pathName(path.map((part) => (/^\d+$/.test(part) ? String(Number(part) + 1) : part)))}: ${sayFault(message)}`;
    });
    return [...new Set(faults)].join(' ');
  }
  const limit = code === 'too_large' && /(?:limit of|at most) (\d+) bytes/.exec(detail)?.[1];
  if (limit)
    return `This is too large. The most that Godwit takes is ${Number((Number(limit) / 2 ** 20).toPrecision(3))} MB.`;
  return BY_CODE.get(code) ?? detail.replace(/ \(--[^)]*\)|, with (POST|GET) \/v1\/\S*[^\s.]/g, '');
}
