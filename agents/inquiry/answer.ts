import type { SearchHit } from '../../domain/document.ts';
import type { Intent, Part } from './intent.ts';
import { rank, unfound } from './ranking.ts';
import type { Citation, InquiryResult } from './result.ts';
import { type Sentence, sentencesOf } from './sentences.ts';

const MAX_SENTENCES = 3;
/** A further sentence is quoted only if it scores nearly as well as the best. */
const NEARLY = 0.9;
const NOT_FOUND = 'The documents that I can read do not answer this.';

/** Answers in the sources' own sentences, or says that they do not hold the answer. */
export function quoteAnswer({ parts }: Intent, evidence: SearchHit[]): InquiryResult {
  const hits = mergeHits(evidence);
  const passages = new Map(hits.map((hit) => [hit, sentencesOf(hit)]));
  const choices = parts.map((part) => choose(part, passages));
  const gaps = parts.filter((_, index) => choices[index]?.length === 0).map((part) => describeGap(part, hits));
  if (parts.length === 0) gaps.push('The question has no words to search for.');

  // Each part gets its best sentence before any gets a second.
  const inTurn = Array.from({ length: MAX_SENTENCES }, (_, turn) => choices.flatMap((choice) => choice[turn] ?? []));
  const chosen = inTurn
    .flat()
    .filter((sentence, index, all) => all.findIndex(({ text }) => text === sentence.text) === index)
    .slice(0, MAX_SENTENCES);
  const place = ({ hit }: Sentence) => chosen.findIndex((sentence) => sentence.hit === hit);
  const quoted = chosen.toSorted((a, b) => place(a) - place(b) || a.offset - b.offset);
  return {
    answer: quoted.map(({ text }) => text).join('\n') || NOT_FOUND,
    answered: quoted.length > 0,
    mode: 'extractive',
    citations: quoted.map(cite),
    gaps,
  };
}

/** The best sentence, then its close rivals, each with what it takes to understand it. */
function choose(part: Part, passages: Map<SearchHit, Sentence[]>): Sentence[] {
  const ranked = rank(part, passages);
  const rivals = ranked.filter(({ score }) => score >= (ranked[0]?.score ?? 0) * NEARLY);
  const withContext = (sentence: Sentence) => {
    const { leadIn, block, hit, text } = sentence;
    const needsLeadIn = leadIn && (leadIn.block === block || /[:?]$/.test(leadIn.text));
    const items = text.endsWith(':') ? (passages.get(hit) ?? []).filter((item) => item.leadIn === sentence) : [];
    return [sentence, ...(needsLeadIn ? [leadIn] : []), ...items];
  };
  return [...new Set(rivals.flatMap(({ sentence }) => withContext(sentence)))];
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
