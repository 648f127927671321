// Reads PostgreSQL directly, so that neither a fault on a line nor the API has a say in what is seen.
import { query } from '../../test/support/query.js';

/** How many entries there are in all, and the ids of the missions that have ended. */
export async function readProgress(url) {
  const [progress] = await query(
    url,
    `select coalesce(sum(head), 0)::int as entries,
      coalesce(array_agg(id) filter (where ended_at is not null and parent_id is null), '{}') as ended from missions`,
  );
  return { entries: progress.entries, ended: new Set(progress.ended) };
}

/** Every mission's entries, by its id. Times are in milliseconds, like those of the other logs. */
export async function readLedgers(url) {
  const ledgers = {};
  for (const { mission_id: id, seq, kind, at, body } of await query(url, 'select * from entries order by seq')) {
    ledgers[id] ??= [];
    ledgers[id].push({ seq, kind, at: at.getTime(), ...JSON.parse(body) });
  }
  return ledgers;
}
