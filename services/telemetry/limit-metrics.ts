import { sql } from 'kysely';
import { clock } from '../../domain/base/clock.ts';
import { type CapSettings, periodOf } from '../../domain/limits/cap.ts';
import { type Sample, sample } from '../../domain/telemetry/metric.ts';
import { sumAccounts } from '../store/admission/cap-accounts.ts';
import { readBlockGroups } from '../store/admission/cap-blocks.ts';
import { IS_MOOT } from '../store/admission/tickets.ts';
import type { Database } from '../store/db/database.ts';

export async function queuedCalls(db: Database): Promise<Sample[]> {
  const { rows } = await sql<{ name: string; count: number; seconds: number }>`
    select split_part(queue, ' ', 1) as name, count(*)::float8,
      greatest(extract(epoch from now() - min(since)), 0)::float8 as seconds
    from tickets join missions on id = mission_id where not ${IS_MOOT} group by 1`.execute(db);
  return rows.flatMap(({ name, count, seconds }) => [
    sample('godwit_queued_calls', { for: name }, count),
    sample('godwit_oldest_queued_call_seconds', { for: name }, seconds),
  ]);
}

/** By cap alone, since an account's value may name a person. */
export async function capUse(db: Database, caps: CapSettings[]): Promise<Sample[]> {
  const blocks = caps.length > 0 ? await readBlockGroups(db) : [];
  const samples: Sample[] = [];
  for (const cap of caps) {
    const { spentUsd, share } = await sumAccounts(db, cap, periodOf(cap, clock.now()).period);
    const blocked = blocks.reduce((sum, { block, missions }) => sum + (block?.cap === cap.name ? missions : 0), 0);
    samples.push(
      sample('godwit_cap_spent_usd', { cap: cap.name }, spentUsd),
      sample('godwit_cap_used_ratio', { cap: cap.name }, share),
      sample('godwit_cap_blocked_missions', { cap: cap.name }, blocked),
    );
  }
  return samples;
}
