const BROKEN_WORD = /(?<![\p{L}-])([\p{L}-]*\p{L})[-\u2010]\n(\p{L}+)/gu;
/** English words that begin compounds far more often than they begin longer words. */
const KEEPS_HYPHEN = /^(self|non|well|third|full|half|long|short|high|low|cross|one|two|three|four|year|e)$/;

/**
 * Gives a function that joins the lines of a paragraph. A hyphen at a line's end may be the word's own ("on-call") or
 * the typesetter's ("reim-bursed"), so the spelling elsewhere in the document decides.
 */
export function lineJoiner(document: string): (lines: string) => string {
  const unbroken = document.replace(BROKEN_WORD, ' ').toLowerCase();
  const words = new Set(unbroken.match(/\p{L}+(?:-\p{L}+)*/gu));

  function isCompound(head: string, tail: string): boolean {
    if (words.has(`${head}-${tail}`)) return true;
    if (words.has(head + tail)) return false;
    return head.includes('-') || KEEPS_HYPHEN.test(head) || (words.has(head) && words.has(tail));
  }

  return (lines) =>
    lines
      .replace(BROKEN_WORD, (_, head: string, tail: string) => {
        const keeps = /^\p{Lu}\p{Ll}/u.test(tail) || isCompound(head.toLowerCase(), tail.toLowerCase());
        return head + (keeps ? '-' : '') + tail;
      })
      .replace(/\u00ad\n|(?<=\S[-–])\n|(?<=[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}、。])\n/gu, '');
}
