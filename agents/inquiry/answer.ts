import type { SearchHit } from '../../domain/document.ts';
import type { Intent, Part } from './intent.ts';
import { rank, unfound } from './ranking.ts';
import type { Citation, InquiryResult } from './result.ts';
import { type Sentence, sentencesOf } from './sentences.ts';

const MAX_SENTENCES = 3;
/** A further sentence is quoted only if it scores nearly as well as the best. */
const NEARLY = 0.88;
const NOT_FOUND = 'The documents that I can read do not answer this.';

/** Answers in the sources' own sentences, or says that they do not hold the answer. */
export function quoteAnswer({ parts }: Intent, evidence: SearchHit[]): InquiryResult {
  const hits = mergeHits(evidence);
  const sentences = hits.flatMap(sentencesOf);
  const choices = parts.map((part) => choose(part, sentences));
  const gaps = parts.filter((_, index) => choices[index]?.length === 0).map((part) => describeGap(part, hits));
  if (parts.length === 0) gaps.push('The question has no words to search for.');

  // Each part gets its best sentence before any gets a second.
  const inTurn = Array.from({ length: MAX_SENTENCES }, (_, turn) => choices.flatMap((choice) => choice[turn] ?? []));
  const chosen = inTurn
    .flat()
    .filter((sentence, index, all) => all.findIndex(({ text }) => text === sentence.text) === index)
    .slice(0, MAX_SENTENCES);
  const quoted = [...new Set(choices.flat())].filter((sentence) => chosen.includes(sentence));
  return {
    answer: quoted.map(({ text }) => text).join('\n') || NOT_FOUND,
    answered: quoted.length > 0,
    mode: 'extractive',
    citations: quoted.map(cite),
    gaps,
  };
}

/** The best sentence, with what it takes to understand it, then its close rivals. */
function choose(part: Part, sentences: Sentence[]): Sentence[] {
  const ranked = rank(part, sentences).filter(({ answers }) => answers);
  const [best] = ranked;
  if (!best) return [];
  const rivals = ranked.filter(({ score }) => score >= best.score * NEARLY);
  const items = (leadIn: Sentence) =>
    leadIn.text.endsWith(':') ? sentences.filter((item) => item.leadIn === leadIn) : [];
  return [...new Set(rivals.flatMap(({ sentence }) => [sentence, ...items(sentence)]))];
}

/** Two searches may find one passage, each with its own matches. */
function mergeHits(evidence: SearchHit[]): SearchHit[] {
  const merged = new Map<string, SearchHit>();
  for (const hit of evidence) {
    const key = JSON.stringify([hit.documentId, hit.start, hit.text]);
    const { score = hit.score, matches = [] } = merged.get(key) ?? {};
    merged.set(key, { ...hit, score: Math.max(score, hit.score), matches: [...matches, ...(hit.matches ?? [])] });
  }
  return [...merged.values()];
}

function describeGap(part: Part, hits: SearchHit[]): string {
  const words = unfound(part, hits).map((word) => `"${word}"`);
  const detail = words.length > 0 ? ` Nothing that was found mentions ${words.join(' or ')}.` : '';
  return `No passage answers "${part.text}".${detail}`;
}

function cite({ hit, quote, offset }: Sentence): Citation {
  const { documentId, title, url, headings, start } = hit;
  return { documentId, title, quote, url, headings, start: start === undefined ? undefined : start + offset };
}
