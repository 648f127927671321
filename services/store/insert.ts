import { sql } from 'kysely';
import { METERS, type Meter } from '../../domain/budget.ts';
import { type Draft, isCheckpoint, isWaitEntry, type Metered, uniqueKey } from '../../domain/entry.ts';
import type { Standing } from '../../domain/mission.ts';
import { storable } from '../../domain/text.ts';
import type { Database } from './database.ts';
import { type Slice, toEntry } from './ledger.ts';
import { topicsOf } from './outbox.ts';
import { meterColumn, STANDING, type Total } from './standing.ts';

export type ExpectedHead = number | { atLeast: number };

export interface Inserted extends Slice {
  ancestors: string[];
  leaders: string[];
  parentStep: string | null;
}

/** A child that is not detached has none of its own: it goes with its leader. */
const EXPIRY = sql`(select clock_timestamp() + retention from manifests where hash = manifest and leaders = '{}')`;

/** One statement moves the head, adds the entries and fills the outbox, so a duplicate leaves no gap behind. */
export async function insert(
  db: Database,
  missionId: string,
  drafts: Draft[],
  expectedHead?: ExpectedHead,
): Promise<Inserted | undefined> {
  const bodies = drafts.map(({ kind: _kind, ...body }) => JSON.stringify(body));
  const rows = drafts.map((draft, index) => {
    const key = uniqueKey(draft);
    const marked = sql.lit(draft.kind === 'fact' && draft.checkpoint === true);
    const waitId = isWaitEntry(draft) ? draft.waitId : null;
    return sql`(${sql.lit(index + 1)}, ${draft.kind}, ${key ? storable(key) : null}, ${waitId}, ${bodies[index]}, ${remainsOf(draft)}, ${marked})`;
  });
  const posts = drafts.flatMap((draft, index) =>
    topicsOf(draft).map((topic) => sql`(${sql.lit(index + 1)}, ${topic})`),
  );
  const posted = () => sql`, posted as (
    insert into outbox (mission_id, seq, topic)
    select id, base + place, topic from moved, (values ${sql.join(posts)}) as post (place, topic)
  )`;

  const dropped = sql`, dropped as (
    update entries set body = remains, remains = null from moved where mission_id = moved.id and remains is not null
  )`;

  const result = await sql<{ base: number; at: Date; standing: Standing } & Omit<Inserted, keyof Slice>>`
    with moved as (
      update missions set ${sql.join(rowChanges(drafts))}
      where id = ${missionId} and ended_at is null and ${headIs(expectedHead)}
      returning id, head - ${sql.lit(drafts.length)} as base, updated_at as at, ${STANDING} as standing,
        ancestors, leaders, parent_step
    ), added as (
      insert into entries (mission_id, seq, kind, at, key, wait_id, body, remains, marked)
      select id, base + place, kind, at, key, wait_id, body, remains, marked
      from moved, (values ${sql.join(rows)}) as draft (place, kind, key, wait_id, body, remains, marked)
    ) ${posts.length > 0 ? posted() : sql``} ${drafts.at(-1)?.kind === 'ended' ? dropped : sql``}
    select base, at, standing, ancestors, leaders, parent_step as "parentStep" from moved`.execute(db);

  const [moved] = result.rows;
  if (!moved) return undefined;
  const { base, at, ...row } = moved;
  const entries = drafts.map(({ kind }, index) =>
    toEntry({ seq: base + index + 1, kind, at, body: bodies[index] ?? '' }),
  );
  return { entries, ...row };
}

function remainsOf(draft: Draft): string | null {
  if (draft.kind !== 'fact' || draft.tier !== 'scratch') return null;
  return JSON.stringify({ ...draft, kind: undefined, result: undefined, dropped: true });
}

function headIs(expected: ExpectedHead = { atLeast: 0 }) {
  return typeof expected === 'number' ? sql`head = ${expected}` : sql`head >= ${expected.atLeast}`;
}

/** The mission's row follows from its entries, and changes nowhere else. */
function rowChanges(drafts: Draft[]) {
  const changes = new Map([
    ['head', sql`head + ${sql.lit(drafts.length)}`],
    ['updated_at', sql`greatest(updated_at, clock_timestamp())`],
  ]);
  drafts.forEach((draft, index) => {
    if (draft.kind === 'status' || draft.kind === 'ended') changes.set('status', sql`${draft.status}`);
    if (draft.kind === 'ended') changes.set('ended_at', sql`clock_timestamp()`).set('expiry_due_at', EXPIRY);
    if (isCheckpoint(draft)) changes.set('checkpoint_seq', sql`head + ${sql.lit(index + 1)}`);
    if (draft.kind === 'migration')
      changes.set('version', sql`${draft.version}`).set('manifest', sql`${draft.manifest}`);
    if (draft.kind === 'budget') changes.set('budget', sql`${JSON.stringify(draft.budget)}`);
  });
  return [...Array.from(changes, ([column, value]) => sql`${sql.ref(column)} = ${value}`), ...meterChanges(drafts)];
}

/** What the drafts add to a row's usage. */
export function meterChanges(drafts: Draft[]) {
  return METERS.flatMap((meter) =>
    Object.entries(chargeOf(drafts, meter)).flatMap(([total, change]) => {
      const column = sql.ref(meterColumn(total as Total, meter));
      return change === 0 ? [] : sql`${column} = ${column} + ${change}`;
    }),
  );
}

export function chargeOf(drafts: Draft[], meter: Meter): Record<Total, number> {
  const sum = (part: keyof Metered) =>
    drafts.reduce((total, draft) => total + ((draft as Metered)[part]?.[meter] ?? 0), 0);
  const estimated = sum('reserved') - sum('released');
  return { estimated, usage: estimated + sum('usage') };
}
