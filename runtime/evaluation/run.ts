import { LimitReached, Spending } from '../../activities/evaluation/spending.ts';
import { messageOf } from '../../domain/base/failure.ts';
import { fingerprint } from '../../domain/base/json.ts';
import { Problem } from '../../domain/base/problem.ts';
import { inReportOrder, summarize } from '../../domain/evaluation/compare.ts';
import type { Report } from '../../domain/evaluation/report.ts';
import type { Environment } from '../config/environment.ts';
import { langfuseFrom, maskingFrom } from '../config/tracing.ts';
import { Teardown } from '../teardown.ts';
import { openBench } from './bench.ts';
import { Comparison } from './comparison.ts';
import { counted, describeSpent, limitOf } from './limit.ts';
import { type Plan, removeFolder, savePlan } from './plan.ts';
import { allOrThrow } from './player.ts';
import { loadScorers } from './scoring.ts';

export interface Hooks {
  stopped: AbortSignal;
  say(text: string): void;
  /** Shows and stores the report. Returns the places of the results whose missions have been erased. */
  deliver(report: Report): Promise<number[]>;
}

/** It has begun, and its folder is kept. */
export class Unfinished extends Error {}

const PROGRESS_EVERY_MS = 5000;

/** Runs a plan, or what is left of it, and delivers its report. Only then is its folder removed. */
export async function evaluate(env: Environment, plan: Plan, hooks: Hooks): Promise<void> {
  const teardown = new Teardown();
  let finished = false;
  try {
    await carryOut(env, plan, hooks, teardown);
    finished = true;
  } catch (error) {
    throw plan.deployed ? new Unfinished(messageOf(error)) : error;
  } finally {
    await teardown.stop();
    if (finished || !plan.deployed) removeFolder(env, plan.id);
  }
}

async function carryOut(env: Environment, plan: Plan, hooks: Hooks, teardown: Teardown): Promise<void> {
  const { id, cases, repeat, liveReads = false, failOn } = plan;
  const { say } = hooks;
  const langfuse = langfuseFrom(env);
  const scorers = await loadScorers(plan.scorers);
  const { db, config, contenders } = await openBench(env, plan, teardown, say);
  const all = Object.values(contenders).filter((each) => each !== undefined);
  const manifests = all.flatMap(({ family }) => family);
  const { limit, statement } = limitOf(plan, manifests);
  const deployed = fingerprint(manifests);
  if (plan.deployed && plan.deployed !== deployed)
    throw new Problem(
      'conflict',
      'The agents, tools or models have changed since it began. Put them back, or begin another.',
    );
  savePlan(env, Object.assign(plan, { deployed }));

  const comparison = new Comparison(plan, contenders, scorers, hooks);
  const { labels, runs, stopped } = comparison;
  const spending = new Spending(db, limit, plan.concurrency, stopped);
  for (const { engine } of all) engine.evaluation = { liveReads, spending, playbacks: new Map() };
  say(`Evaluation ${id}: ${labels.candidate}, against ${labels.baseline}.`);
  const tools = liveReads ? 'Reads that a record lacks run live.' : 'No tool is run.';
  say(`${counted(cases.length, 'case')}, ${counted(runs, 'run')}. ${statement} ${tools}`);

  const progress = async () =>
    `${comparison.done.length} of ${runs} runs are done. Spent or reserved: ${describeSpent(await spending.spent())}.`;
  const ticker = setInterval(() => progress().then(say, () => {}), PROGRESS_EVERY_MS);
  const compared = await allOrThrow(cases.map((given) => comparison.compare(given, langfuse !== undefined)))
    .catch(async (error) => {
      const cause = stopped.reason ?? error;
      const atLimit =
        cause instanceof LimitReached && 'The next model call could pass the limit: raise --max-cost or --max-calls.';
      throw new Error(`${atLimit || messageOf(cause)}\n${await progress()}`);
    })
    .finally(() => clearInterval(ticker));

  const results = inReportOrder(compared);
  const summary = summarize(results, { labels, repeat, liveReads, limit, failOn, spent: await spending.spent() });
  const erased = new Set((await hooks.deliver({ id, ...summary, results })).map((place) => results[place]?.name));
  if (!langfuse) return;
  const { sendExperiments } = await import('../../services/telemetry/experiment.ts');
  const items = comparison.done.filter(({ caseName }) => !erased.has(caseName));
  await sendExperiments(db, langfuse, maskingFrom(config, contenders.candidate.engine.redact), items).catch((error) => {
    throw new Error(`The runs could not be sent to Langfuse: ${messageOf(error)}`);
  });
  say(
    `In Langfuse, under Experiments: ${[...new Set(items.map(({ experiment }) => experiment.name))].sort().join(' and ')}`,
  );
}
