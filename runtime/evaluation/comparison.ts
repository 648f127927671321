import pLimit, { type LimitFunction } from 'p-limit';
import { fingerprint } from '../../domain/base/json.ts';
import type { Case } from '../../domain/evaluation/case.ts';
import { checksOf } from '../../domain/evaluation/checks.ts';
import { shortened, toSide, toTrial, verdictOf } from '../../domain/evaluation/compare.ts';
import type { Conduct } from '../../domain/evaluation/observer.ts';
import type { CaseResult, Side, Trial } from '../../domain/evaluation/report.ts';
import type { Scorer } from '../../domain/evaluation/scorer.ts';
import type { ExperimentItem } from '../../services/telemetry/experiment.ts';
import type { Contender, Contenders } from './bench.ts';
import { derivedId } from './case-file.ts';
import type { Plan } from './plan.ts';
import { allOrThrow, type PlayerHooks } from './player.ts';
import { applyScorers, judge } from './scoring.ts';
import { runTrial } from './trial.ts';

/** Runs and scores each case on both sides. The ids of its missions are derived, so a second try finds the first one's. */
export class Comparison {
  readonly labels: { baseline: string; candidate: string };
  readonly runs: number;
  readonly done: ExperimentItem[] = [];
  /** Fires at the first error too, which is then its reason. */
  readonly stopped: AbortSignal;

  readonly #plan: Plan;
  readonly #contenders: Contenders;
  readonly #scorers: Map<string, Scorer>;
  readonly #hooks: PlayerHooks;
  readonly #failed = new AbortController();
  readonly #inTurn: LimitFunction;

  constructor(
    plan: Plan,
    contenders: Contenders,
    scorers: Map<string, Scorer>,
    { stopped, say }: { stopped: AbortSignal; say(text: string): void },
  ) {
    this.#plan = plan;
    this.#contenders = contenders;
    this.#scorers = scorers;
    this.#inTurn = pLimit(plan.concurrency);
    this.stopped = AbortSignal.any([stopped, this.#failed.signal]);
    const said = new Set<string>();
    function onRetry(message: string) {
      if (!said.has(message)) say(`A call failed, and is tried again: ${message}`);
      said.add(message);
    }
    this.#hooks = { stopped: this.stopped, onRetry };

    const { baseline, candidate } = contenders;
    const record = plan.cases.some(({ recorded }) => recorded) ? 'the record' : 'what the cases expect';
    this.labels = {
      candidate: candidate.label,
      baseline: baseline?.label ?? (plan.earlier ? `the report ${plan.earlier.file}` : record),
    };
    this.runs = plan.cases.length * plan.repeat * (baseline ? 2 : 1);
  }

  /** With `traced`, the result names the missions of its runs. */
  async compare(given: Case, traced: boolean): Promise<Omit<CaseResult, 'place'>> {
    const { name, agent, missionId, input } = given;
    const sides = await allOrThrow([
      this.#baselineOf(given),
      this.#run(this.#contenders.candidate, 'candidate', given),
    ]);
    const [baseline, candidate] = sides as [Side | undefined, Side];
    const traces = traced ? this.done.flatMap((run) => (run.caseName === name ? run.missionId : [])) : undefined;
    return {
      name,
      agent,
      missionId,
      input: shortened(input),
      verdict: verdictOf(baseline, candidate),
      baseline,
      candidate,
      traces,
    };
  }

  async #baselineOf(given: Case): Promise<Side | undefined> {
    const { name, steps = [], recorded: ending } = given;
    const { id, earlier } = this.#plan;
    if (this.#contenders.baseline) return this.#run(this.#contenders.baseline, 'baseline', given);
    if (earlier) return earlier.sides.find(([each]) => each === name)?.[1];
    const taken = steps.map((step, played) => ({ step, played }));
    return (
      ending && toSide([await this.#queued(() => this.#score(given, { taken, ending }, derivedId(id, 'record', name)))])
    );
  }

  async #run(contender: Contender, side: string, given: Case): Promise<Side> {
    const { id, repeat } = this.#plan;
    const experiment = {
      id: fingerprint([id, side]).slice(0, 16),
      name: `${contender.label} (${side} of ${id.slice(0, 8)})`,
    };
    const once = async (number: number) => {
      const missionId = derivedId(id, side, given.name, number);
      const trial = await this.#score(given, await runTrial(contender, given, missionId, this.#hooks), missionId);
      this.done.push({ experiment, missionId, caseName: given.name, expected: given.expect, checks: trial.checks });
      return trial;
    };
    return toSide(await allOrThrow(Array.from({ length: repeat }, (_, number) => this.#queued(() => once(number)))));
  }

  async #score(given: Case, conduct: Conduct, runId: string): Promise<Trial> {
    const { candidate, judge: judging } = this.#contenders;
    const reads = (tool: string) =>
      candidate.family.some(({ tools }) => tools.some(({ name, effect }) => name === tool && effect === 'read'));
    const checks = checksOf(given, conduct, { reads, sameResult: this.#plan.sameResult });
    checks.push(...(await applyScorers(this.#scorers, given, conduct)));
    if (judging && given.expect?.judge) checks.push(await judge(judging, given, conduct, runId, this.#hooks));
    return toTrial(given, conduct, checks);
  }

  #queued<Result>(work: () => Promise<Result>): Promise<Result> {
    return this.#inTurn(async () => {
      this.stopped.throwIfAborted();
      return work().catch((error) => {
        this.#failed.abort(error);
        throw error;
      });
    });
  }
}
