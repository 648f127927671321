import { randomUUID } from 'node:crypto';
import { checksOf } from '../../domain/evaluation/checks.ts';
import { inReportOrder, summarize, toSide, toTrial, verdictOf } from '../../domain/evaluation/compare.ts';
import { NO_USAGE } from '../../domain/evaluation/observer.ts';

export const call = (tool, input, result) => ({ tool, input, result });
export const ENDING = { version: '1', status: 'completed', result: 'Done.', usage: NO_USAGE, seconds: 0 };

/** A run of a case. Each of `took` is the index of a recorded step, or a step that the record lacks. */
export function conductOf({ steps }, took, ending = {}) {
  const taken = took.map((each) =>
    typeof each === 'number' ? { step: steps[each], played: each } : { step: each, played: null },
  );
  return { taken, ending: { ...ENDING, ...ending } };
}

/** Tools whose names begin with `get` only read. */
export const check = (given, conduct, more) =>
  checksOf(given, conduct, { reads: (tool) => tool.startsWith('get'), ...more });

const PAYING = {
  steps: [call('get_order', { id: 'A-1' }, { total: 50 }), call('pay', { amount: 50 }, 'paid')],
  recorded: ENDING,
};

/** A report without a run. `baseline` and `candidate` say which runs of a case pass; one that fails pays too much. */
export function reportOf(cases, failOn = 'worse') {
  const side = (passes) =>
    toSide(
      passes.map((passed) => {
        const conduct = conductOf(PAYING, [0, passed ? 1 : call('pay', { amount: 500 })]);
        return toTrial(PAYING, conduct, check(PAYING, conduct));
      }),
    );
  const results = inReportOrder(
    cases.map(({ baseline: before = [true], candidate: after = [false], ...rest }, index) => {
      const [baseline, candidate] = [side(before), side(after)];
      return {
        name: `case ${index}`,
        agent: 'payer',
        input: { order: 'A-1' },
        verdict: verdictOf(baseline, candidate),
        baseline,
        candidate,
        ...rest,
      };
    }),
  );
  const labels = { baseline: 'payer@1 on old', candidate: 'payer@1 on new' };
  const setting = {
    labels,
    failOn,
    repeat: results[0].candidate.runs,
    liveReads: false,
    limit: { costUsd: 5 },
    spent: NO_USAGE,
  };
  return { id: randomUUID(), ...summarize(results, setting), results };
}
