import { sql } from 'kysely';
import { describeErrors } from '../../domain/base/problem.ts';
import { type Case, NOBODY } from '../../domain/evaluation/case.ts';
import { type Conduct, NO_USAGE } from '../../domain/evaluation/observer.ts';
import { Playback } from '../../domain/evaluation/playback.ts';
import { refsIn } from '../../domain/files/references.ts';
import { inputErrors } from '../../domain/mission/manifest.ts';
import { observe } from '../../services/evaluations/conduct.ts';
import { type Database, transaction } from '../../services/store/db/database.ts';
import { createMission } from '../../services/store/ledger/append.ts';
import { readFamily } from '../../services/store/ledger/family.ts';
import type { Contender } from './bench.ts';
import { Player, type PlayerHooks } from './player.ts';

/** Runs a case as the mission `id`. If that is there already, as after a crash, it goes on from its ledger. */
export async function runTrial(
  { engine, agents }: Contender,
  given: Case,
  id: string,
  hooks: PlayerHooks,
): Promise<Conduct> {
  const { db, evaluation } = engine;
  const agent = agents.get(given.agent);
  if (!agent || !evaluation) throw new Error(`This engine does not evaluate ${given.agent}.`);
  const errors = inputErrors(agent.manifest, given.input ?? {});
  if (errors.length > 0) {
    const error = { code: 'invalid_input', message: describeErrors(errors) };
    return {
      taken: [],
      ending: { version: agent.manifest.version, status: 'failed', error, usage: NO_USAGE, seconds: 0 },
    };
  }

  const conduct = async () => (await observe(db, await readFamily(db, id))).conduct;
  const begun = (await readFamily(db, id)).length > 0;
  if (!begun) await begin(db, agent, given, id);
  const used = begun ? (await conduct()).taken.flatMap(({ played }) => played ?? []) : [];
  const playback = new Playback(given.steps ?? [], used);
  evaluation.playbacks.set(id, playback);
  try {
    await new Player(engine, id, playback, refsIn(given), hooks).play();
  } finally {
    evaluation.playbacks.delete(id);
  }
  return conduct();
}

function begin(db: Database, { manifest, hash }: Agent, given: Case, id: string): Promise<void> {
  const { input = {}, requester = NOBODY, threadId = id, thread, key, labels = {}, createdAt } = given;
  // A time limit counts from the mission's start, which is the recorded one.
  const { timeLimit: _timeLimit, ...constraints } = given.constraints ?? {};
  const started = {
    ...({ kind: 'started', agent: manifest.name, version: manifest.version, manifest: hash } as const),
    ...{ threadId, thread, key, labels, constraints, input, requester },
    keyRoles: requester.roles,
    budget: given.budget ?? manifest.budget,
  };
  return transaction(db, async (tx) => {
    await createMission(tx, { id, execution: manifest.execution, readers: [], started });
    if (createdAt) await sql`update entries set at = ${createdAt} where mission_id = ${id}`.execute(tx);
  });
}

type Agent = NonNullable<ReturnType<Contender['agents']['get']>>;
