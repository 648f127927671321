import { z } from 'zod';
import { isFiller, wordsOf } from './words.ts';

export const Expected = z.enum([
  'amount',
  'count',
  'duration',
  'frequency',
  'time',
  'person',
  'place',
  'definition',
  'anything',
]);
export type Expected = z.infer<typeof Expected>;

/** One thing asked. "What is the limit, and who approves it?" asks two. */
export const Part = z.object({
  text: z.string(),
  keywords: z.array(z.string()),
  /** Keywords that name something in particular. A passage without them is about something else. */
  names: z.array(z.string()),
  /** Keywords that narrow the next one, as "parental" does in "of parental leave". */
  qualifiers: z.array(z.string()),
  expects: Expected,
});
export type Part = z.infer<typeof Part>;

export const Intent = z.object({ parts: z.array(Part) });
export type Intent = z.infer<typeof Intent>;

const MAX_PARTS = 3;
const QUALIFIER = /(?<=\b(?:the|an?|my|our|of|for|many|much) )[\p{L}\d]+(?=[ -]([\p{L}\d]+))/giu;
const NEXT_PART = /(?<=\?)\s+|[,;]?\s+and\s+(?=(?:who|whom|what|when|where|which|why|how)\b)/i;

/** The wording that asks for each kind of answer. What it matches says nothing of the subject, so it is not searched. */
const ASKS_FOR: [Expected, RegExp][] = [
  ['frequency', /\bhow (often|frequently)\b/i],
  ['duration', /\bhow (long|soon|quickly|fast|early|far in advance|much time)\b/i],
  ['count', /\bhow (many|old|big|large|far)\b/i],
  ['amount', /\bhow much\b|\bwhat(?=.{1,30}\b(amount|budget|cost|fee|limit|percent|percentage|price|rate)\b)/i],
  ['time', /^\W*(by |until )?when\b|\bwhat (time|date|day|year|month)\b/i],
  ['person', /^\W*(to )?whom?\b/i],
  ['place', /^\W*where\b/i],
  ['definition', /^\W*what(?=( is| are|['’]s)( [^\s]+){1,4}$| does .* (mean|stand for)\W*$)/i],
];

export function readIntent(question: string): Intent {
  const texts = question.trim().split(NEXT_PART);
  const parts = [...texts.slice(0, MAX_PARTS - 1), texts.slice(MAX_PARTS - 1).join(' ')].map(readPart);
  const [first, ...rest] = parts.filter(({ text }) => wordsOf(text).length > 0);
  if (!first) return { parts: [] };
  return {
    parts: [first, ...rest.map((part) => withSubjectOf(first, part))].filter(({ keywords }) => keywords.length > 0),
  };
}

function readPart(text: string): Part {
  const [expects, wording] = ASKS_FOR.find(([, pattern]) => pattern.test(text)) ?? ['anything', ''];
  const subject = text.replace(wording, ' ');
  // Capitals tell nothing in a question that is shouted or in title case.
  const casual = /(^|\s)\p{Ll}{3}/u.test(text);
  const keywords = [...new Set(wordsOf(casual ? subject : subject.toLowerCase()).filter((word) => !isFiller(word)))];
  const capitalized = wordsOf(text.replace(/(^|[.!?:]\s)\W*\p{L}+/gu, ' ')).filter((word) => /^\p{Lu}/u.test(word));
  const names = keywords.filter((word) => casual && capitalized.includes(word));
  const qualifiers = [...text.matchAll(QUALIFIER)]
    .filter(([, next = '']) => !isFiller(next))
    .flatMap(([word]) => wordsOf(word));
  return { text, keywords, names, qualifiers, expects };
}

/** A later part that points back, or is too short to stand alone, is about what the first was. */
function withSubjectOf(first: Part, part: Part): Part {
  const pointsBack = part.keywords.length < 2 || /\b(it|its|they|them|their|that|this|those|one)\b/.test(part.text);
  return pointsBack ? { ...part, keywords: [...new Set([...part.keywords, ...first.keywords])] } : part;
}
