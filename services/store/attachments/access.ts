import { type Expression, type SqlBool, sql } from 'kysely';
import { type Page, type PageQuery, toPage } from '../../../domain/base/page.ts';
import { type FieldError, Problem } from '../../../domain/base/problem.ts';
import type { FileRef } from '../../../domain/files/file.ts';
import { idsOf, isFileId, type Named, wrongReferences } from '../../../domain/files/references.ts';
import type { Caller } from '../../../domain/identity/identity.ts';
import type { Database } from '../db/database.ts';
import { before, missionVisibleTo, waitVisibleTo } from '../db/visibility.ts';

/** Whose right to a file is asked about: a caller's, or that of any of some missions, and of a `sender` in their tenant. */
export type Reader = Caller | { missionIds: string[]; sender?: Caller };

/** A caller reads their upload until a mission names it, and then the files of the missions and waits that they see. */
export function fileReadableBy(reader: Reader): Expression<SqlBool> {
  if ('missionIds' in reader) {
    const { missionIds, sender } = reader;
    const sent = sender
      ? sql`${fileReadableBy(sender)} and files.tenant in (select tenant from missions where id = any(${missionIds}))`
      : sql`false`;
    return sql`(files.complete and (files.made_by = any(${missionIds}) or (${sent})
      or exists (select from mission_files where file_id = files.id and mission_id = any(${missionIds}))))`;
  }
  return sql`(files.complete and ((files.tenant = ${reader.tenant} and files.uploader = ${reader.subject})
    or exists (select from mission_files join missions on missions.id = mission_files.mission_id
      where file_id = files.id and ${missionVisibleTo(reader)})
    or exists (select from wait_files join waits on waits.id = wait_files.wait_id join missions on missions.id = waits.mission_id
      where file_id = files.id and ${waitVisibleTo(reader)})))`;
}

/** Those of the files that the reader may read. Inside a transaction they cannot be removed until it ends. */
export async function findFiles(db: Database, reader: Reader, ids: string[]): Promise<FileRef[]> {
  if (ids.length === 0) return [];
  const { rows } = await sql<FileRef>`
    select id as "$file", name, type, size from files where id = any(${ids}) and ${fileReadableBy(reader)}
    ${db.isTransaction ? sql`order by id for key share` : sql``}`.execute(db);
  return rows;
}

export async function getFile(db: Database, caller: Caller, id: string): Promise<FileRef> {
  const [file] = await findFiles(db, caller, [id].filter(isFileId));
  if (!file) throw new Problem('not_found', `There is no file ${id}.`);
  return file;
}

/** An error for each reference that names no file of the reader's, or that misstates one. */
export async function checkFiles(db: Database, reader: Reader, named: Named[]): Promise<FieldError[]> {
  const who = 'missionIds' in reader ? 'this mission' : 'you';
  return wrongReferences(named, await findFiles(db, reader, idsOf(named)), who);
}

/** The files that a mission names, newest first. It does not check the caller's access. */
export async function listFiles(db: Database, missionId: string, { limit, cursor }: PageQuery): Promise<Page<FileRef>> {
  const { rows } = await sql<FileRef & { position: string }>`
    select id as "$file", name, type, size, position from mission_files join files on id = file_id
    where mission_id = ${missionId} and ${before('mission_files', cursor)}
    order by position desc limit ${limit + 1}`.execute(db);
  const { items, nextCursor } = toPage(rows, limit, ({ position }) => position);
  return { items: items.map(({ position: _position, ...file }) => file), nextCursor };
}
