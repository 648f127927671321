/** An escaped backslash or a whole pair is matched only so that it is passed over. */
const SURROGATE_ESCAPE = /\\\\|\\ud[89ab][\da-f]{2}\\ud[c-f][\da-f]{2}|(\\ud[89a-f][\da-f]{2})/gi;

/** Replaces each escaped lone surrogate, for which providers refuse the whole request. */
export function wellFormedJson(text: string): string {
  return text.replace(SURROGATE_ESCAPE, (match, lone) => (lone ? '\\ufffd' : match));
}
