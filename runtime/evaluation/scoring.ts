import { existsSync } from 'node:fs';
import { basename, extname } from 'node:path';
import { Judgement } from '../../agents/judge.ts';
import { messageOf } from '../../domain/base/failure.ts';
import { throughJson } from '../../domain/base/json.ts';
import { Problem } from '../../domain/base/problem.ts';
import { type Case, isIncidental } from '../../domain/evaluation/case.ts';
import { shortened } from '../../domain/evaluation/compare.ts';
import type { Conduct } from '../../domain/evaluation/observer.ts';
import { type Check, RUN_LIMITS } from '../../domain/evaluation/report.ts';
import { Scored, type Scorer } from '../../domain/evaluation/scorer.ts';
import { readFamily } from '../../services/store/ledger/family.ts';
import { TIMED_OUT, withTimeout } from '../../services/timeout.ts';
import { importer } from '../modules.ts';
import type { Contender } from './bench.ts';
import { derivedId } from './case-file.ts';
import type { PlayerHooks } from './player.ts';
import { runTrial } from './trial.ts';

const SCORER_MS = 60_000;
/** Of each of a run's input, steps, result and reference. */
const JUDGED_CHARS = 30_000;

/** Every function that the modules export, by its name. A default export is named after its file. */
export async function loadScorers(paths: string[]): Promise<Map<string, Scorer>> {
  const scorers = new Map<string, Scorer>();
  for (const path of paths) {
    const refusal = (why: string) => new Problem('invalid', `--scorer: ${path} ${why}`);
    if (!existsSync(path)) throw refusal('is no file.');
    const module = await importer()
      .import<object>(path)
      .catch((error) => {
        throw refusal(`cannot be loaded: ${messageOf(error)}`);
      });
    const exported = Object.entries(module).filter(([, value]) => typeof value === 'function');
    if (exported.length === 0) throw refusal('exports no function.');
    for (const [key, scorer] of exported) {
      const name = `scorer ${key === 'default' ? basename(path, extname(path)) : key}`;
      if (scorers.has(name)) throw refusal(`exports a second ${name}.`);
      scorers.set(name, scorer);
    }
  }
  if (scorers.size > RUN_LIMITS.scorers)
    throw new Problem('invalid', `--scorer: at most ${RUN_LIMITS.scorers} functions may score.`);
  return scorers;
}

/** A scorer that breaks says nothing of the candidate, so it stops the evaluation. */
export async function applyScorers(
  scorers: Map<string, Scorer>,
  given: Case,
  { taken, ending }: Conduct,
): Promise<Check[]> {
  const checks: Check[] = [];
  for (const [name, scorer] of scorers) {
    try {
      const run = throughJson({ ...ending, case: given, steps: taken.map(({ step }) => step) });
      const answer = await withTimeout(SCORER_MS, Promise.resolve(scorer(run)));
      if (answer === TIMED_OUT) throw new Error(`it gave no answer within ${SCORER_MS / 1000} s`);
      const { data, error } = Scored.optional().safeParse(answer);
      if (error) throw new Error(`it ${error.issues[0]?.message}`);
      if (data !== undefined) checks.push({ name, ...(typeof data === 'boolean' ? { passed: data } : data) });
    } catch (error) {
      throw new Error(`The ${name} failed on the case "${given.name}": ${messageOf(error)}`);
    }
  }
  return checks;
}

/**
 * The check names its model, so that nobody takes its opinion for a measurement. It is not told which side it judges.
 * A judge without a verdict stops the evaluation, as a broken scorer does.
 */
export async function judge(
  contender: Contender,
  given: Case,
  { taken, ending }: Conduct,
  runId: string,
  hooks: PlayerHooks,
): Promise<Check> {
  const [{ name: agent, model = '', models }] = contender.family as [Contender['family'][number]];
  const steps = taken.flatMap(({ step }) => (isIncidental(step) ? [] : step));
  const evidence = {
    input: given.input,
    steps,
    result: ending.error ?? ending.result,
    reference: given.recorded?.result,
  };
  const run = Object.fromEntries(
    Object.entries(evidence).map(([part, value]) => [part, shortened(value, JUDGED_CHARS)]),
  );
  const asked = { name: given.name, agent, input: { criterion: given.expect?.judge, run } };
  for (let tries = 0; ; tries++) {
    const id = derivedId(runId, tries === 0 ? 'judge' : `judge ${tries}`);
    // A judge that failed before the evaluation was resumed is asked anew.
    const isNew = (await readFamily(contender.engine.db, id)).length === 0;
    const { result, error } = (await runTrial(contender, asked, id, hooks)).ending;
    const { data } = Judgement.safeParse(result);
    const name = `model judge (${models[model]?.model})`;
    if (data) return { name, passed: data.passed, detail: data.reason };
    if (isNew) throw new Error(`The ${name} gave no verdict on the case "${given.name}": ${error?.message}`);
  }
}
