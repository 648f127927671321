// Finds who has had a part in a mission's family: its topmost ancestor, with everything under that.

import { sql } from 'kysely';
import type { Entry } from '../../domain/ledger/entry.ts';
import { outline } from '../../domain/ledger/outline.ts';
import type { Fork } from '../../domain/mission/fork.ts';
import { approversIn, barsFrom, excludes, type InheritedPart, type Part } from '../../domain/waits/parts.ts';
import type { Bar, Wait, WaitTerms } from '../../domain/waits/wait.ts';
import { Directory } from '../intsvc/index.ts';
import type { Database } from '../store/db/database.ts';
import { loadRows, selectSized } from '../store/ledger/bodies.ts';
import { readEntries, readStarted } from '../store/ledger/read.ts';
import { underOrIs } from '../store/ledger/shared-budget.ts';
import { readWaits } from '../store/queries/waits.ts';

type Asked = Pick<WaitTerms, 'label' | 'allowRequester' | 'excludeApproversOf'> & Pick<Wait, 'missionId' | 'step'>;

/** Who may not approve this, besides its requester, and their names. `id` is absent for a wait that is about to open. */
export async function readBars(db: Database, asked: Asked & { id?: string }) {
  const { root, tenant } = await readRoot(db, asked.missionId);
  const approvals = asked.excludeApproversOf ? await readApprovals(db, root, asked.missionId) : [];
  const parts = [
    ...approvals.filter(({ waitId }) => waitId !== asked.id),
    ...(await readInherited(db, root, asked.missionId)),
    ...(await readCorrectors(db, root)),
  ];
  const barred = [...barsFrom(parts, asked, asked.step), ...(await readConcurrentBars(db, root, asked))];
  const subjects = barred.map(({ subject }) => subject);
  const people = subjects.length > 0 ? await new Directory(db).peopleById(tenant, subjects) : [];
  return { barred, names: Object.fromEntries(people.map(({ id, name }) => [id, name])) };
}

/** An open approval with today's bars: another may have been given since it opened. One of an earlier release has none. */
export async function withBars(db: Database, wait: Wait): Promise<Wait> {
  if (!wait.barred || wait.status !== 'open') return wait;
  const { barred, names } = await readBars(db, wait);
  return { ...wait, barred, names: { ...names, ...wait.names } };
}

/** Makes a family's approvals take turns, so that nobody gives two at once. Take it before any mission's row. */
export async function lockApprovals(tx: Database, missionId: string): Promise<void> {
  const { root } = await readRoot(tx, missionId);
  await sql`select pg_advisory_xact_lock(hashtextextended(${`approvals:${root}`}, 0))`.execute(tx);
}

/** The parts that a fork of this mission takes over. `entries` are the mission's outcomes, with their origins. */
export async function partsForFork(db: Database, id: string, entries: Entry[], upTo: number): Promise<InheritedPart[]> {
  const { root } = await readRoot(db, id);
  const copyOf = (seq: number) => entries.find(({ origin }) => origin && origin.seq >= seq)?.seq ?? Infinity;
  const parts = [
    ...(await readInherited(db, root, id)).map((part) => ({
      ...part,
      seq: root === id && part.seq ? copyOf(part.seq) : 0,
    })),
    ...(await readCorrectors(db, root)).map((part) => ({ ...part, seq: 0 })),
    ...(await readApprovals(db, root, id)).map(({ waitId: _waitId, ...part }) => part),
  ];
  // Of one person's approvals under one label, the first bars all that the later ones would.
  const firsts = parts.filter(({ seq }) => seq <= upTo).sort((a, b) => b.seq - a.seq);
  return [...new Map(firsts.map((part) => [JSON.stringify([part.subject, part.did, part.label]), part])).values()];
}

async function readRoot(db: Database, id: string) {
  const row = await db.selectFrom('missions').select(['ancestors', 'tenant']).where('id', '=', id).executeTakeFirst();
  return { root: row?.ancestors.at(-1) ?? id, tenant: row?.tenant ?? '' };
}

/** Whoever forked the family with another input, and the parts in what it has reused of its original. */
async function readInherited(db: Database, root: string, missionId: string): Promise<InheritedPart[]> {
  const fork: Partial<Fork> = (await readStarted(db, root))?.fork ?? {};
  const { by, otherInput, parts = [] } = fork;
  const [diverged] = parts.length > 0 ? await readEntries(db, root, { kind: 'diverged', limit: 1 }) : [];
  const reused = parts.filter(({ seq }) => seq <= (diverged?.reusedUpTo ?? Infinity));
  return [
    ...reused.map((part) => (root === missionId ? part : { ...part, step: undefined })),
    ...(by && otherInput ? [{ subject: by, did: 'forked' as const, seq: 0 }] : []),
  ];
}

/** Only a manifest with facts allows corrections, which spares the scan of every other ledger. */
async function readCorrectors(db: Database, root: string): Promise<Part[]> {
  const found = sql`
    select mission_id, seq, kind, at, body from entries where kind = 'correction' and mission_id = any(array(
      select id from missions join manifests on hash = manifest where ${underOrIs(root)} and strpos(body, '"facts":') > 0))`;
  return loadRows(db, await selectSized(db, found), (entry) =>
    entry.kind === 'correction' ? { subject: entry.by, did: 'corrected' as const } : undefined,
  );
}

/** `seq` is where the mission `within` asked for each approval, or started the child that did, and otherwise 0. */
async function readApprovals(db: Database, root: string, within: string) {
  const { rows } = await sql<{ id: string; seq: number | null }>`
    select waits.id, case when missions.id = ${within} then (select min(seq) from entries where wait_id = waits.id) else (
      select seq from missions as child join entries on entries.mission_id = ${within} and entries.key = child.parent_step
      where child.id = (missions.id || missions.ancestors)[array_position(missions.ancestors, ${within})]
    ) end as seq
    from missions join waits on mission_id = missions.id
    where ${underOrIs(root)} and waits.status in ('open', 'approved') and coalesce(awaits, 'approval') = 'approval'`.execute(
    db,
  );
  const positions = new Map(rows.map(({ id, seq }) => [id, seq ?? 0]));
  return (await readWaits(db, rows, outline)).flatMap((wait) => {
    const [step, seq] = [wait.missionId === within ? wait.step : undefined, positions.get(wait.id) ?? 0];
    return approversIn(wait).map((part) => ({ ...part, step, seq, waitId: wait.id }));
  });
}

/**
 * `excludeApproversOf` also works backwards between waits that overlap in time. If `release` excludes the approvers of
 * `check`, whoever approves `release` first may not then approve `check`.
 */
async function readConcurrentBars(db: Database, root: string, { id, label }: Asked & { id?: string }): Promise<Bar[]> {
  if (id === undefined) return [];
  const { rows } = await sql<{ id: string }>`
    select waits.id from missions join waits on mission_id = missions.id
    where ${underOrIs(root)} and separates and waits.status in ('open', 'approved')
      and waits.id <> ${id} and not exists (
        select from entries where wait_id = waits.id and kind = 'wait.settled'
          and at <= (select min(at) from entries where wait_id = ${id}))`.execute(db);
  return (await readWaits(db, rows, outline)).filter((other) => excludes(other, label)).flatMap(approversIn);
}
