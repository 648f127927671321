import { fingerprint } from '../base/json.ts';
import { clip } from '../base/text.ts';
import { type Case, isApproval, isIncidental, type Step } from './case.ts';
import type { Conduct, Taken } from './observer.ts';
import type { Departure } from './report.ts';

const MAX_SHOWN = 300;

/** A JSON value on one line. */
export function brief(value: unknown): string {
  return clip(JSON.stringify(value) ?? 'nothing', MAX_SHOWN);
}

export function describeStep(step: Step): string {
  const input = 'input' in step && step.input !== undefined ? ` ${brief(step.input)}` : '';
  if ('tool' in step) return `call ${step.tool}${input}`;
  if ('wait' in step) return `${isApproval(step) ? 'approval of' : 'wait for'} ${step.wait}${input}`;
  return 'value' in step ? `value ${step.value}` : `message ${brief(step.message)}`;
}

/** The indexes of the record's steps that the run never took. */
export function skipped(steps: Step[], taken: Taken[]): number[] {
  const played = new Set(taken.map((each) => each.played));
  return steps.flatMap((step, index) => (played.has(index) || isIncidental(step) ? [] : index));
}

/**
 * The first step at which a run left its record: it asked for something else there, or passed it by. Order alone is no
 * departure, since parallel calls are recorded as they finish.
 */
export function departureOf({ steps, recorded }: Case, { taken, ending }: Conduct): Departure | undefined {
  if (!steps) return undefined;
  const [missed = Infinity] = skipped(steps, taken);
  const at = (index: number, actual: string): Departure => {
    const step = steps[index];
    return { step: index + 1, expected: step ? describeStep(step) : 'the end', actual };
  };

  const counted = taken.filter(({ step }) => !isIncidental(step));
  const stray = counted.find(({ played }) => typeof played !== 'number');
  if (stray) {
    const reached = Math.max(-1, ...counted.slice(0, counted.indexOf(stray)).map(({ played }) => played ?? -1));
    const next = steps.findIndex((step, index) => index > reached && !isIncidental(step));
    const here = next < 0 ? steps.length : next;
    // A step of the same name that was passed by is the one that this call replaces, in a batch of parallel calls.
    if (missed >= here || nameOf(steps[missed]) === nameOf(stray.step))
      return at(Math.min(here, missed), describeStep(stray.step));
  }
  if (missed < Infinity) {
    const instead = counted.find(({ played }) => typeof played === 'number' && played > missed);
    return at(missed, instead ? describeStep(instead.step) : `the end, ${ending.status}`);
  }
  const endOf = ({ status, result, error }: Conduct['ending']) => (error ? `${status}: ${error.message}` : result);
  if (!recorded || fingerprint(endOf(recorded)) === fingerprint(endOf(ending))) return undefined;
  return { expected: brief(endOf(recorded)), actual: brief(endOf(ending)) };
}

function nameOf(step: Step | undefined): string | undefined {
  return step && ('tool' in step ? step.tool : 'wait' in step ? step.wait : undefined);
}
