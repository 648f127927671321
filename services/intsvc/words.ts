import { folded } from '../../domain/base/text.ts';

/** The words of a text, without case or accents. Long ones are cut, so that each fits an index. */
export function words(text: string): string[] {
  const plain = folded(text).replace(/['’]s\b|['’]/g, '');
  return Array.from(plain.matchAll(/([\p{L}\p{M}\p{N}]{1,64})[\p{L}\p{M}\p{N}]*/gu), ([, word = '']) => word);
}

/** Normalizes a mail address or alias for comparison. Accents are kept, since a handle identifies a person. */
export function toHandle(text: string): string {
  return text.normalize('NFC').toLowerCase();
}
