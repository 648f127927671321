import { toMs } from '../../domain/base/duration.ts';
import { ToolError } from '../../domain/base/failure.ts';
import { describeErrors } from '../../domain/base/problem.ts';
import type { FileRef, MissionFiles } from '../../domain/files/file.ts';
import { filesIn } from '../../domain/files/references.ts';
import { checkFiles } from '../../services/store/attachments/access.ts';
import { type Query, readChunks, writeFile } from '../../services/store/attachments/content.ts';
import type { Pins } from '../cache/pins.ts';
import { type Engine, withDbRetry } from '../engine.ts';

/** The longest timeout of a tool. */
const WRITE_MS = toMs('1d');
const MAX_ERRORS = 20;

/** What is wrong, if a JSON value names a file that the mission may not use, or misstates one. */
export async function wrongFiles(
  engine: Engine,
  id: string,
  value: unknown,
  root: string,
): Promise<string | undefined> {
  const named = filesIn(value, root);
  if (named.length === 0) return undefined;
  const errors = await withDbRetry(engine, (db) => checkFiles(db, { missionIds: [id] }, named));
  return describeErrors(errors.slice(0, MAX_ERRORS)) || undefined;
}

/** Reading a file that is not the mission's throws a `ToolError`, since no retry would help. */
export function filesOf(
  engine: Engine,
  { id: missionId, started }: { id: string; started: Pick<Pins['started'], 'requester'> },
): MissionFiles {
  const query: Query = (run) => withDbRetry(engine, run);

  async function stream(file: FileRef) {
    const named = [{ file: { ...file, $file: String(file?.$file) }, field: 'file' }];
    const errors = await query((db) => checkFiles(db, { missionIds: [missionId] }, named));
    if (errors.length > 0) throw new ToolError(describeErrors(errors), { code: 'unknown_file' });
    return readChunks(query, file);
  }

  return {
    stream,
    async read(file) {
      const chunks = await stream(file);
      const bytes = Buffer.alloc(file.size);
      let filled = 0;
      for await (const chunk of chunks) filled += chunk.copy(bytes, filled);
      return bytes;
    },
    create: ({ name, type, content }) => {
      const owner = { tenant: started.requester.tenant, missionId };
      return writeFile(query, engine.files, owner, { name, type, content, withinMs: WRITE_MS });
    },
  };
}
