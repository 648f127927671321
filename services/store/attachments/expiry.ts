import { sql } from 'kysely';
import type { Database } from '../db/database.ts';

/** Small, since each may have 100 MB to delete. */
const BATCH = 10;

/**
 * Deletes a batch of the files that no mission has named in time. One that its uploader has sent in a kept event or
 * a held message stays for as long as that does. True if more may remain.
 */
export async function expireFiles(db: Database): Promise<boolean> {
  const { rows } = await sql`
    delete from files where id in (
      select id from files
      where expires_at <= now()
        and not exists (select from kept_events as kept
          where (kept.tenant, kept.subject) = (files.tenant, uploader) and strpos(kept.value, files.id) > 0)
        and not exists (select from held_messages as held
          where (held.tenant, held.sender) = (files.tenant, uploader) and strpos(held.body, files.id) > 0)
      limit ${BATCH} for update skip locked
    ) returning 1`.execute(db);
  return rows.length === BATCH;
}
