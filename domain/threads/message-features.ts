import { stem } from 'porter2';
import { searchable } from '../knowledge/document.ts';
import { ownWords } from './own-words.ts';

/** Routing features of a message. The phrase lists are English; identifiers and shared words work in any language. */
export interface MessageFeatures {
  /** Order numbers and the like, without their punctuation. */
  ids: string[];
  /** Identifiers, and any other number. */
  figures: string[];
  /** The stems of its content words. */
  topic: string[];
  /** Whether it asks for status. `maybe` is ambiguous wording, such as "where is". */
  status: 'yes' | 'maybe' | 'no';
  /** It asks for status in words that could ask nothing else, and names nothing: "Any news?", "Is it done yet?". */
  plainEnquiry: boolean;
  /** It asks for something to be done: "Can you ...", "Please ...", "I need ...". */
  request: boolean;
  /** It has a question mark, in any script. */
  marked: boolean;
  /** It asks for information. "Can you ..." counts as a request, not a question. */
  question: boolean;
  /** It tries to approve or reject. */
  consent: boolean;
  /** It changes something said before. */
  correction: boolean;
  /** It refers to an earlier message. */
  refersBack: boolean;
  /** It has "my" or "our". */
  personal: boolean;
  /** It has "my", "our" or "the". */
  definite: boolean;
  /** It announces a new subject. */
  fresh: boolean;
}

/** Only this many characters are analyzed, since the opening gives the subject. */
const READ_LENGTH = 2000;

const anyOf = (...patterns: string[]) => new RegExp(`\\b(?:${patterns.join('|')})\\b`, 'i');

const STATUS = anyOf(
  'any (?:\\w+ )?(?:news|updates?|progress|word|luck|movement|response|reply)',
  "(?:how(?:'s| is) (?:it|that|this)|how are (?:things|we)) (?:going|coming|looking|doing)",
  '(?:just|am|m) (?:checking|following up|chasing)|checking in|following up|still (?:waiting|pending|nothing|there)',
  'heard (?:anything|back)|(?:an|status) update|update me|where (?:are we|do (?:we|things) stand)|taking so long',
);
const MAYBE_STATUS = anyOf(
  'status|progress|news|eta|yet|going on|hold-?up|stuck',
  '(?:is|was|has|did) .{1,60}(?:done|ready|approved|finished|processed|sent|(?:go|gone) through)',
);
/** These ask after open work, but after an answer they ask about that answer. */
const VAGUE_STATUS = anyOf(
  "where(?:'s| is| are)|when (?:will|can|do|does|is)|how (?:much )?long(?:er)?",
  "what(?:'s| is| has)? happen(?:ing|ed)|waiting (?:for|on)|who (?:has to|needs to|must) (?:approve|decide)",
);
const NUDGE = /^[\s.!]*(?:(?:update|ping|bump)\b|(?:(?:hello|hi|hey|well|so|anyone|anything)[\s.!]*)?\?+$)/i;
/** One inside an address, as in `list?page=2`, asks nothing. */
const QUESTION_MARK = /\?(?!\w+=)|[؟¿]|(?:吗|嗎|ですか|ますか)。?$/;
const CONSENT = anyOf(
  'approved?|reject(?:ed)?|declined?|go ahead|go for it|do it|proceed|sign(?:ed)? off|lgtm|confirm(?:ed)?',
);
const CORRECTION = anyOf(
  'instead|i meant|correction|typo|my mistake|(?:make|change) (?:it|that)|scratch that|should (?:be|have been)',
  "sorry,? (?:it(?:'s| is| was)|wrong)|actually,? (?:it|the)",
);
const BACK = anyOf(
  'never ?mind|forgot to (?:say|mention|add)|as i (?:said|mentioned)|one more thing|asked (?:earlier|before|yesterday)',
  '(?:my|that|the) (?:earlier |last |previous )?request|the \\w+ one',
);
const FRESH =
  /^\W*(?:(?:new|separate|another|different) (?:request|subject|topic|question)\s*[:,.-]|separately\b|unrelated\b)/i;
const REQUEST = /\b(?:can|could|would|will) (?:you|u)\b(?! (?:please )?(?:tell|explain))/i;
const WISH = /^\W*(?:please|i (?:need|want|would like)|i'd like)\b/i;
const ASKING =
  /(?:^|[.!,]\s+)(?:what|who|whom|whose|where|when|why|which|how|(?:is|are|does|do|can|may|should) (?:i|we|there)|tell me|explain)\b/i;
/** Pronouns that may refer back. Excludes the dummy "it" ("is it possible"), and "this" or "that" before a noun. */
const PRONOUN =
  /\b(?:[Ii]t(?!(?:'s| is)? (?:possible|true|ok|okay|allowed)\b)|them|(?:[Tt]h(?:is|at))(?=\s*(?:$|[.,!?']|(?:is|was|one|to|for|by|with|as|please|too|now)\b)))\b/;

const NUMBERED =
  'order|ticket|invoice|case|booking|reservation|account|incident|issue|claim|request|ref|reference|id|po';
const TOKEN = '[\\p{L}\\p{N}]+(?:[-_][\\p{L}\\p{N}]+)*';
const FIGURE = new RegExp(`(#|\\b(?:${NUMBERED})s?(?: number| no\\.?| id)?(?: is|:)? #?)?(${TOKEN})`, 'giu');
const QUANTITY = /^(?:[\d-]+|\d+-?(?:st|nd|rd|th|am|pm|[kmhdx]|[kmgt]b|kg|km|eur|usd|gbp|days?|hours?|inch))$/i;

/** Stop words: grammar, courtesy, and the words of the patterns above. */
const NO_TOPIC = new Set(
  `a about actually after again ago all already also am an and any anybody anyone anything are as at be because been before
  being both but by can cannot could d did didn do does doesn doing don else even for from get gets getting give go goes
  going gone got had has hasn have haven he her here him his how i if in into is isn it its just know let like ll long
  longer m make many may me might mine more much must my need needed needs no nor not now of off on one only or our out over
  re really s say said see she should so some someone something soon still such t take takes taking tell than that the their
  them then there these they thing things this those through to today too up us ve very want was wasn we well were what when
  where whether which who why will with won would yet you your
  afternoon alright appreciate appreciated asap awesome bump cheers cool dear evening fine good great hello hey hi k kindly lot
  morning nice nope noted oh ok okay perfect ping please pls regards right sorry sounds sure thank thanks thx understood urgent
  yeah yep yes yup
  ahead approval approve approved approver approving back checking confirm confirmed decline done eta finished happened
  happening heard hurry instead lgtm news pending proceed progress ready reject rejected request status stuck update
  updates wait waiting wondering`.split(/\s+/),
);

/** `name` is the sender's, by which their signature is known. */
export function readFeatures(message: string, name?: string): MessageFeatures {
  const text = searchable(ownWords(message.slice(0, 2 * READ_LENGTH), name).slice(0, READ_LENGTH))
    .replaceAll('’', "'")
    .trim();
  const { rest, ...numbers } = readFigures(text);
  const marked = QUESTION_MARK.test(text);
  const question = !REQUEST.test(text) && (marked || ASKING.test(text));
  const topic = topicOf(rest);
  const pronoun = PRONOUN.exec(text);
  // A pronoun after a noun of the same message ("my laptop broke, replace it") does not refer to an earlier one.
  const dangling = pronoun !== null && topicOf(text.slice(0, pronoun.index)).length <= 1;
  const general = question && topic.length > 1;
  const correction = !general && CORRECTION.test(text);
  const bare = topic.length === 0 && numbers.figures.length === 0;
  const sure = STATUS.test(text) || (bare && NUDGE.test(text));
  const mayAsk = (question || topic.length === 0) && !/\bwhy\b/i.test(text);
  const maybe = mayAsk && MAYBE_STATUS.test(text);
  return {
    ...numbers,
    topic,
    status: statusOf(sure, maybe || (mayAsk && VAGUE_STATUS.test(text)), topic),
    plainEnquiry: bare && (sure || maybe),
    request: REQUEST.test(text) || WISH.test(text),
    marked,
    question,
    consent: !question && topic.length <= 2 && CONSENT.test(text),
    correction,
    refersBack: correction || (!general && dangling) || BACK.test(text),
    personal: /\b(?:my|our)\b/i.test(text),
    definite: /\b(?:my|our|the)\b/i.test(text),
    fresh: FRESH.test(text),
  };
}

/** Lower-case words and numbers, to compare texts whatever their punctuation. */
export function plainWords(text: string): string[] {
  const normalized = searchable(text).toLowerCase();
  return normalized.match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
}

function statusOf(sure: boolean, maybe: boolean, topic: string[]): MessageFeatures['status'] {
  if (sure || (maybe && topic.length === 0)) return 'yes';
  return maybe ? 'maybe' : 'no';
}

function readFigures(text: string) {
  const ids: string[] = [];
  const figures: string[] = [];
  const rest = text.replace(FIGURE, (whole, noun: string | undefined, token: string) => {
    if (!/\d/.test(token)) return whole;
    const figure = token.toLowerCase().replace(/[-_]/g, '');
    figures.push(figure);
    if (noun || !QUANTITY.test(token) || /^\d{5,}$/.test(token)) ids.push(figure);
    return ' ';
  });
  return { ids, figures, rest };
}

function topicOf(text: string): string[] {
  const words = plainWords(text).filter((word) => !NO_TOPIC.has(word) && !/\d/.test(word));
  return [...new Set(words.map((word) => stem(word)))];
}
