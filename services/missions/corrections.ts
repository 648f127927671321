import { fingerprint } from '../../domain/base/json.ts';
import { Problem } from '../../domain/base/problem.ts';
import { violations } from '../../domain/base/schema.ts';
import { actorOf, type Caller } from '../../domain/identity/identity.ts';
import { checkpointOf } from '../../domain/ledger/entry.ts';
import { outline } from '../../domain/ledger/outline.ts';
import type { CorrectRequest } from '../../domain/mission/control.ts';
import { FACT_KINDS, Facts, factValue, isPlan } from '../../domain/mission/fact.ts';
import { hasEnded } from '../../domain/mission/mission.ts';
import { withdrawal } from '../../domain/waits/wait.ts';
import { attachFiles } from '../store/attachments/links.ts';
import { type Database, transaction } from '../store/db/database.ts';
import { IS_OPEN } from '../store/db/mission-row.ts';
import { getManifest } from '../store/deployment/manifests.ts';
import { lockFamily } from '../store/ledger/family.ts';
import { collectEntries, readCheckpoint, readEntry } from '../store/ledger/read.ts';
import { openWaitIds } from '../store/queries/waits.ts';
import { noteAmendments } from './amend.ts';
import { type Command, runCommand } from './command.ts';
import { assertNotEnding, assertOperator, cancelFamily } from './controls.ts';

/** Large values are only outlined. Each fact's `seq` is the entry that has its value whole. */
export async function readFacts(db: Database, missionId: string): Promise<Facts> {
  return new Facts(
    await collectEntries(db, missionId, { kind: FACT_KINDS }, (entry) => (isPlan(entry) ? entry : outline(entry))),
  );
}

/** Cancels the children that were started by work which a correction or a migration has voided. */
export async function cancelVoided(db: Database, id: string): Promise<void> {
  const children = await db
    .selectFrom('missions')
    .select(['id', 'parent_step', 'leaders'])
    .where('parent_id', '=', id)
    .where(IS_OPEN)
    .execute();
  if (children.length === 0) return;
  const { voided } = await readFacts(db, id);
  const moot = children.filter(
    ({ parent_step: step, leaders }) => leaders[0] && step && voided.has(checkpointOf(step)),
  );
  const order = { by: `mission:${id}`, reason: 'The work that started it no longer holds.' };
  for (const child of moot) await cancelFamily(db, child.id, order);
}

/** Runs a command that may void work, and cancels that work's children in the same commit. */
export function commitRevision(db: Database, id: string, change: Command): Promise<void> {
  return transaction(db, async (tx) => {
    await lockFamily(tx, id, 'attached');
    await runCommand(tx, id, change);
    await cancelVoided(tx, id);
  });
}

/** An approval that was asked on the old value is withdrawn in the same commit, so nobody can give it afterwards. */
export async function correctFact(db: Database, caller: Caller, id: string, request: CorrectRequest): Promise<void> {
  const { fact: name, value } = request;
  await assertOperator(db, caller, id);
  await commitRevision(db, id, async (tx, { pinned, status }) => {
    const { name: agent, facts: schemas } = await getManifest(tx, pinned);
    const fork = `Fork it instead, with POST /v1/missions/${id}/fork.`;
    if (!schemas)
      throw new Problem('conflict', `${agent} is not on the planner, so what rests on a fact is not known. ${fork}`);
    if (hasEnded(status)) throw new Problem('mission_ended', `This mission has ended: it is ${status}. ${fork}`);
    await assertNotEnding(tx, id);

    const facts = await readFacts(tx, id);
    const known = facts.known.get(name);
    const schema = Object.hasOwn(schemas, name) ? schemas[name] : undefined;
    if (!known || !schema) {
      const names = [...facts.known.keys()].filter((each) => Object.hasOwn(schemas, each));
      throw Problem.invalid([
        { field: 'fact', message: `must be one that the mission knows: ${names.join(', ') || 'none yet'}` },
      ]);
    }
    const errors = violations(schema, value, 'value');
    if (errors.length > 0) throw Problem.invalid(errors);
    if (fingerprint(value) === fingerprint(factValue(await readEntry(tx, id, known.seq)))) return [];

    await attachFiles(tx, caller, id, value, 'value');
    await noteAmendments(tx, id, [{ field: name, to: value }]);
    const reach = facts.reachOf(name, (await readCheckpoint(tx, id))?.number ?? 0);
    const withdrawals = reach.interrupts ? (await openWaitIds(tx, id)).map(withdrawal) : [];
    return [{ kind: 'correction', ...request, ...reach, ...actorOf(caller) }, ...withdrawals];
  });
}
