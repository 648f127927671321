import type { SearchHit } from '../../domain/document.ts';
import type { Part } from './intent.ts';
import type { Sentence } from './sentences.ts';
import { canAnswer, looksLikeAnswer } from './signs.ts';
import { keyStemsOf, stemOf, stemsOf } from './words.ts';

export interface Candidate {
  sentence: Sentence;
  score: number;
}

/** How much a keyword counts by where it is found. A heading speaks for every sentence under it. */
const CREDIT = { sentence: 1, heading: 0.8, paragraph: 0.6, passage: 0.35 };
/** The share of the question's weight that an answer must cover. Lower answers beside the point; higher declines more. */
const MIN_COVERAGE = 0.6;
/** Added to coverage to order the candidates. None of them makes a candidate. */
const BONUS = { kind: 0.2, phrase: 0.2, search: 0.25, topic: 0.15, opening: 0.05, pointer: -0.25 };

/** A line that is mostly a link says where an answer may be, not what it is. */
const LINK = /\[([^\]]*)\]\([^)]*\)/g;

/** The sentences that may answer one part of a question, best first. */
export function rank(part: Part, passages: Map<SearchHit, Sentence[]>): Candidate[] {
  const hits = [...passages.keys()];
  const weights = weigh(part, hits);
  const total = sum([...weights.values()]);
  const topScore = Math.max(...hits.map(({ score }) => score), Number.MIN_VALUE);
  const phrases = pairsOf(part.keywords.map(stemOf));
  // Sources that never say "parental" do not answer for parental leave, however much they say of leave.
  const required = [...part.names, ...unfound(part, hits).filter((word) => part.qualifiers.includes(word))].map(stemOf);
  const asked = (stem: string) => weights.has(stem);

  const candidates = [...passages].flatMap(([hit, sentences]) => {
    const headings = [hit.title, ...(hit.headings ?? [])].map(keyStemsOf);
    const topic = Math.max(...headings.map((stems) => share(stems, asked)));
    const credit = creditIn(sentences, headings.flat());
    return sentences.flatMap((sentence, index) => {
      const coverage = sum([...weights].map(([stem, weight]) => weight * credit(sentence, stem))) / total;
      if (coverage < MIN_COVERAGE || !required.every((stem) => credit(sentence, stem) > 0)) return [];

      const stems = keyStemsOf(sentence.text);
      const introduces = sentence.text.endsWith(':') && sentences[index + 1]?.leadIn === sentence;
      const tells = introduces || (!/[?:]$/.test(sentence.text) && !stems.every(asked));
      if (!tells || !canAnswer(part, sentence)) return [];

      const ownPhrases = [stems, ...headings].flatMap(pairsOf);
      const score =
        coverage +
        BONUS.kind * Number(looksLikeAnswer(part, sentence)) +
        BONUS.phrase * share(phrases, (phrase) => ownPhrases.includes(phrase)) +
        BONUS.search * (hit.score / topScore) +
        BONUS.topic * topic +
        BONUS.opening * Number(index === 0) +
        BONUS.pointer * Number(part.expects !== 'place' && isPointer(sentence));
      return [{ sentence, score }];
    });
  });
  return candidates.sort((a, b) => b.score - a.score);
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
  const rarest = Math.max(...stems.map((stem) => reported.get(stem) ?? 0)) || 1;
  return new Map(stems.map((stem) => [stem, reported.get(stem) ?? rarest]));
}

/** Gives the credit that a stem earns for a sentence of this passage. */
function creditIn(passage: Sentence[], headings: string[]) {
  const paragraphsWith = new Map<string, Set<number>>();
  for (const { stems, block } of passage) {
    for (const stem of stems) paragraphsWith.set(stem, (paragraphsWith.get(stem) ?? new Set<number>()).add(block));
  }
  return ({ stems, leadIn, block }: Sentence, stem: string): number => {
    if (stems.includes(stem)) return CREDIT.sentence;
    if (headings.includes(stem) || leadIn?.stems.includes(stem)) return CREDIT.heading;
    if (paragraphsWith.get(stem)?.has(block)) return CREDIT.paragraph;
    return paragraphsWith.has(stem) ? CREDIT.passage : 0;
  };
}

function isPointer({ quote, text }: Sentence): boolean {
  return sum([...quote.matchAll(LINK)].map(([, label = '']) => label.length)) > text.length / 2;
}

function pairsOf(stems: string[]): string[] {
  return stems.slice(1).map((stem, index) => `${stems[index]} ${stem}`);
}

function share(items: string[], test: (item: string) => boolean): number {
  return items.filter(test).length / (items.length || 1);
}

function sum(numbers: number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}
