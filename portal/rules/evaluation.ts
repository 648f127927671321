import type { Step } from '../../domain/evaluation/case.ts';
import type { Estimate, Tally, Trial, Verdict } from '../../domain/evaluation/report.ts';
import type { Tone } from './words.ts';

export const VERDICTS: Record<Verdict, { word: string; tone: Tone }> = {
  worse: { word: 'Worse', tone: 'bad' },
  unsteady: { word: 'Unsteady', tone: 'warn' },
  failing: { word: 'Failing', tone: 'warn' },
  better: { word: 'Better', tone: 'good' },
  same: { word: 'Same', tone: 'plain' },
};

const DECIDED = { approve: 'approved', reject: 'rejected', answer: 'answered', expire: 'not answered' };

export const share = ({ passed, runs }: Tally) => (runs > 0 ? `${passed} of ${runs}` : 'None');

export function interval({ value, low, high }: Estimate): string {
  const percent = (part: number) => `${Math.round(part * 100)}%`;
  return `${percent(value)} (${percent(low)} to ${percent(high)})`;
}

/** A step's heading, and what it asked and was given. */
export function partsOf(step: Step): { title: string; asked?: unknown; given?: unknown } {
  if ('message' in step) return { title: 'Message', given: step.message };
  if ('value' in step) return { title: `Value ${step.value}`, given: step.error?.message ?? step.result };
  if ('tool' in step) {
    const { result, error } = step.callback ?? step;
    return { title: `Call ${step.tool}`, asked: step.input, given: error?.message ?? result };
  }
  const title = step.kind === 'time' ? 'Sleep' : `Wait for ${step.wait}: ${DECIDED[step.decision]}`;
  return { title, asked: step.input, given: step.answer ?? step.edit ?? step.comment };
}

type Taken = Trial['taken'][number];

/** The steps of two runs in rows. Those that one step of the record answered share a row, and so do two that left it together. */
export function sideBySide(left: Taken[], right: Taken[]): [Taken | undefined, Taken | undefined][] {
  const placeIn = (others: Taken[], each: Taken | undefined) =>
    typeof each?.played === 'number' ? others.findIndex(({ played }) => played === each.played) : -1;
  const [before, after] = [[...left], [...right]];
  const rows: ReturnType<typeof sideBySide> = [];
  while (before.length + after.length > 0) {
    const [ahead, behind] = [placeIn(after, before[0]), placeIn(before, after[0])];
    if (ahead >= 0 && behind >= 0) rows.push([before.shift(), after.splice(ahead, 1)[0]]);
    else rows.push([ahead < 0 ? before.shift() : undefined, behind < 0 ? after.shift() : undefined]);
  }
  return rows;
}
