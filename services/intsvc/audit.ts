import type { Change } from '../../domain/audit/record.ts';
import { rolesOf } from './changes.ts';
import { type DirectoryRecord, isActive } from './record.ts';

/** What a change of the directory does to a person's access: their roles, and whether they are there at all. */
export function accessChange(old: DirectoryRecord | undefined, now: DirectoryRecord | undefined): Change | undefined {
  const { kind, id: target, name } = now ?? old ?? {};
  if (kind !== 'person' || target === undefined || old === now) return undefined;
  const [had, has] = [rolesOf(old), rolesOf(now)];
  const given = has.filter((role) => !had.includes(role));
  const taken = had.filter((role) => !has.includes(role));
  const change = { target, details: { name, given, taken } };
  if (!now) return { kind: 'person.removed', ...change };
  if (old && isActive(old) !== isActive(now))
    return { kind: isActive(now) ? 'person.returned' : 'person.left', ...change };
  return given.length + taken.length > 0 ? { kind: 'person.roles', ...change } : undefined;
}
