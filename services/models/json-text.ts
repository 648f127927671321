/** The first two alternatives only skip over an escaped backslash and a complete surrogate pair. */
const SURROGATE_ESCAPE = /\\\\|\\ud[89ab][\da-f]{2}\\ud[c-f][\da-f]{2}|(\\ud[89a-f][\da-f]{2})/gi;

/** Replaces each escaped lone surrogate, for which providers refuse the whole request. */
export function wellFormedJson(text: string): string {
  return text.replace(SURROGATE_ESCAPE, (match, lone) => (lone ? '\\ufffd' : match));
}
