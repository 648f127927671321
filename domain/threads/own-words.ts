// A reply by mail carries the text that it answers, and a signature. Routing and answers read only what is left.

const QUOTE = /^\s*>/;
/** The line that introduces a quotation, which may follow on the same line. */
const ATTRIBUTION =
  /^\s*(?:On|Am|Le|El|Il|Op|Em|W dniu) .{0,300}\b(?:wrote|schrieb|écrit|escribió|scritto|schreef|escreveu|napisał)[^:\n]{0,200}:/;
const SENDER = /^\s*\*?(?:From|Von|De|Da|Van|Od|Från|Fra)\s?:/i;
const HEADER = /^\s*\*?\p{L}[\p{L} -]{0,20}:/u;
const RULE = /^\s*(?:--|_{10,}|-{3,} ?\p{L}[\p{L} ]{0,40}-{3,})\s*$/u;
const DEVICE =
  /^\s*(?:Sent from (?:my|Outlook|Mail)\b|Get Outlook for|Von meinem .{1,30} gesendet|Envoyé de mon|Enviado desde mi)/;
const SIGN_OFF =
  /^\s*(?:(?:best|kind|warm|with kind) regards|regards|best|best wishes|cheers|(?:many )?thanks|thank you|sincerely|mit freundlichen grüßen|(?:viele|beste) grüße|cordialement|saludos|met vriendelijke groet(?:en)?|pozdrawiam)[,.!]?\s*$/i;

/** The text without quotations, a header block, or a signature. All of it, if nothing else is left. */
export function ownWords(message: string): string {
  const lines = message.split(/\r\n|[\r\n]/);
  const kept: string[] = [];
  let said = false;
  for (const [index, line] of lines.entries()) {
    const next = lines.slice(index + 1, index + 4).filter((each) => each.trim());
    const startsHeaders = SENDER.test(line) && next.length > 1 && next.every((each) => HEADER.test(each));
    if (said && (startsHeaders || RULE.test(line) || DEVICE.test(line) || isSignOff(line, lines, index))) break;
    const quotes = QUOTE.test(next[0] ?? '');
    // In any language, a line that ends in a colon, has a date or an address, and stands above a quotation introduces it.
    const introduces = ATTRIBUTION.test(line) || (quotes && line.trimEnd().endsWith(':') && /[\d@]/.test(line));
    if (introduces && !quotes && said) break;
    if (introduces || QUOTE.test(line)) continue;
    kept.push(line);
    said ||= line.trim() !== '';
  }
  return said ? kept.join('\n').trim() : message;
}

/** A name follows a sign-off. A sentence, as in "Thanks. / Make it 3 though.", is more of the message. */
function isSignOff(line: string, lines: string[], index: number): boolean {
  if (!SIGN_OFF.test(line)) return false;
  const name = lines.slice(index + 1, index + 4).find((each) => each.trim()) ?? '';
  const words = name.split(/\s+/).filter(Boolean);
  return (
    words.length <= 4 && !/[\d?!]/.test(name) && [words[0], words.at(-1)].every((word = 'A') => /^\p{Lu}/u.test(word))
  );
}
