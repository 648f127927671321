import { type Entity, entityKey } from '../../domain/directory.ts';
import type { FieldError } from '../../domain/problem.ts';
import { RELATIONS } from './columns.ts';
import type { Node } from './linking.ts';
import { handlesOf } from './record.ts';
import { atRow, examples, refuseRows } from './report.ts';
import type { Sheet } from './sheet.ts';
import { toHandle } from './words.ts';

/** Refuses a sheet that would let one mail address or alias name two people, also by being another person's id. */
export function refuseSharedHandles(sheet: Sheet, nodes: Node[]): void {
  if (sheet.kind !== 'person') return;
  const people = nodes.map(({ entity }) => entity).filter(({ kind }) => kind === 'person');
  const claims = new Map<string, Entity[]>();
  for (const person of people) {
    const id = toHandle(person.id);
    claims.set(id, [...(claims.get(id) ?? []), person]);
  }

  const errors: FieldError[] = [];
  const rowOf = (person: Entity) => sheet.records.get(person.id)?.number ?? 0;
  const describe = (person: Entity) => `${person.name} (id ${person.id})`;
  for (const person of people) {
    for (const handle of handlesOf(person)) {
      const rival = claims.get(toHandle(handle))?.find((claimant) => claimant !== person);
      if (!rival) claims.set(toHandle(handle), [person]);
      else {
        const cause = `"${handle}" would name both ${describe(rival)} and ${describe(person)}`;
        errors.push(atRow(Math.max(rowOf(person), rowOf(rival)), cause));
      }
    }
  }
  refuseRows(errors);
}

/** The sheet's links that lead nowhere yet, and any in the directory that fit several entities. */
export function linkWarnings(sheet: Sheet, nodes: Node[]): string[] {
  const byCause = new Map<string, Map<string, string>>();
  for (const { entity, loose } of nodes) {
    const row = entity.kind === sheet.kind ? sheet.records.get(entity.id)?.number : undefined;
    for (const { relation, key, candidates } of loose) {
      if (!row && candidates.length === 0) continue;
      const target = RELATIONS[relation].targets.join(' or ');
      const cause =
        candidates.length > 0
          ? `Not linked, because more than one ${target} fits (write an id, or one with its kind as in team:100)`
          : `Not linked until the ${target} is imported`;
      const places = byCause.get(cause) ?? new Map<string, string>();
      if (!places.has(key)) places.set(key, `"${key}" (${row ? `row ${row}` : entityKey(entity)})`);
      byCause.set(cause, places);
    }
  }
  return [...byCause].map(([cause, places]) => `${cause}: ${examples([...places.values()])}.`);
}
