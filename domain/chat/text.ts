import { boundary, visible } from '../base/text.ts';
import type { Card } from '../view/card.ts';

/** A message of text alone. Platforms render it like any card. */
export function plainCard(text: string, more: Partial<Pick<Card, 'terms' | 'link'>> = {}): Card {
  return { title: '', reason: visible(text), details: [], terms: [], asks: false, buttons: [], ...more };
}

/** Cuts text into parts of at most `limit` UTF-16 units, at a line break or a space where there is one. */
export function split(text: string, limit: number): string[] {
  const parts: string[] = [];
  let rest = text;
  while (rest.length > limit) {
    const gap = ['\n', ' '].map((mark) => rest.lastIndexOf(mark, limit - 1)).find((place) => place > limit / 2);
    const end = gap === undefined ? boundary(rest, limit) : gap + 1;
    parts.push(rest.slice(0, end));
    rest = rest.slice(end);
  }
  return [...parts, rest];
}

/** A card as lines, for where only text can be shown. A reason beside details is one line, so that it cannot pass for one. */
export function linesOf({ title, reason, details, terms, note }: Card): string[] {
  const why = details.length > 0 && reason ? `Why: ${reason.replace(/[\s\u0085]+/g, ' ')}` : reason;
  return [title, why, details.join('\n'), terms.join('\n'), note ?? ''].filter(Boolean);
}
