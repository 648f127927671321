import type { BatchSummary, MissionFilter } from '../../client/index.ts';
import { moment, type NameOf, ownerName, plain } from './words.ts';

/** The list's filters, under the names that both the URL and the API give them. */
export const FILTER_NAMES = {
  q: 'Words',
  status: 'Status',
  agent: 'Agent',
  label: 'Label',
  key: 'Key',
  version: 'Version',
  blocked: 'Blocked because',
  requester: 'Requester',
  owner: 'Waiting for',
  overdue: 'Overdue',
  from: 'Started from',
  to: 'Started before',
  threadId: 'Thread',
  parentId: 'Parent',
  copyOf: 'Copy of',
} satisfies Record<keyof MissionFilter, string>;
export type FilterField = keyof typeof FILTER_NAMES;

export const FILTER_FIELDS = Object.keys(FILTER_NAMES) as FilterField[];

/** The filter that a URL's query gives. What is half typed is left out, and `unfinished` says how to complete it. */
export function readFilter(query: URLSearchParams): { filter: MissionFilter; unfinished?: string } {
  const given = FILTER_FIELDS.map((field) => [field, query.get(field)?.trim()]).filter(([, value]) => value);
  const filter: MissionFilter = Object.fromEntries(given);
  const labels = query.getAll('label').map((label) => label.trim());
  if (labels.length > 1) filter.label = labels;
  if (filter.overdue) filter.overdue = String(filter.overdue) !== 'false' || undefined;

  let unfinished: string | undefined;
  if (filter.label && !labels.every((label) => label.includes(':'))) {
    [filter.label, unfinished] = [undefined, 'Write the label as key:value, such as team:payments.'];
  }
  if (filter.q && !/[\p{L}\p{N}]/u.test(filter.q)) [filter.q, unfinished] = [undefined, 'Type a word or a number.'];
  return { filter, unfinished };
}

/** A phrase for each field of a batch's filter. */
export function describeFilter(filter: NonNullable<BatchSummary['filter']>, nameOf: NameOf): string[] {
  return Object.entries(filter).flatMap(([field, value]) => {
    const name = FILTER_NAMES[field as FilterField] ?? plain(field);
    const text = [value].flat().join(', ');
    if (!value) return [];
    if (field === 'ids') return 'Chosen one by one';
    if (field === 'overdue') return name;
    if (field === 'from' || field === 'to') return `${name} ${moment(text)}`;
    return `${name}: ${field === 'owner' ? ownerName(text, nameOf) : field === 'requester' ? nameOf(text) : text}`;
  });
}
