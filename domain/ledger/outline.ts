import { footprint } from '../base/size.ts';
import { clip } from '../base/text.ts';
import { MAX_MESSAGE } from '../threads/thread.ts';
import type { Entry } from './entry.ts';

/** The fields that hold the values of users, agents and tools, which may be of any size. */
const VALUES = [
  'input',
  'editedInput',
  'approvedInput',
  'asked',
  'result',
  'value',
  'state',
  'native',
  'text',
  'calls',
  'thread',
  'summary',
];
const KEPT_BYTES = 8000;
const EXCERPT_LENGTH = 2000;

/** The entry with each large value replaced by the start of its text: for rules that need only what happened. */
export function outline<Given extends Entry>(entry: Given): Given {
  const short = shorten(entry, VALUES);
  if (short.kind === 'undoing') return { ...short, tasks: short.tasks.map((task) => shorten(task, ['input'])) };
  if (short.kind !== 'wait.opened') return short;
  const { call, reason } = short.terms;
  const terms = { ...shorten(short.terms, ['data']), reason: clip(reason, MAX_MESSAGE) };
  return { ...short, terms: call ? { ...terms, call: shorten(call, ['input', 'asked']) } : terms };
}

function shorten<Holder extends object>(holder: Holder, fields: string[]): Holder {
  const large = fields.filter((field) => footprint(Reflect.get(holder, field)) > KEPT_BYTES);
  const excerpts = large.map((field) => {
    const value = Reflect.get(holder, field);
    return [field, clip(typeof value === 'string' ? value : JSON.stringify(value), EXCERPT_LENGTH)];
  });
  return large.length > 0 ? { ...holder, ...Object.fromEntries(excerpts) } : holder;
}
