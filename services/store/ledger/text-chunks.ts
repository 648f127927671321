// A turn's text while it streams, for live readers. It is best effort: the turn's entry has the whole text.
import { sql } from 'kysely';
import { storable } from '../../../domain/base/text.ts';
import type { Database } from '../db/database.ts';
import { fromNow } from '../queues/outbox.ts';

/** A position in the streamed text of one attempt at a turn. `place` counts its chunks. */
export interface StreamCursor {
  step: string;
  attempt: number;
  place: number;
}

export type Chunk = StreamCursor & { text: string };

/** What one reader wants of a mission: the chunks from each cursor on, and with `beginnings` the first of every stream. */
export interface Wanted {
  missionId: string;
  cursors: StreamCursor[];
  beginnings: boolean;
}

/** JSON cannot carry U+0000 or a lone surrogate into PostgreSQL, so a text is stored as its own JSON. */
const stored = (text: string) => JSON.stringify(text);

/** The chunks of a mission that is erased meanwhile are left out, so that they do not fail the rest. */
export async function insertChunks(db: Database, chunks: (Chunk & { missionId: string })[]): Promise<void> {
  const rows = chunks.map(({ missionId, step, attempt, place, text }) => ({
    id: missionId,
    step: storable(step),
    attempt,
    place,
    text: stored(text),
  }));
  await sql`
    insert into chunks (mission_id, step, attempt, place, text)
    select id, step, attempt, place, text
    from json_to_recordset(${JSON.stringify(rows)}) as given (id text, step text, attempt int, place int, text text)
    where exists (select from missions where id = given.id for key share skip locked)
    on conflict do nothing`.execute(db);
}

/** Deletes these attempts' chunks, and any that a lost earlier attempt left behind. It never waits for an erasure. */
export async function deleteChunks(db: Database, streams: { missionId: string; step: string; attempt: number }[]) {
  const rows = streams.map(({ missionId, step, attempt }) => ({ id: missionId, step: storable(step), attempt }));
  await sql`
    delete from chunks where ctid = any(array(
      select chunks.ctid
      from json_to_recordset(${JSON.stringify(rows)}) as given (id text, step text, attempt int)
        join chunks on mission_id = id and chunks.step = given.step and chunks.attempt <= given.attempt
      for update of chunks skip locked
    ))`.execute(db);
}

/** For each reader, its chunks in order. */
export async function readChunks(db: Database, readers: Wanted[]): Promise<Chunk[][]> {
  const asked = readers.flatMap(({ missionId: id, cursors, beginnings }, reader) => [
    ...cursors.map(({ step, attempt, place }) => ({ reader, id, step: storable(step), attempt, place })),
    ...(beginnings ? [{ reader, id }] : []),
  ]);
  const { rows } = await sql<Chunk & { reader: number }>`
    select reader, found.*
    from json_to_recordset(${JSON.stringify(asked)}) as asked (reader int, id text, step text, attempt int, place int),
      lateral (
        select step, attempt, place, text from chunks
        where mission_id = id and step = asked.step and attempt = asked.attempt and place >= asked.place
        union all
        select step, attempt, place, text from chunks where asked.step is null and mission_id = id and place = 0
        offset 0
      ) as found
    order by found.attempt desc, found.place`.execute(db);
  const chunks = readers.map((): Chunk[] => []);
  for (const { reader, step, text, ...rest } of rows)
    chunks[reader]?.push({ step: JSON.parse(`"${step}"`), text: JSON.parse(text), ...rest });
  return chunks;
}

/** Says that these missions have readers for the next `leaseMs`. Sorted, so that two processes cannot deadlock. */
export async function markWatched(db: Database, missionIds: string[], leaseMs: number): Promise<void> {
  await sql`
    insert into watched (mission_id, until)
    select id, ${fromNow(leaseMs)} from missions where id = any(${missionIds}) order by id for key share skip locked
    on conflict (mission_id) do update set until = excluded.until`.execute(db);
}

export async function pruneWatched(db: Database): Promise<void> {
  await sql`
    delete from watched
    where mission_id in (select mission_id from watched where until < now() for update skip locked)`.execute(db);
}

export async function findWatched(db: Database, missionIds: string[]): Promise<Set<string>> {
  const { rows } = await sql<{ id: string }>`
    select mission_id as id from watched where mission_id = any(${missionIds}) and until > now()`.execute(db);
  return new Set(rows.map(({ id }) => id));
}
