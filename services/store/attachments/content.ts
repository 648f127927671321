import { randomUUID } from 'node:crypto';
import { sql } from 'kysely';
import pLimit from 'p-limit';
import { clock } from '../../../domain/base/clock.ts';
import { fieldErrors, Problem } from '../../../domain/base/problem.ts';
import { FileName, type FileRef, type FileSettings, type NewFile } from '../../../domain/files/file.ts';
import { storedType } from '../../../domain/files/media-type.ts';
import { type Database, transaction } from '../db/database.ts';

/** Every chunk but a file's last has this size. A transfer holds one at a time, and each is a statement of its own. */
export const CHUNK_BYTES = 512 * 1024;

/** Transfers use at most three of a process's connections, so that they cannot starve its other work. */
const inTurn = pLimit(3);

/** Runs a query. A worker's also repeats it through an outage. */
export type Query = <Result>(query: (db: Database) => Promise<Result>) => Promise<Result>;

/** Who a file belongs to until a mission names it: a caller, or the mission whose tool creates it. */
export type Owner = { tenant: string } & (
  | { uploader: string; missionId?: never }
  | { missionId: string; uploader?: never }
);

export interface Incoming extends NewFile {
  /** Default: a new one. */
  id?: string;
  /** The size that its sender announced, if any. */
  expectedBytes?: number;
  /** The longest that it can take to arrive. What a process that died has left is removed after that. */
  withinMs: number;
}

/** Stores all of a file or nothing. Throws a `Problem` if it is refused, and passes on an error of its `content`. */
export async function writeFile(query: Query, settings: FileSettings, owner: Owner, file: Incoming): Promise<FileRef> {
  const { maxBytes, keepUnattached } = settings;
  const { id = randomUUID(), name, content, expectedBytes, withinMs } = file;
  const type = storedType(file.type);
  const { error } = FileName.safeParse(name);
  if (error) throw Problem.invalid(fieldErrors(error, 'name'));
  if (!type) throw Problem.invalid([{ field: 'type', message: 'must be a media type, such as application/pdf' }]);
  const whole = typeof content === 'string' || content instanceof Uint8Array;
  const mostBytes = whole ? Buffer.byteLength(content) : (expectedBytes ?? maxBytes);
  const tooLarge = () => new Problem('too_large', `A file holds at most ${maxBytes} bytes.`);
  if (mostBytes > maxBytes) throw tooLarge();

  await query((db) => reserve(db, settings, owner, { $file: id, name, type, size: mostBytes }, clock.iso(withinMs)));
  try {
    let size = 0;
    for await (const chunk of inChunks(whole ? [content] : content)) {
      if (size + chunk.length > maxBytes) throw tooLarge();
      const insert = sql`
        insert into file_chunks (file_id, place, bytes) values (${id}, ${size / CHUNK_BYTES}, ${chunk})
        on conflict do nothing`;
      await query((db) => inTurn(() => insert.execute(db)));
      size += chunk.length;
    }
    const finish = sql`
      update files set complete = true, size = ${size}, expires_at = ${clock.iso(keepUnattached)} where id = ${id}
      returning 1`;
    if ((await query((db) => finish.execute(db))).rows.length === 0) throw gone(name);
    return { $file: id, name, type, size };
  } catch (error) {
    // If this fails too, the row expires.
    await query((db) => sql`delete from files where id = ${id}`.execute(db)).catch(() => {});
    throw error;
  }
}

/** A file's bytes, with no access check. It throws if the file is erased meanwhile, and so never ends short. */
export async function* readChunks(query: Query, { $file: id, name, size }: FileRef): AsyncGenerator<Buffer> {
  for (let place = 0; place * CHUNK_BYTES < size; place++) {
    const select = sql<{ bytes: Buffer }>`select bytes from file_chunks where file_id = ${id} and place = ${place}`;
    const [chunk] = (await query((db) => inTurn(() => select.execute(db)))).rows;
    if (!chunk) throw gone(name);
    yield chunk.bytes;
  }
}

function gone(name: string): Problem {
  return new Problem('not_found', `The file ${name} was removed during the transfer.`);
}

/** Creates the file's row, if its owner has room. One owner's are made one at a time, so the bound is exact. */
function reserve(db: Database, settings: FileSettings, owner: Owner, file: FileRef, until: string): Promise<void> {
  const { unattachedFiles, unattachedBytes } = settings;
  const { tenant, uploader = null, missionId = null } = owner;
  const owned = missionId ? sql`made_by = ${missionId}` : sql`tenant = ${tenant} and uploader = ${uploader}`;
  return transaction(db, async (tx) => {
    const lock = JSON.stringify(['files', tenant, uploader, missionId]);
    await sql`select pg_advisory_xact_lock(hashtextextended(${lock}, 0))`.execute(tx);
    // The conflict is with an earlier try whose reply was lost.
    const { rows } = await sql`
      insert into files (id, tenant, name, type, size, uploader, made_by, expires_at)
      select ${file.$file}, ${tenant}, ${file.name}, ${file.type}, ${file.size}, ${uploader}, ${missionId}, ${until}
      from files where ${owned} and id <> ${file.$file}
      having count(*) < ${unattachedFiles} and coalesce(sum(size), 0) + ${file.size} <= ${unattachedBytes}
      on conflict (id) do update set expires_at = excluded.expires_at
      returning 1`.execute(tx);
    if (rows.length > 0) return;
    const most = `${unattachedFiles} files, and ${unattachedBytes} bytes,`;
    throw new Problem(
      'too_many_files',
      `At most ${most} are kept that no mission names. Use them, or let them expire.`,
    );
  });
}

/** Regroups pieces of any size. The one buffer is reused, so a chunk is valid only until the next is asked for. */
async function* inChunks(pieces: AsyncIterable<Uint8Array | string> | Iterable<Uint8Array | string>) {
  const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
  let filled = 0;
  for await (const piece of pieces) {
    let rest = typeof piece === 'string' ? Buffer.from(piece) : piece;
    if (!(rest instanceof Uint8Array)) throw new TypeError("A file's content must be text, bytes or a stream of them.");
    while (rest.length > 0) {
      const taken = Math.min(rest.length, CHUNK_BYTES - filled);
      chunk.set(rest.subarray(0, taken), filled);
      [rest, filled] = [rest.subarray(taken), filled + taken];
      if (filled < CHUNK_BYTES) continue;
      yield chunk;
      filled = 0;
    }
  }
  if (filled > 0) yield chunk.subarray(0, filled);
}

/** Removes those of these uploads that no mission names. */
export async function discardUploads(db: Database, files: FileRef[]): Promise<void> {
  const ids = files.map(({ $file }) => $file);
  if (ids.length > 0) await sql`delete from files where id = any(${ids}) and uploader is not null`.execute(db);
}
