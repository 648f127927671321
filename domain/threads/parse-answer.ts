import { stem } from 'porter2';
import { isLongInteger, parseKeepingDigits } from '../base/digits.ts';
import { isRecord, parseJson } from '../base/json.ts';
import { type JsonSchema, violations } from '../base/schema.ts';
import { plainWords } from './message-features.ts';

const YES =
  /^(?:y|yes|yeah|yep|yup|sure|ok|okay|true|correct|please do|go ahead)(?: (?:please|thanks|thank you|it is|i do|i am|do it|go ahead))*$/;
const NO = /^(?:n|no|nope|false|please don t|don t)(?: (?:thanks|thank you|it isn t|i don t|i m not|don t))*$/;
/** What may follow a value and add nothing to it. */
const THANKS = /[\s,.!]{1,4}(?:please|thanks|thank you)$/i;
const NUMBER = /^\p{Sc}? ?(-?(?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d+)?) ?[\p{Sc}%]?(?: (\p{L}+))?$/u;
/** What a question counts: "how many DAYS", "number of SEATS". */
const UNIT = /\b(?:how many|number of) (\p{L}+)/gu;
/** Free text that answers nothing. */
const NO_ANSWER =
  /^(?:(?:ok|okay|thanks|thank you|thx|danke|merci|gracias|hi|hello|hey|one moment|hold on|let me check|cancel|stop|never ?mind) ?)*$/;
/** "1.200" is twelve hundred in much of Europe. */
const POINT_OR_THOUSANDS = /^-?[1-9]\d{0,2}\.\d{3}$/;

/**
 * Parses a sender's own words as the answer to a question. Undefined unless the whole of it is one value that fits the schema. A
 * value is never picked out of a sentence, in which it could mean something else.
 */
export function readAnswer(words: string, schema: JsonSchema = {}, question = ''): { value: unknown } | undefined {
  const text = words.trim();
  const values = [...candidateValues(text, schema, unitsIn(question)), ...asJson(text, schema)];
  return values.map((value) => ({ value })).find(({ value }) => violations(schema, value, '').length === 0);
}

/** Whether the schema accepts arbitrary text. */
export function takesAnyText(schema: JsonSchema = {}): boolean {
  const field = soleField(schema);
  if (field) return takesAnyText(field.schema);
  return (schema.type ?? 'string') === 'string' && !optionsOf(schema) && !schema.format && !schema.pattern;
}

/** Completes "Please answer with ...". */
export function describeWanted(schema: JsonSchema = {}): string {
  const field = soleField(schema);
  if (field) return describeWanted(field.schema);
  const options = optionsOf(schema);
  if (options) return `one of: ${options.join(', ')}`;
  if (schema.type === 'boolean') return 'yes or no';
  if (schema.type === 'number' || schema.type === 'integer') {
    const bounds = limits(schema, {
      minimum: 'at least',
      exclusiveMinimum: 'above',
      maximum: 'at most',
      exclusiveMaximum: 'below',
    });
    return [schema.type === 'integer' ? 'a whole number' : 'a number', ...bounds].join(', ');
  }
  if ((schema.type ?? 'string') !== 'string') return `JSON that fits ${JSON.stringify(schema)}`;
  if (schema.format) return `text in the format ${schema.format}`;
  if (schema.pattern) return `text that matches ${schema.pattern}`;
  const lengths = limits(schema, { minLength: 'at least', maxLength: 'at most' });
  return lengths.length > 0 ? `text of ${lengths.join(' and ')} characters` : 'a few words';
}

function candidateValues(text: string, schema: JsonSchema, units: Units): unknown[] {
  const field = soleField(schema);
  if (field) {
    const values = text.startsWith('{') ? [] : candidateValues(text, field.schema, { ...units, field: field.name });
    return values.map((value) => ({ [field.name]: value }));
  }
  const plain = plainWords(text).join(' ');
  const value = text.replace(/[.!]{1,3}$/, '').replace(THANKS, '');

  const options = optionsOf(schema);
  if (options) {
    // Only what joins two words may differ. A sign tells A- from A+.
    const spelt = (option: unknown) =>
      String(option)
        .toLowerCase()
        .replace(/(?<=\p{L})[-_ ](?=\p{L})/gu, ' ');
    const said = spelt(value);
    const typed = options.filter((option) => String(option).toLowerCase() === text.toLowerCase());
    const named = options.filter((option) => said && [spelt(option), `the ${spelt(option)} one`].includes(said));
    return [typed, named].find((found) => found.length === 1) ?? [];
  }
  if (Array.isArray(schema.anyOf)) return schema.anyOf.flatMap((branch) => candidateValues(text, branch, units));
  const hasSymbol = /[^\p{L}\s.,!'’]/u.test(text);
  if (schema.type === 'boolean') return [true, false].filter((truth) => !hasSymbol && (truth ? YES : NO).test(plain));
  if (schema.type === 'number' || schema.type === 'integer') return soleNumber(value, units);
  if (takesAnyText(schema)) return plain.length < 100 && NO_ANSWER.test(plain) ? [] : [text];
  return [text, value];
}

/** A number alone, or with the question's own unit. "2 weeks" does not answer "How many days?", nor "1,5" anything. */
function soleNumber(text: string, { counted, field }: Units): (number | string)[] {
  const [, digits, unit] = NUMBER.exec(text) ?? [];
  if (!digits || POINT_OR_THOUSANDS.test(digits) || (counted.length > 0 && /[\p{Sc}%]/u.test(text))) return [];
  if (unit && ![...counted, field ?? ''].some((each) => stem(each) === stem(unit.toLowerCase()))) return [];
  const numeral = digits.replaceAll(',', '');
  return [isLongInteger(numeral) ? numeral : Number(numeral)];
}

/** The words that may follow a number: what the question counts, and the name of the answer's field. */
type Units = { counted: string[]; field?: string };

function unitsIn(question: string): Units {
  return { counted: Array.from(plainWords(question.slice(0, 2000)).join(' ').matchAll(UNIT), ([, unit = '']) => unit) };
}

function asJson(text: string, { type }: JsonSchema): unknown[] {
  const value = type === 'object' || type === 'array' ? parseJson(text, parseKeepingDigits) : undefined;
  return value === undefined ? [] : [value];
}

/** The answers to a question that has only a few, to be shown as buttons. */
export function choicesOf(schema: JsonSchema = {}): { label: string; value: unknown }[] {
  const field = soleField(schema);
  if (field) return choicesOf(field.schema).map(({ label, value }) => ({ label, value: { [field.name]: value } }));
  if (schema.type === 'boolean') return [true, false].map((value) => ({ label: value ? 'Yes' : 'No', value }));
  return (optionsOf(schema) ?? []).map((value) => ({
    label: typeof value === 'string' ? value : JSON.stringify(value),
    value,
  }));
}

function optionsOf(schema: JsonSchema): unknown[] | undefined {
  if (Array.isArray(schema.enum)) return schema.enum;
  const branches: unknown[] = Array.isArray(schema.anyOf) ? schema.anyOf : [schema];
  const constants = branches.flatMap((branch) => (isRecord(branch) && 'const' in branch ? [branch.const] : []));
  return constants.length === branches.length ? constants : undefined;
}

/** The only required field of an object schema, which the question then asks for directly. */
function soleField({ type, required, properties }: JsonSchema): { name: string; schema: JsonSchema } | undefined {
  if (type !== 'object' || !Array.isArray(required) || required.length !== 1 || !isRecord(properties)) return undefined;
  const schema = properties[required[0]];
  return isRecord(schema) ? { name: required[0], schema } : undefined;
}

function limits(schema: JsonSchema, wordings: Record<string, string>): string[] {
  return Object.entries(wordings).flatMap(([keyword, wording]) =>
    Math.abs(Number(schema[keyword])) < Number.MAX_SAFE_INTEGER ? `${wording} ${schema[keyword]}` : [],
  );
}
