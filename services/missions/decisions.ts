import { clock } from '../../domain/base/clock.ts';
import { Problem } from '../../domain/base/problem.ts';
import { actorOf, type Caller, isAmong, namesOf, principalsOf } from '../../domain/identity/identity.ts';
import type { Draft, Played } from '../../domain/ledger/entry.ts';
import { amendmentsIn } from '../../domain/mission/amendment.ts';
import { blockAnswer, isHalt } from '../../domain/waits/block.ts';
import { answer, assertMayReassign, decide, signature } from '../../domain/waits/decision.ts';
import { describeOwners } from '../../domain/waits/describe.ts';
import { concludeEdit, type Verdict } from '../../domain/waits/edit.ts';
import { mayDecide, whyUndecidable } from '../../domain/waits/eligibility.ts';
import { reassigned } from '../../domain/waits/owners.ts';
import { awaitedBy, type DecisionRequest, isPastDeadline, type Wait } from '../../domain/waits/wait.ts';
import { resolveOwners } from '../identity/identify.ts';
import { attachFiles } from '../store/attachments/links.ts';
import { type Database, transaction } from '../store/db/database.ts';
import { lockFamily } from '../store/ledger/family.ts';
import { withDelegators } from '../store/queries/delegators.ts';
import type { MessageText } from '../store/queries/kept-messages.ts';
import { getMissionRow } from '../store/queries/missions.ts';
import { awaitedWithin, getWait, openWaitsOf, readWaits } from '../store/queries/waits.ts';
import { lockApprovals, withBars } from '../waits/bars.ts';
import { noteAmendments } from './amend.ts';
import { runCommand, runOwnCommand } from './command.ts';
import { cancelFamily } from './controls.ts';
import { abandon } from './halt.ts';
import { lockSharedBudget, raiseSharedBudget } from './raise-budget.ts';

/** If the decision is an edit that a worker has yet to check, returns the position of its entry. */
export async function decideWait(db: Database, caller: Caller, id: string, request: DecisionRequest) {
  const { missionId, kind, label } = await getWait(db, caller, id, { toAct: true });
  return transaction(db, async (tx) => {
    if (request.decision === 'approve') await lockApprovals(tx, missionId);
    const pool = kind === 'blocked' && label === 'budget_spent' ? await lockSharedBudget(tx, missionId) : undefined;
    const family =
      kind === 'blocked' && label === 'crash_loop' ? await lockFamily(tx, missionId, 'attached') : undefined;
    const [first] = await runCommand(tx, missionId, async () => {
      const wait = await withBars(tx, await getWait(tx, caller, id));
      const drafts = decide(wait, await withDelegators(tx, caller), request);
      await attachFiles(tx, caller, missionId, request, '');
      return withAmendments(tx, wait, drafts);
    });
    if (family) await endIfHalted(tx, await getWait(tx, caller, id), family);
    const answer = pool && blockAnswer(await getWait(tx, caller, id));
    if (pool && answer?.action === 'raiseBudget')
      await raiseSharedBudget(tx, missionId, pool, answer.budget, answer.by);
    return first?.kind === 'wait.edited' ? { missionId, seq: first.seq } : undefined;
  });
}

/** Ends the edit that was made at `editedAt`, unless the wait has moved on since a worker read it. */
export function recordVerdict(db: Database, missionId: string, id: string, editedAt: string, verdict: Verdict) {
  return runOwnCommand(db, missionId, async (tx) => {
    const [wait] = await readWaits(tx, [{ id }]);
    return wait?.pendingEdit?.at === editedAt ? withAmendments(tx, wait, concludeEdit(wait, verdict)) : [];
  });
}

async function withAmendments(
  tx: Database,
  { missionId, call, originalInput }: Wait,
  drafts: Draft[],
): Promise<Draft[]> {
  const [decided, settled] = drafts;
  if (decided?.kind === 'wait.decided' && settled?.kind === 'wait.settled' && settled.status === 'approved')
    await noteAmendments(tx, missionId, amendmentsIn(originalInput ?? call?.input, decided.input ?? call?.input));
  return drafts;
}

/** No worker can carry out the order to give up a halted mission, so it ends here, and its children are cancelled. */
async function endIfHalted(tx: Database, wait: Wait, family: string[]): Promise<void> {
  const { missionId, label: code, reason } = wait;
  const answer = blockAnswer(wait);
  if (!isHalt(wait) || answer?.action !== 'giveUp') return;
  const order = { by: `mission:${missionId}`, reason: 'Its parent has gone on without it.' };
  for (const id of family) if (id !== missionId) await cancelFamily(tx, id, order);
  const error = { code, message: `${answer.by} gave up. ${reason}` };
  await runCommand(tx, missionId, () => abandon(tx, missionId, { status: 'failed', error }));
}

export async function reassignWait(
  db: Database,
  caller: Caller,
  id: string,
  request: { owners: string[]; reason: string; need?: string },
) {
  const { missionId } = await getWait(db, caller, id, { toAct: true });
  await runCommand(db, missionId, async (tx) => {
    const wait = await withBars(tx, await getWait(tx, caller, id));
    assertMayReassign(wait, caller);
    const { requester } = await tx
      .selectFrom('missions')
      .select('requester')
      .where('id', '=', missionId)
      .executeTakeFirstOrThrow();
    const found = await resolveOwners(tx, { tenant: caller.tenant, subject: requester }, request.owners);
    const refusal = (message: string) => Problem.invalid([{ field: 'owners', message }]);
    const next = found.missing[0] ?? reassigned(wait, found.owners, request.need);
    if (typeof next === 'string') throw refusal(next);
    const names = { ...found.names, ...namesOf(caller) };
    const flaw = whyUndecidable({ ...wait, ...next, names: { ...wait.names, ...names } });
    if (flaw) throw refusal(wait.needs ? `${flaw} To replace the owners of one need only, name it.` : flaw);
    const byOwner = isAmong(caller, wait.owners) || undefined;
    return [
      { kind: 'wait.reassigned', waitId: id, ...next, names, reason: request.reason, byOwner, ...actorOf(caller) },
    ];
  });
}

/** Answers the oldest wait for an event of this name, or keeps the event for the next. */
export async function sendEvent(db: Database, caller: Caller, missionId: string, name: string, value: unknown) {
  const awaits = awaitedBy({ kind: 'event', label: name });
  const inTime = (wait: Wait) => !isPastDeadline(wait, clock.now());
  if (!(await awaitedWithin(db, missionId, awaits, caller)).some(inTime)) await getMissionRow(db, caller, missionId);

  await runCommand(db, missionId, async (tx) => {
    const waiting = (await openWaitsOf(tx, [missionId], awaits)).filter(inTime);
    const sender = waiting.some(({ anySender }) => !anySender) ? await withDelegators(tx, caller) : caller;
    const wait = waiting.find((each) => each.anySender || mayDecide(each, sender));
    const [other] = wait ? [] : waiting;
    if (other) throw new Problem('forbidden', `${name} is awaited only from ${describeOwners(other, other.owners)}.`);
    const drafts: Draft[] = wait
      ? answer(wait, { decision: 'answer', value, revision: wait.revision, ...signature(wait, sender) }, 'body')
      : [{ kind: 'event', name, value, ...actorOf(caller), principals: principalsOf(caller) }];
    await attachFiles(tx, caller, missionId, value, 'body');
    return drafts;
  });
}

/**
 * Records a message for the agent to read, and settles the waits for one, in its children too. Returns its position in
 * this mission's ledger. It does not check the caller's access.
 */
export async function deliverMessage(
  db: Database,
  caller: Caller,
  missionId: string,
  { reply, ...message }: MessageText & Played & { reply?: string; sentAt?: string },
): Promise<number | undefined> {
  const deliver = (id: string, shown?: string) =>
    runCommand(db, id, async (tx) => {
      await attachFiles(tx, caller, id, message.files, 'files');
      return [
        { kind: 'message', ...message, reply: shown, ...actorOf(caller) },
        ...(await openWaitsOf(tx, [id], 'message')).map(
          ({ id: waitId }): Draft => ({ kind: 'wait.settled', waitId, status: 'answered' }),
        ),
      ];
    });
  const waits = await awaitedWithin(db, missionId, 'message');
  // Only this mission's entry has the reply, so that it is sent and shown on the thread once.
  for (const id of new Set(waits.map((wait) => wait.missionId))) if (id !== missionId) await deliver(id);
  return (await deliver(missionId, reply))[0]?.seq;
}
