import { clip } from '../base/text.ts';
import { METERS, type Usage } from '../budget/budget.ts';
import type { Case } from './case.ts';
import { mapContent } from './content.ts';
import { departureOf } from './departure.ts';
import { addUsage, type Conduct, NO_USAGE } from './observer.ts';
import {
  type CaseResult,
  type Check,
  RUN_LIMITS,
  type Side,
  type Summary,
  type Tally,
  type Trial,
  Verdict,
} from './report.ts';
import { pairedChange, passRate } from './statistics.ts';

/** Which verdicts fail the command. `significant` fails it only for a drop that chance does not explain. */
export type FailOn = 'worse' | 'failing' | 'significant';

/** A check has changed if it did so in at least this share of a case's runs. Less is `unsteady`. */
const CLEAR = 0.5;
const RESULT_CHARS = 8000;

const rateOf = (tally: Tally | undefined) => (tally ? tally.passed / tally.runs : 1);

/** A value that is too long to show becomes the start of its text. */
export function shortened(value: unknown, limit = RESULT_CHARS): unknown {
  const text = typeof value === 'string' ? value : (JSON.stringify(value) ?? '');
  return text.length > limit ? clip(text, limit) : value;
}

export function toTrial(given: Case, conduct: Conduct, checks: Check[]): Trial {
  const { shownSteps, shownChars } = RUN_LIMITS;
  const { taken, ending } = conduct;
  return {
    ending: mapContent(ending, shortened),
    taken: taken
      .slice(0, shownSteps)
      .map(({ step, played }) => ({ played, step: mapContent(step, (value) => shortened(value, shownChars)) })),
    omitted: Math.max(taken.length - shownSteps, 0) || undefined,
    departure: departureOf(given, conduct),
    checks: checks.map((check) => ({ ...check, detail: check.detail && clip(check.detail, shownChars * 2) })),
  };
}

export function toSide(trials: Trial[]): Side {
  const fails = ({ checks }: Trial) => checks.some(({ passed }) => !passed);
  const all = trials.flatMap(({ checks }) => checks);
  const checks = [...new Set(all.map(({ name }) => name))].map((name) => {
    const own = all.filter((check) => check.name === name);
    const failed = own.filter(({ passed }) => !passed);
    return { name, passed: own.length - failed.length, runs: own.length, detail: failed[0]?.detail };
  });
  return {
    passed: trials.filter((trial) => !fails(trial)).length,
    runs: trials.length,
    checks,
    usage: trials.reduce((total, { ending }) => addUsage(total, ending.usage), NO_USAGE),
    seconds: trials.reduce((total, { ending }) => total + ending.seconds, 0),
    shown: trials.find(fails) ?? (trials[0] as Trial),
  };
}

/** Each check is compared alone too, so that a case which already fails one can still get worse at another. */
export function verdictOf(baseline: Side | undefined, candidate: Side): Verdict {
  const changes = candidate.checks.map(
    (check) => rateOf(check) - rateOf(baseline?.checks.find(({ name }) => name === check.name)),
  );
  const overall = rateOf(candidate) - rateOf(baseline);
  if (Math.min(overall, ...changes) <= -CLEAR) return 'worse';
  if (overall >= CLEAR) return 'better';
  if (candidate.passed === candidate.runs) return 'same';
  return candidate.passed === 0 && !baseline?.passed ? 'failing' : 'unsteady';
}

/** Worst first, and otherwise in the order of the cases. */
export function inReportOrder(results: Omit<CaseResult, 'place'>[]): CaseResult[] {
  const rank = ({ verdict }: { verdict: Verdict }) => Verdict.options.indexOf(verdict);
  return results.toSorted((a, b) => rank(a) - rank(b)).map((result, place) => ({ place, ...result }));
}

interface Setting extends Pick<Summary, 'repeat' | 'liveReads' | 'limit' | 'spent'> {
  labels: { baseline: string; candidate: string };
  failOn: FailOn;
}

export function summarize(results: CaseResult[], { labels, failOn, ...setting }: Setting): Summary {
  const count = (verdict: Verdict) => results.filter((result) => result.verdict === verdict).length;
  const verdicts = Object.fromEntries(Verdict.options.map((each) => [each, count(each)])) as Summary['verdicts'];
  const change = pairedChange(results.map(({ baseline, candidate }) => rateOf(candidate) - rateOf(baseline)));
  const failing = { significant: 0, worse: verdicts.worse, failing: verdicts.worse + verdicts.failing }[failOn];
  const names = new Set(results.flatMap(({ candidate }) => candidate.checks.map(({ name }) => name)));
  const checked = (side: keyof Setting['labels'], name: string) =>
    total(results.flatMap((result) => result[side]?.checks.filter((check) => check.name === name) ?? []));
  return {
    agents: [...new Set(results.map(({ agent }) => agent))].slice(0, 100),
    cases: results.length,
    ok: failing === 0 && change.high >= 0,
    conclusion: conclude(verdicts, change, results.length),
    verdicts,
    baseline: totalsOf(
      labels.baseline,
      results.map(({ baseline }) => baseline),
    ),
    candidate: totalsOf(
      labels.candidate,
      results.map(({ candidate }) => candidate),
    ),
    change,
    checks: [...names].map((name) => ({
      name,
      baseline: checked('baseline', name),
      candidate: checked('candidate', name),
    })),
    ...setting,
  };
}

function total(tallies: Tally[]): Tally {
  const sum = (part: keyof Tally) => tallies.reduce((all, tally) => all + tally[part], 0);
  return { passed: sum('passed'), runs: sum('runs') };
}

function totalsOf(label: string, sides: (Side | undefined)[]): Summary['candidate'] {
  const run = sides.filter((side) => side !== undefined);
  const mean = (of: (side: Side) => number) => run.reduce((all, side) => all + of(side) / side.runs, 0) / run.length;
  const perRun = run.length > 0 && {
    usage: Object.fromEntries(METERS.map((meter) => [meter, mean(({ usage }) => usage[meter])])) as Usage,
    seconds: mean(({ seconds }) => seconds),
  };
  return { label, ...total(run), rate: passRate(sides.map(rateOf)), ...perRun };
}

function conclude({ worse, better }: Summary['verdicts'], change: Summary['change'], cases: number): string {
  const points = (share: number) => `${share > 0 ? '+' : ''}${(share * 100).toFixed(1)}`;
  const counts = `${worse} of ${cases} ${cases === 1 ? 'case' : 'cases'} got worse, and ${better} got better.`;
  const interval = `95% interval ${points(change.low)} to ${points(change.high)}`;
  if (change.value === 0) return `${counts} The pass rate is unchanged (${interval} points).`;
  const meaning =
    change.high < 0 || change.low > 0 ? 'which is more than noise' : 'which is within the noise of this many cases';
  return `${counts} The pass rate changed by ${points(change.value)} points (${interval}), ${meaning}.`;
}
