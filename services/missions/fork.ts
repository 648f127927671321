import { randomUUID } from 'node:crypto';
import { sql } from 'kysely';
import { fingerprint } from '../../domain/base/json.ts';
import { Problem } from '../../domain/base/problem.ts';
import { actorOf, type Caller } from '../../domain/identity/identity.ts';
import { outline } from '../../domain/ledger/outline.ts';
import type { ForkRequest } from '../../domain/mission/control.ts';
import {
  type CallMade,
  callsMade,
  defaultPosition,
  FORK_KINDS,
  type Fork,
  forkOutline,
  reusableUpTo,
} from '../../domain/mission/fork.ts';
import { labelEvent } from '../../domain/mission/label.ts';
import { inputErrors } from '../../domain/mission/manifest.ts';
import { hasEnded } from '../../domain/mission/mission.ts';
import { type Database, transaction } from '../store/db/database.ts';
import { getManifest } from '../store/deployment/manifests.ts';
import { append } from '../store/ledger/append.ts';
import { collectEntries, readEntries, readStarted } from '../store/ledger/read.ts';
import { getMissionRow } from '../store/queries/missions.ts';
import { partsForFork } from '../waits/bars.ts';
import { noteAmendments, readAmended } from './amend.ts';
import { assertOperator } from './controls.ts';
import { startUnlessOpen } from './start.ts';
import { chooseVersion } from './submit.ts';

/** Accepts a new mission for the original's requester, and returns its id. Its worker reuses the steps, one by one. */
export async function forkMission(db: Database, caller: Caller, id: string, request: ForkRequest): Promise<string> {
  await assertOperator(db, caller, id);
  const { pinned, budget, head, status } = await getMissionRow(db, caller, id);
  const entries = await collectEntries(db, id, { kind: FORK_KINDS, upTo: head }, forkOutline);
  const first = await readStarted(db, id);
  if (!first) throw new Problem('not_found', `There is no mission ${id}.`);
  const { seq: _seq, at: _at, parent: _parent, ...original } = first;
  const { seq = defaultPosition(entries, head), input = original.input, version, reason } = request;
  const { hash, manifest } = version
    ? await chooseVersion(db, { agent: original.agent, version })
    : { hash: pinned, manifest: await getManifest(db, pinned) };

  const errors = inputErrors(manifest, input);
  if (seq > head) errors.push({ field: 'seq', message: `must be at most ${head}, the last entry` });
  if (errors.length > 0) throw Problem.invalid(errors);

  const otherInput = fingerprint(input) !== fingerprint(original.input) || undefined;
  const upTo = reusableUpTo(entries, seq);
  const parts = await partsForFork(db, id, entries, upTo);
  const how = { otherInput, versioned: version !== undefined || undefined, reason, ...actorOf(caller) };
  const fork = { of: id, upTo, asked: seq, ...how, ...(parts[0] && { parts }) };
  const quotes = [...(original.quotes ?? []), id];
  const key = (request.keepKey ?? hasEnded(status)) ? original.key : undefined;
  const started = { ...original, version: manifest.version, manifest: hash, key, budget, input, fork, quotes };
  const mission = { id: randomUUID(), execution: manifest.execution, readers: manifest.access.read, started };
  // A fork of the whole mission reuses its corrections and approved edits.
  const inherited = otherInput || request.seq ? [] : Object.entries(await readAmended(db, id));
  // The labels that people added go with it. Those of its agent come back as their steps are reused or made again.
  const labelled = await collectEntries(
    db,
    id,
    { kind: 'event' },
    ({ labels, by, via }) => labels && labelEvent(labels, { by, via }),
  );
  await transaction(db, async (tx) => {
    const { id: holder, existing } = await startUnlessOpen(tx, caller, mission);
    if (existing) {
      throw new Problem('conflict', `Mission ${holder} is open with the same key. End it, or fork without the key.`);
    }
    if (labelled.length > 0) await append(tx, mission.id, labelled);
    await noteAmendments(
      tx,
      mission.id,
      inherited.map(([field, to]) => ({ field, to })),
    );
  });
  return mission.id;
}

/** If this mission is a fork, or a fork's child: its original, and the last entry of that which was reused. */
export async function readOriginal(db: Database, missionId: string): Promise<Fork | undefined> {
  const { fork, parent } = (await readStarted(db, missionId)) ?? {};
  if (!fork || parent) return fork;
  const [diverged] = await readEntries(db, missionId, { kind: 'diverged' });
  const lastReused = async () => (await collectEntries(db, missionId, {}, ({ origin }) => origin?.seq)).at(-1);
  return { of: fork.of, upTo: diverged?.reusedUpTo ?? (await lastReused()) ?? 0 };
}

/** The effects of one tool that a mission made after a position, itself or through the children it started since. */
export async function readCallsMade(db: Database, missionId: string, after: number, tool: string): Promise<CallMade[]> {
  const { rows: descendants } = await sql<{ id: string }>`
    select descendant.id
    from missions as child
      join entries as spawn on spawn.mission_id = child.parent_id and spawn.key = child.parent_step and spawn.seq > ${after}
      join missions as descendant on descendant.parent_id is not null and descendant.ancestors @> array[${missionId}]
        and child.id = any(descendant.id || descendant.ancestors)
    where child.parent_id = ${missionId}
      and exists (select from entries where mission_id = descendant.id and strpos(key, ${`:${tool}`}) > 0)`.execute(db);

  const read = async (id: string) =>
    callsMade(await collectEntries(db, id, { kind: ['tool', 'claim', 'failure', 'undoing'] }, outline), tool);
  const made = (await read(missionId)).filter(({ seq }) => seq > after);
  for (const { id } of descendants) made.push(...(await read(id)));
  return made;
}
