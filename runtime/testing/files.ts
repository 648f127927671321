import { sql } from 'kysely';
import pLimit from 'p-limit';
import type { Engine } from '../../activities/engine.ts';
import { clock } from '../../domain/base/clock.ts';
import { toMs } from '../../domain/base/duration.ts';
import type { FileRef, NewFile } from '../../domain/files/file.ts';
import { refsIn } from '../../domain/files/references.ts';
import type { Caller } from '../../domain/identity/identity.ts';
import { getFile } from '../../services/store/attachments/access.ts';
import { readChunks, writeFile } from '../../services/store/attachments/content.ts';
import { CONTENTS } from './test-file.ts';

const DAY_MS = toMs('1d');

/** Tests share one database, and may share a `testFile`, which can have only one uploader at a time. */
const inTurn = pLimit(1);

/** Makes each `testFile` in a value the caller's own upload, and then sends the value. */
export function withTestFiles<Sent>(engine: Engine, caller: Caller, value: unknown, send: () => Promise<Sent>) {
  const files = refsIn(value).flatMap(({ $file: id }) => {
    const file = CONTENTS.get(id);
    return file ? { id, ...file } : [];
  });
  if (files.length === 0) return send();
  return inTurn(async () => {
    for (const file of files) await upload(engine, caller, file);
    return send();
  });
}

async function upload({ db, files }: Engine, { tenant, subject }: Caller, file: NewFile & { id: string }) {
  const { rows } = await sql`
    update files set tenant = ${tenant}, uploader = ${subject}, expires_at = ${clock.iso(DAY_MS)} where id = ${file.id}
    returning 1`.execute(db);
  if (rows.length === 0)
    await writeFile((run) => run(db), files, { tenant, uploader: subject }, { ...file, withinMs: DAY_MS });
}

export async function readTestFile({ db }: Engine, caller: Caller, { $file: id }: FileRef): Promise<Buffer> {
  const chunks: Buffer[] = [];
  for await (const chunk of readChunks((run) => run(db), await getFile(db, caller, id))) chunks.push(chunk);
  return Buffer.concat(chunks);
}
