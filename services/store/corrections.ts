import type { CorrectRequest } from '../../domain/control.ts';
import type { Draft } from '../../domain/entry.ts';
import { FACT_KINDS, Facts } from '../../domain/fact.ts';
import { actorOf, type Caller } from '../../domain/identity.ts';
import { fingerprint } from '../../domain/json.ts';
import { hasEnded } from '../../domain/mission.ts';
import { Problem } from '../../domain/problem.ts';
import { violations } from '../../domain/schema.ts';
import { withdrawal } from '../../domain/wait.ts';
import { commitTo } from './commit.ts';
import { assertNotEnding, assertOperator } from './controls.ts';
import type { Database } from './database.ts';
import { readCheckpoint, readEntries } from './ledger.ts';
import { getManifest } from './manifests.ts';

export async function readFacts(db: Database, missionId: string): Promise<Facts> {
  return new Facts(await readEntries(db, missionId, { kind: FACT_KINDS }));
}

/** An approval that was asked on the old value is withdrawn in the same commit, so nobody can give it afterwards. */
export async function correctFact(db: Database, caller: Caller, id: string, request: CorrectRequest): Promise<void> {
  const { fact: name, value } = request;
  await assertOperator(db, caller, id);
  await commitTo(db, id, async (tx, open, { pinned, status }) => {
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
    if (fingerprint(value) === fingerprint(known.value)) return [];

    const dropped = facts.dependants(name);
    const plan = facts.plans.get((await readCheckpoint(tx, id))?.number ?? 0);
    const interrupts = !plan || plan.needs.some((need) => need === name || dropped.includes(need));
    const correction: Draft = {
      kind: 'correction',
      ...request,
      dropped,
      interrupts: interrupts || undefined,
      ...actorOf(caller),
    };
    return [correction, ...(interrupts ? open.map(withdrawal) : [])];
  });
}
