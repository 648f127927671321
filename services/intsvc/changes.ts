import type { EntityChange, ImportResult } from '../../domain/knowledge/directory.ts';
import { COMMA_LIST } from './columns.ts';
import { type DirectoryRecord, isActive, split } from './record.ts';

const MAX_LISTED = 1000;

/** What storing `record` changes, or undefined. A leaver is reported as deactivated instead. */
export function changeOf(old: DirectoryRecord | undefined, record: DirectoryRecord): EntityChange | undefined {
  if (old && !isActive(record)) return undefined;
  const { kind, id, name } = record;
  const [had, has] = [rolesOf(old), rolesOf(record)];
  const rolesGiven = has.filter((role) => !had.includes(role));
  const rolesTaken = had.filter((role) => !has.includes(role));
  const fields = old ? differing(fieldsOf(old), fieldsOf(record)) : [];
  if (old && fields.length + rolesGiven.length + rolesTaken.length === 0) return undefined;
  return { kind, id, name, isNew: !old, fields, rolesGiven, rolesTaken };
}

export function summarize(all: EntityChange[]): Pick<ImportResult, 'added' | 'changed' | 'changes'> {
  const added = all.filter(({ isNew }) => isNew).length;
  const rank = ({ rolesGiven, isNew }: EntityChange) => (rolesGiven.length > 0 ? 0 : isNew ? 2 : 1);
  return {
    added,
    changed: all.length - added,
    changes: all.toSorted((a, b) => rank(a) - rank(b)).slice(0, MAX_LISTED),
  };
}

export function rolesOf(record: DirectoryRecord | undefined): string[] {
  return [...new Set(split(record?.values.roles, COMMA_LIST))];
}

function fieldsOf(record: DirectoryRecord): Record<string, string | undefined> {
  const links = Object.entries(record.mentions).map(([field, named]) => [
    field,
    named.map(({ key }) => key).join('\n'),
  ]);
  const status = String(isActive(record));
  return { name: record.name, status, ...record.values, roles: undefined, ...Object.fromEntries(links) };
}

function differing(before: Record<string, string | undefined>, after: Record<string, string | undefined>): string[] {
  return Object.keys(after).filter((field) => (before[field] ?? '') !== (after[field] ?? ''));
}
