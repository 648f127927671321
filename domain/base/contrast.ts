import { fingerprint, isRecord } from './json.ts';
import { boundary, clip } from './text.ts';

const MAX_SHOWN = 300;
/** How much of two long texts is shown before the place where they part. */
const LEAD = 60;

/** Names the first part of two JSON values that differs between a run and its replay. */
export function contrast(before: unknown, after: unknown, path: string): string {
  const alike = (isRecord(before) && isRecord(after)) || (Array.isArray(before) && Array.isArray(after));
  const parts = (key: string) => [Reflect.get(Object(before), key), Reflect.get(Object(after), key)] as const;
  const differs = (key: string) => new Set(parts(key).map(fingerprint)).size > 1;
  const key = alike ? Object.keys({ ...before, ...after }).find(differs) : undefined;
  if (key !== undefined) return contrast(...parts(key), path ? `${path}.${key}` : key);

  const [was, is] = [JSON.stringify(before) ?? 'absent', JSON.stringify(after) ?? 'absent'];
  let shared = 0;
  while (shared < was.length && was[shared] === is[shared]) shared++;
  const from = shared > MAX_SHOWN - LEAD ? boundary(was, shared - LEAD) : 0;
  const show = (text: string) => (from > 0 ? '…' : '') + clip(text.slice(from), MAX_SHOWN);
  return `${path || 'it'} was ${show(was)}, and on replay ${show(is)}`;
}
