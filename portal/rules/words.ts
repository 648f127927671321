import type { Bar, Counted, Wait } from '../../domain/waits/wait.ts';
import { isFile } from './files.ts';

/** A subject's display name: the directory's, where there is one. */
export type NameOf = (subject: string) => string;

export type Tone = 'plain' | 'info' | 'good' | 'warn' | 'bad';

const SECOND = 1000;
const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;
const INITIALS = /\b(id|url|usd|hr|api)\b/g;

/** Turns an identifier such as `reserve_budget`, `site-transfer` or `caseId` into capitalized words. */
export function plain(name: string): string {
  const spaced = visible(name)
    .replace(/(\p{Ll})(\p{Lu})/gu, '$1 $2')
    .replace(/[_\s]+|(?<=\S)-(?=\S)/g, ' ');
  const words = spaced.trim().toLowerCase();
  return capital(words.replace(INITIALS, (word) => word.toUpperCase())) || name;
}

export function capital(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** For the middle of a sentence. Initials such as "HR" stay. */
export function uncapital(text: string): string {
  return text.replace(/^\p{Lu}(?!\p{Lu})/u, (first) => first.toLowerCase());
}

export function count(number: number, one: string, many = `${one}s`): string {
  return `${number.toLocaleString('en')} ${number === 1 ? one : many}`;
}

export function listed(items: string[], type: 'conjunction' | 'disjunction' = 'conjunction'): string {
  return new Intl.ListFormat('en-GB', { type }).format(items);
}

/** The display name of an owner: `user:ID`, `role:NAME` or `manager`. A role is spelt as it is stored. */
export function ownerName(owner: string, nameOf: NameOf): string {
  const name = owner.slice(owner.indexOf(':') + 1);
  if (owner === 'manager') return 'their manager';
  if (!owner.startsWith('role:')) return nameOf(name);
  return name === 'operator' ? 'an operator' : `someone with the role ${name}`;
}

export function ownerNames(owners: string[], nameOf: NameOf): string {
  const names = owners.map((owner) => ownerName(owner, nameOf));
  return listed(names, 'disjunction');
}

/** Who has yet to approve. */
export function neededNames({ needs, owners }: Pick<Wait, 'needs' | 'owners'>, nameOf: NameOf): string {
  const unmet = needs?.filter(({ metBy }) => !metBy) ?? [];
  const groups = unmet.length > 0 ? unmet : (needs ?? [{ owners }]);
  return listed(groups.map((group) => ownerNames(group.owners, nameOf)));
}

export function approverName({ by, onBehalfOf }: Counted, nameOf: NameOf): string {
  return nameOf(by) + (onBehalfOf ? ` for ${nameOf(onBehalfOf)}` : '');
}

/** To follow "who" or "you". */
export function barReason({ did, label = '' }: Bar): string {
  return {
    asked: 'asked for this',
    forked: 'changed the input in a fork',
    corrected: 'corrected a fact of the mission',
    approved: `approved “${plain(label)}”`,
  }[did];
}

/** Shows the characters that reorder or hide in text as escapes, as mail and the command line do. */
export function visible(text: string): string {
  const escaped = (found: string) => `\\u${found.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return text.replace(/[\p{Bidi_Control}\u200b\u2060-\u2064\ufeff]/gu, escaped);
}

/** A duration in at most two units, such as "3 min 20 s". */
export function duration(ms: number): string {
  if (ms < SECOND) return `${Math.max(0, Math.round(ms))} ms`;
  if (ms < MINUTE) return `${Math.floor(ms / 100) / 10} s`;
  if (ms < HOUR) return `${Math.floor(ms / MINUTE)} min ${Math.floor((ms % MINUTE) / SECOND)} s`;
  if (ms < DAY) return `${Math.floor(ms / HOUR)} h ${Math.floor((ms % HOUR) / MINUTE)} min`;
  return `${Math.floor(ms / DAY)} d ${Math.floor((ms % DAY) / HOUR)} h`;
}

/** "in 3 days", "5 minutes ago". */
export function relative(time: string, now: number): string {
  const ahead = Date.parse(time) - now;
  const ms = Math.abs(ahead);
  if (ms < MINUTE) return ahead > 10 * SECOND ? 'in under a minute' : 'just now';
  const [size, unit] = ms < HOUR ? [MINUTE, 'minute'] : ms < 2 * DAY ? [HOUR, 'hour'] : [DAY, 'day'];
  const span = count(Math.round(ms / size), unit);
  return ahead > 0 ? `in ${span}` : `${span} ago`;
}

const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'short' });

/** Formats a time in the browser's zone and locale. */
export function moment(time: string | number): string {
  return MOMENT.format(new Date(time));
}

export function money(usd: number): string {
  const maximumFractionDigits = usd < 0.1 ? 4 : 2;
  return usd.toLocaleString('en', { style: 'currency', currency: 'USD', maximumFractionDigits });
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Summarizes any value in one line. */
export function gist(value: unknown, max = 160): string {
  const text = visible(gistOf(value)).replace(/\s+/g, ' ').trim();
  return text.length > max ? `${text.slice(0, max).replace(/[\ud800-\udbff]$/, '')}…` : text;
}

function gistOf(value: unknown): string {
  if (Array.isArray(value)) return value.slice(0, 20).map(gistOf).join(', ');
  if (typeof value === 'boolean') return value ? 'Yes' : 'No';
  if (isFile(value)) return value.name;
  if (!isRecord(value)) return String(value ?? '');
  const fields = Object.entries(value).slice(0, 20);
  const [name, only] = fields[0] ?? [];
  if (name && fields.length === 1 && typeof only === 'string' && /\s/.test(only)) return only;
  return fields.map(([key, part]) => `${plain(key)}: ${gistOf(part)}`).join(' · ');
}

/** Undefined for an address that could run a script, or that is not absolute. */
export function safeUrl(url: unknown): string | undefined {
  return typeof url === 'string' && /^(https?:\/\/|mailto:)/i.test(url) ? url : undefined;
}

export function labelTexts(labels: Record<string, string>): string[] {
  return Object.entries(labels).map(([key, value]) => `${key}:${value}`);
}

/** What something is queued for, from a name such as `tool:sync`. */
export function queueName(queue: string): string {
  const [kind, name = ''] = queue.split(':');
  return kind === 'cap' ? `room under the cap ${name}` : `the limit of the ${kind} “${plain(name)}”`;
}
