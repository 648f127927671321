import type { SearchHit } from '../../domain/document.ts';
import type { Expected, Part } from './intent.ts';
import type { Sentence } from './sentences.ts';
import { isFiller, stemOf, stemsOf, wordsOf } from './words.ts';

export interface Ranked {
  sentence: Sentence;
  score: number;
  /** Whether it could be the answer: it covers enough of the question, and is of the kind asked for. */
  answers: boolean;
}

/** How much a keyword counts by where it is found. A heading speaks for every sentence under it. */
const CREDIT = { sentence: 1, heading: 0.8, neighbour: 0.6, passage: 0.35 };
/** The share of the question's weight that an answer must cover. Lower answers beside the point; higher declines more. */
const MIN_COVERAGE = 0.6;
const BONUS = { kind: 0.2, phrase: 0.2, search: 0.25, opening: 0.05 };

const NUMBER = String.raw`(\d[\d.,]*|\b(one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen|(twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand|half|dozen)\b)`;
const UNIT = String.raw`(ms|sec(ond)?|min(ute)?|h(ou)?r|day|night|week|month|quarter|year)s?\b`;
const SPAN = String.raw`(${NUMBER}|\ban?\b|\bfew|\bseveral|\bsame|\bnext)\W{0,3}(\w+\W)?${UNIT}|\d ?[smhd]\b|immediately|as soon as`;
const CYCLE = String.raw`\b(every|each|per|once|twice|times|annual|(hour|dai|night|week|month|quarter|year|annual)ly)\b`;
const DATE = String.raw`\d|\b(mon|tues|wednes|thurs|fri|satur|sun)day|\b(january|february|march|april|june|july|august|september|october|november|december|noon|midnight)\b`;
const anyOf = (...patterns: string[]) => new RegExp(patterns.join('|'), 'i');

/** What an answer of each kind `must` hold, and what it is `likely` to. */
const SIGNS: Record<Expected, { must?: RegExp; likely?: RegExp }> = {
  amount: {
    must: anyOf(NUMBER, String.raw`\b(free|unlimited|no limit|in full)\b`),
    likely: anyOf('[$€£¥₹%]', String.raw`\b(usd|eur|gbp|dollars|euros|pounds|percent)\b`),
  },
  count: { must: anyOf(NUMBER, String.raw`\b(unlimited|no limit)\b`) },
  duration: { must: anyOf(SPAN, String.raw`\b(until|indefinitely)\b`), likely: anyOf(SPAN) },
  frequency: { must: anyOf(CYCLE, SPAN), likely: anyOf(CYCLE) },
  time: { likely: anyOf(DATE, SPAN, CYCLE, String.raw`\b(after|before)\b`) },
  person: { likely: /[\p{Ll},:] \p{Lu}\p{Ll}|@|\b(manager|lead|officer|owner|director|head|team)\b/u },
  place: { likely: /https?:|\]\(|#\w|\b(at|in|on) (the )?\p{Lu}/u },
  anything: {},
};

/** The sentences as answers to one part of a question, best first. */
export function rank(part: Part, sentences: Sentence[]): Ranked[] {
  const hits = [...new Set(sentences.map(({ hit }) => hit))];
  const weights = weigh(part, hits);
  const total = [...weights.values()].reduce((sum, weight) => sum + weight, 0);
  const topScore = Math.max(...hits.map(({ score }) => score), Number.MIN_VALUE);
  const phrases = pairsOf(part.keywords.map(stemOf));
  const { must, likely } = SIGNS[part.expects];

  const ranked = sentences.map((sentence, index): Ranked => {
    const { hit, text, quote } = sentence;
    const credits = creditsOf(
      sentence,
      sentences.filter((other) => other.hit === hit),
    );
    const coverage = [...weights].reduce((sum, [stem, weight]) => sum + weight * (credits.get(stem) ?? 0), 0) / total;
    const ownPhrases = [text, hit.title, ...(hit.headings ?? [])].flatMap((line) => pairsOf(keyStems(line)));
    const score =
      coverage +
      BONUS.kind * Number(likely?.test(quote) ?? counts(text, part)) +
      (BONUS.phrase * phrases.filter((phrase) => ownPhrases.includes(phrase)).length) / (phrases.length || 1) +
      (BONUS.search * hit.score) / topScore +
      BONUS.opening * Number(sentences[index - 1]?.hit !== hit);
    const named = part.names.every((name) => credits.has(stemOf(name)));
    const introduces = sentences[index + 1]?.leadIn === sentence;
    const tells = introduces || (!text.endsWith('?') && keyStems(text).some((stem) => !weights.has(stem)));
    return { sentence, score, answers: coverage >= MIN_COVERAGE && named && tells && (must?.test(text) ?? true) };
  });
  return ranked.sort((a, b) => b.score - a.score);
}

/** The keywords that no passage holds. */
export function unfound(part: Part, hits: SearchHit[]): string[] {
  const found = new Set(hits.flatMap((hit) => stemsOf([hit.title, ...(hit.headings ?? []), hit.text].join(' '))));
  return part.keywords.filter((word) => !found.has(stemOf(word)));
}

/** Each keyword's rarity, by stem. One that the search did not weigh counts as the rarest that it did. */
function weigh(part: Part, hits: SearchHit[]): Map<string, number> {
  const matches = hits.flatMap((hit) => hit.matches ?? []);
  const reported = new Map(matches.map(({ word, weight }) => [stemOf(word), weight]));
  const stems = part.keywords.map(stemOf);
  const rarest = Math.max(1, ...stems.map((stem) => reported.get(stem) ?? 0));
  return new Map(stems.map((stem) => [stem, reported.get(stem) ?? rarest]));
}

/** The best credit that each stem in or around a sentence earns. */
function creditsOf(sentence: Sentence, passage: Sentence[]): Map<string, number> {
  const { hit, leadIn, block } = sentence;
  const places: [number, (string | undefined)[]][] = [
    [CREDIT.passage, passage.map(({ text }) => text)],
    [CREDIT.neighbour, passage.filter((other) => other.block === block).map(({ text }) => text)],
    [CREDIT.heading, [hit.title, ...(hit.headings ?? []), leadIn?.text]],
    [CREDIT.sentence, [sentence.text]],
  ];
  return new Map(places.flatMap(([credit, texts]) => stemsOf(texts.join(' ')).map((stem) => [stem, credit] as const)));
}

/** Whether a number stands just before what "how many" asked about. */
function counts(text: string, { expects, keywords }: Part): boolean {
  if (expects !== 'count') return false;
  const counted = keywords.slice(0, 2).map(stemOf);
  const numbered = text.matchAll(new RegExp(`${NUMBER}(?=(?<after>(\\W+\\w+){1,3}))`, 'gi'));
  return [...numbered].some((match) => stemsOf(match.groups?.after ?? '').some((stem) => counted.includes(stem)));
}

function keyStems(text: string): string[] {
  return wordsOf(text)
    .filter((word) => !isFiller(word))
    .map(stemOf);
}

function pairsOf(stems: string[]): string[] {
  return stems.slice(1).map((stem, index) => `${stems[index]} ${stem}`);
}
