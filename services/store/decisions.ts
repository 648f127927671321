import { answer, assertMayReassign, decide, shortOfOwners } from '../../domain/decision.ts';
import type { Draft } from '../../domain/entry.ts';
import { actorOf, type Caller, isAmong, principalsOf } from '../../domain/identity.ts';
import { hasEnded, type Standing } from '../../domain/mission.ts';
import { Problem } from '../../domain/problem.ts';
import { type DecisionRequest, isPastDeadline, type Wait } from '../../domain/wait.ts';
import { resolveOwners } from '../identity.ts';
import type { Database } from './database.ts';
import { append, withMissionLocked } from './ledger.ts';
import { getStanding } from './missions.ts';
import { getWait, listWaits, openWaitsOf } from './waits.ts';

type Change = (tx: Database, open: Wait[], standing: Standing) => Draft[] | Promise<Draft[]>;

/** What people and outside systems add to a mission. No worker takes part, and the outbox tells the workflow. */
async function commitTo(db: Database, missionId: string, change: Change): Promise<void> {
  await withMissionLocked(db, missionId, async (tx, standing) => {
    const open = await openWaitsOf(tx, [missionId]);
    const drafts = await change(tx, open, standing);
    if (hasEnded(standing.status))
      throw new Problem('mission_ended', `This mission has ended: it is ${standing.status}.`);

    const settled = drafts.flatMap((draft) => (draft.kind === 'wait.settled' ? draft.waitId : []));
    const blocked = open.some((wait) => wait.kind === 'blocked' && !settled.includes(wait.id));
    // At once, so that whoever now waits for the mission to stop moving is not told of the stop that was just ended.
    if (settled.length > 0 && standing.status !== 'running' && !blocked)
      drafts.push({ kind: 'status', status: 'running' });
    await append(tx, missionId, drafts);
  });
}

export async function decideWait(db: Database, caller: Caller, id: string, request: DecisionRequest): Promise<void> {
  const { missionId } = await getWait(db, caller, id);
  await commitTo(db, missionId, async (tx, _open, { budget }) =>
    decide(await getWait(tx, caller, id), caller, request, budget),
  );
}

export async function reassignWait(
  db: Database,
  caller: Caller,
  id: string,
  request: { owners: string[]; reason: string },
) {
  const { missionId } = await getWait(db, caller, id);
  await commitTo(db, missionId, async (tx) => {
    const wait = await getWait(tx, caller, id);
    assertMayReassign(wait, caller);
    const { requester } = await tx
      .selectFrom('missions')
      .select('requester')
      .where('id', '=', missionId)
      .executeTakeFirstOrThrow();
    const { owners, missing } = await resolveOwners(tx, { tenant: caller.tenant, subject: requester }, request.owners);
    const message = missing[0] ?? shortOfOwners({ ...wait, owners });
    if (message) throw Problem.invalid([{ field: 'owners', message }]);
    return [{ kind: 'wait.reassigned', waitId: id, owners, reason: request.reason, ...actorOf(caller) }];
  });
}

/** Answers the oldest wait for an event of this name, or keeps the event for the next. */
export async function sendEvent(db: Database, caller: Caller, missionId: string, name: string, value: unknown) {
  const awaits = (wait: Wait) => wait.kind === 'event' && wait.label === name && !isPastDeadline(wait, Date.now());
  const owned = await listWaits(db, caller, { missionId, status: 'open', mine: true, limit: 1000 });
  if (!owned.items.some(awaits)) await getStanding(db, caller, missionId);

  await commitTo(db, missionId, (_tx, open) => {
    const waiting = open.filter(awaits);
    const wait = waiting.find(({ anySender, owners }) => anySender || isAmong(caller, owners));
    if (wait) return answer(wait, { decision: 'answer', value, revision: wait.revision, ...actorOf(caller) }, 'body');
    if (waiting[0]) throw new Problem('forbidden', `${name} is awaited only from ${waiting[0].owners.join(', ')}.`);
    return [{ kind: 'event', name, value, ...actorOf(caller), principals: principalsOf(caller) }];
  });
}

/** Leaves text for the agent's next safe point. It settles nothing but a wait for a message. The caller has been let in. */
export function deliverMessage(
  db: Database,
  caller: Caller,
  missionId: string,
  message: { text: string; channel?: string; reply?: string },
) {
  return commitTo(db, missionId, (_tx, open) => [
    { kind: 'message', ...message, ...actorOf(caller) },
    ...open
      .filter((wait) => wait.kind === 'message')
      .map(({ id }): Draft => ({ kind: 'wait.settled', waitId: id, status: 'answered' })),
  ]);
}
