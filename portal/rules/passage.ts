import { gist } from './words.ts';

/** In a text, these stand before and after what is to be marked. They are characters for private use. */
export const [MARK, UNMARK] = ['\ue000', '\ue001'];

/** Whatever begins or ends a block of Markdown stays outside the marks, where it keeps its meaning. */
const OPENING = /^(```.*\n|\d+[.)]\s|[\s#>*_|`+-])*/;
const CLOSING = ' \t\r\n|*_`';

/** The text around a quote, with the quote marked. Undefined if it is no longer there; if it has moved, it is found. */
export function passageOf(text: string, quote: string, start = 0, around = 20_000): string | undefined {
  const at = text.startsWith(quote, start) ? start : text.indexOf(quote);
  if (at < 0) return undefined;
  const from = at + (OPENING.exec(quote)?.[0].length ?? 0);
  let to = at + quote.length;
  while (to > from && CLOSING.includes(text.charAt(to - 1))) to--;
  const before = (from > around ? '…' : '') + text.slice(Math.max(0, from - around), from);
  const after = text.slice(to, to + around) + (to + around < text.length ? '…' : '');
  return unmarked(before) + MARK + unmarked(text.slice(from, to)) + UNMARK + unmarked(after);
}

/** Markdown in one line, without the marks of its headings, tables and emphasis. */
export function snippetOf(text: string): string {
  const lines = text
    .slice(0, 2000)
    .split('\n')
    .filter((line) => !/^([\s|:-]*|```.*)$/.test(line));
  const words = lines.map((line) => line.replace(/^(#+ |\|)|\*\*|`/g, '').replaceAll('|', '·'));
  return gist(words.join(' '), 400).replace(/ ·$/, '');
}

function unmarked(text: string): string {
  return text.replaceAll(MARK, '').replaceAll(UNMARK, '');
}
