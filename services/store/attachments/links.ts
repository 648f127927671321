import { sql } from 'kysely';
import { Problem } from '../../../domain/base/problem.ts';
import { filesIn, idsOf } from '../../../domain/files/references.ts';
import type { Draft } from '../../../domain/ledger/entry.ts';
import type { Database } from '../db/database.ts';
import { readByKey, readStarted } from '../ledger/read.ts';
import { checkFiles, findFiles, type Reader } from './access.ts';

/** Throws a `Problem` unless each file in a value from outside is one that its sender may read, and is stated rightly. */
export async function assertFiles(db: Database, sender: Reader, value: unknown, root: string): Promise<string[]> {
  const named = filesIn(value, root);
  const errors = await checkFiles(db, sender, named);
  if (errors.length > 0) throw Problem.invalid(errors);
  return idsOf(named);
}

/** Gives a mission the files in a value that someone sends it. Call it in the transaction that appends the value. */
export async function attachFiles(tx: Database, sender: Reader, missionId: string, value: unknown, root: string) {
  await link(tx, missionId, await assertFiles(tx, sender, value, root));
}

/**
 * Runs with every append that names a file. It links those that the mission came by rightly: from its own tools, its
 * parent, its child or its original. Any other reference stays in the entry as plain data, and gives nobody the file.
 */
export async function linkFiles(tx: Database, missionId: string, drafts: Draft[]): Promise<void> {
  for (const draft of drafts) {
    // The owners of a wait are shown its terms, and not the summary of the mission beside them.
    const ids = idsOf(filesIn(draft.kind === 'wait.opened' ? draft.terms : draft));
    if (ids.length === 0) continue;
    const missionIds = [missionId, (await sourceOf(tx, missionId, draft)) ?? []].flat();
    const usable = new Set((await findFiles(tx, { missionIds }, ids)).map(({ $file }) => $file));
    const linked = ids.filter((id) => usable.has(id));
    await link(tx, missionId, linked);
    if (draft.kind !== 'wait.opened' && draft.kind !== 'wait.decided') continue;
    await sql`
      insert into wait_files (wait_id, file_id) select ${draft.waitId}, unnest(${linked}::text[])
      on conflict do nothing`.execute(tx);
  }
}

/** The other mission that an entry's values come from, if any. */
async function sourceOf(tx: Database, missionId: string, draft: Draft): Promise<string | undefined> {
  if (draft.kind === 'started') return draft.parent?.id ?? draft.fork?.of;
  if (draft.origin) return (await readStarted(tx, missionId))?.fork?.of;
  if (draft.kind !== 'joined') return undefined;
  const [start] = await readByKey(tx, missionId, [draft.of]);
  return start?.kind === 'spawned' ? start.result?.missionId : undefined;
}

/** From its first link on, a file belongs to its missions alone, and no longer expires. */
export async function link(tx: Database, missionId: string, ids: string[]): Promise<void> {
  if (ids.length === 0) return;
  await sql`
    with linked as (
      insert into mission_files (mission_id, file_id) select ${missionId}, unnest(${ids}::text[]) on conflict do nothing
    )
    update files set uploader = null, made_by = null, expires_at = null
    where id in (select id from files where id = any(${ids}) and expires_at is not null order by id for no key update)`.execute(
    tx,
  );
}
