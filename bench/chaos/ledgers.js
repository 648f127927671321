// Reads PostgreSQL directly, so that neither a fault on a line nor the API has a say in what is seen.
import { query } from '../../test/support/query.js';

/** The ids of the missions that have ended, and how many `ticking` ones are open. `entries` leaves those out, since they never stop coming. */
export async function readProgress(url) {
  const [progress] = await query(
    url,
    `select coalesce(sum(head) filter (where agent <> 'ticker'), 0)::int as entries,
      count(*) filter (where agent = 'ticker' and ended_at is null)::int as ticking,
      coalesce(array_agg(id) filter (where ended_at is not null and parent_id is null), '{}') as ended from missions`,
  );
  return { ...progress, ended: new Set(progress.ended) };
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
