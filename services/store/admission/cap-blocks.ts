import { sql } from 'kysely';
import type { CapBlock } from '../../../domain/limits/cap.ts';
import type { Database } from '../db/database.ts';

/** The missions that one account blocked while it stood at one balance. A mission has one such block at a time. */
export interface BlockGroup {
  tenant: string;
  /** Absent if an earlier release opened the block. */
  block: CapBlock | undefined;
  missions: number;
}

const IS_CAP_BLOCK = sql`status = 'open' and cause = 'cap_spent'`;

export async function readBlockGroups(db: Database, tenant?: string): Promise<BlockGroup[]> {
  const { rows } = await sql<{ tenant: string; cap: string | null; missions: number }>`
    select tenant, cap, count(*)::int as missions from waits
    where ${IS_CAP_BLOCK} and ${tenant === undefined ? sql`true` : sql`tenant = ${tenant}`}
    group by tenant, cap`.execute(db);
  return rows.map(({ cap, ...group }) => ({ ...group, block: cap ? JSON.parse(cap) : undefined }));
}

/** Oldest first. */
export async function readBlocked(db: Database, { tenant, block }: BlockGroup, limit: number) {
  const { rows } = await sql<{ waitId: string; missionId: string }>`
    select id as "waitId", mission_id as "missionId" from waits
    where ${IS_CAP_BLOCK} and tenant = ${tenant} and ${block ? sql`cap = ${JSON.stringify(block)}` : sql`cap is null`}
    order by position limit ${limit}`.execute(db);
  return rows;
}
