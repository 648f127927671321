import type { CaseResult, Estimate, Summary, Tally } from '../../domain/evaluation/report.ts';
import { clip } from '../../runtime/text.ts';
import { table } from '../output.ts';

/** Of each verdict, in the terminal. JSON and the portal have all. */
const MAX_LISTED = 25;
const HEADINGS = { worse: 'Worse', unsteady: 'Unsteady', failing: 'Failing, as with the baseline', better: 'Better' };

const share = ({ passed, runs }: Tally) => (runs > 0 ? `${passed}/${runs}` : '-');
const percent = (part: number) => `${Math.round(part * 100)}%`;
const interval = ({ value, low, high }: Estimate) => `${percent(value)} (${percent(low)} to ${percent(high)})`;

/** Why a case failed, and where it left its record. */
export function findingsOf({ candidate: { checks, shown, runs } }: CaseResult): string[] {
  const { step, expected, actual } = shown.departure ?? {};
  const failed = checks.filter((check) => check.passed < check.runs);
  const times = (check: Tally) => (runs > 1 ? ` (failed ${check.runs - check.passed} of ${check.runs})` : '');
  return [
    ...failed.map((check) => `${check.name}${times(check)}: ${check.detail ?? 'failed'}`),
    ...(step ? [`Left its record at step ${step}.`, `  recorded:  ${expected}`, `  candidate: ${actual}`] : []),
  ];
}

export function describeReport(summary: Summary, results: CaseResult[]): string {
  const sections = Object.entries(HEADINGS).flatMap(([verdict, heading]) => {
    const own = results.filter((result) => result.verdict === verdict);
    const listed = own.slice(0, MAX_LISTED).map((result) => {
      const sides = `baseline ${result.baseline ? share(result.baseline) : 'not run'}, candidate ${share(result.candidate)}`;
      return [
        `  ${result.name}  (${sides})`,
        `    input: ${clip(JSON.stringify(result.input) ?? 'none', 160)}`,
        ...findingsOf(result).map((line) => `    ${line.replaceAll('\n', '\n      ')}`),
      ].join('\n');
    });
    const more = own.length > listed.length ? [`  ... and ${own.length - listed.length} more`] : [];
    return own.length > 0 ? [`${heading}: ${own.length}`, ...listed, ...more].join('\n') : [];
  });
  return [...sections, describeTotals(summary), [summary.conclusion, ...caveats(summary, results)].join('\n')].join(
    '\n\n',
  );
}

function describeTotals({ baseline, candidate, checks }: Summary): string {
  const row = (name: string, cell: (side: Summary['candidate']) => string | undefined) => [
    name,
    cell(baseline) ?? '-',
    cell(candidate) ?? '-',
  ];
  const rows = [
    row('', ({ label }) => label),
    row('runs passed', share),
    row('pass rate, 95% interval', ({ rate, runs }) => (runs > 0 ? interval(rate) : undefined)),
    ...checks.map((check) => [`  ${check.name}`, share(check.baseline), share(check.candidate)]),
    row('cost of a run', ({ usage }) => usage && (usage.costUsd > 0 ? `$${usage.costUsd.toFixed(4)}` : undefined)),
    row(
      'tokens of a run',
      ({ usage }) => usage && `${Math.round(usage.inputTokens)} in, ${Math.round(usage.outputTokens)} out`,
    ),
    row('model time of a run', ({ seconds }) => (seconds === undefined ? undefined : `${seconds.toFixed(1)} s`)),
  ];
  return table(
    ['', 'BASELINE', 'CANDIDATE'],
    rows.filter(([, ...cells]) => cells.some((cell) => cell !== '-')),
  );
}

function caveats({ repeat, verdicts, spent }: Summary, results: CaseResult[]): string[] {
  const passing = results
    .filter(({ verdict }) => verdict === 'same')
    .flatMap(({ candidate }) => candidate.shown.departure ?? []);
  const otherSteps = passing.filter(({ step }) => step).length;
  const otherResults = passing.length - otherSteps;
  const notRun = results.filter(({ baseline }) => !baseline).length;
  return [
    otherSteps > 0 && `Passed by other steps than the recorded ones: ${otherSteps}.`,
    otherResults > 0 &&
      `Passed with another result than the recorded one: ${otherResults}. To score results, use expect, --judge or --same-result.`,
    notRun > 0 && `Counted as passing in the baseline, which has no run of them: ${notRun}.`,
    repeat === 1 &&
      verdicts.worse > 0 &&
      spent.modelCalls > 0 &&
      'Each case ran once. --repeat 3 tells a change from a bad draw.',
  ].filter((line) => line !== false);
}
