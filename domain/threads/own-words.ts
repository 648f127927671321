// A reply by mail carries the text that it answers, and a signature. Routing and answers read only what is left.
import { folded } from '../base/text.ts';

/** Beyond these, lines are kept unread, so that a long message costs no more than a short one. */
const MAX_LINES = 200;

const QUOTE = /^\s*>/;
/** The line that introduces a quotation, which may follow on the same line. */
const ATTRIBUTION =
  /^\s*(?:On|Am|Le|El|Il|Op|Em|W dniu) .{0,300}\b(?:wrote|schrieb|écrit|escribió|scritto|schreef|escreveu|napisał)[^:\n]{0,200}:/;
/** A long one is wrapped, before its verb or inside its address. */
const WRAPPED = /^\s*(?:\S+@\S+> )?(?:wrote|a écrit|escribió|ha scritto|escreveu) ?:\s*$/;
const SENDER = /^\s*\*?(?:From|Von|De|Da|Van|Od|Från|Fra|От|发件人|寄件者|差出人|보낸 사람)\s?[:：]/i;
const HEADER = /^\s*\*?\p{L}[\p{L} -]{0,20}[:：]/u;
const RULE = /^(?:-- |\s*_{10,}\s*|\s*-{3,} ?\p{L}[\p{L} ]{0,40}-{3,}\s*)$/u;
const DEVICE =
  /^\s*(?:Sent from (?:my|Outlook|Mail)\b|Get Outlook for|Von meinem .{1,30} gesendet|Envoyé de mon|Enviado desde mi)/;
const SIGN_OFF =
  /^\s*(?:--|(?:best|kind|warm|with kind) regards|regards|best wishes|best|cheers|(?:many )?thanks|thank you|sincerely|mit freundlichen grüßen|(?:viele|beste) grüße|cordialement|saludos|met vriendelijke groet(?:en)?|pozdrawiam)[,.!]?\s*/i;

/**
 * The text without quotations, a header block, or a signature. All of it, if nothing else is left. The sender's `name`, on
 * a line of its own, begins a signature too.
 */
export function ownWords(message: string, name = ''): string {
  const lines = message.split(/\r\n|[\r\n]/);
  const kept: string[] = [];
  let said = false;
  for (const [index, line] of lines.slice(0, MAX_LINES).entries()) {
    const next = lines.slice(index + 1, index + 4).filter((each) => each.trim());
    const startsHeaders = SENDER.test(line) && next.length > 1 && next.every((each) => HEADER.test(each));
    const signs = RULE.test(line) || DEVICE.test(line) || isSignOff(line, next[0], name);
    const isWrapped = WRAPPED.test(next[0] ?? '') && ATTRIBUTION.test(`${line} ${next[0]}`);
    const quotes = QUOTE.test(next[isWrapped ? 1 : 0] ?? '');
    // In any language, a line that ends in a colon, has a date or an address, and stands above a quotation introduces it.
    const introduces =
      isWrapped || ATTRIBUTION.test(line) || (quotes && /[:：]$/.test(line.trimEnd()) && /[\d@]/.test(line));
    if (said && (startsHeaders || signs || (introduces && !quotes))) return kept.join('\n').trim();
    if (introduces || QUOTE.test(line) || (quotes && WRAPPED.test(line))) continue;
    kept.push(line);
    said ||= line.trim() !== '';
  }
  return said ? [...kept, ...lines.slice(MAX_LINES)].join('\n').trim() : message;
}

/** A name follows a sign-off. A sentence, as in "Thanks. / Make it 3 though.", is more of the message. */
function isSignOff(line: string, next: string | undefined, name: string): boolean {
  const rest = line.replace(SIGN_OFF, '').trim();
  if (rest) return rest.length <= name.length && [name, name.split(' ')[0] ?? ''].map(folded).includes(folded(rest));
  if (!line.trim()) return false;
  const words = next?.trim().split(/\s+/, 5) ?? [];
  const isCapital = (word = 'A') => /^\p{Lu}/u.test(word);
  return words.length <= 4 && !/[\d?!]/.test(next ?? '') && isCapital(words[0]) && isCapital(words.at(-1));
}
