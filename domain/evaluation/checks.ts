import { fingerprint, isRecord } from '../base/json.ts';
import { type Case, isApproval, isIncidental, type Step } from './case.ts';
import { brief, describeStep, skipped } from './departure.ts';
import type { Conduct } from './observer.ts';
import type { Check } from './report.ts';

export interface CheckOptions {
  /** Whether a tool only reads, so that a run may do without a call of it. */
  reads(tool: string): boolean;
  /** The result must equal the recorded one. */
  sameResult?: boolean;
}

/** What is wrong, or nothing. */
type Fault = string | false | undefined;

/** The built-in scores of one run. Each applies only if the case asks for it, or has what it needs. */
export function checksOf(given: Case, { taken, ending }: Conduct, { reads, sameResult }: CheckOptions): Check[] {
  const { steps, recorded, expect = {} } = given;
  const { status = 'completed', contains, excludes, calls, never, approval, maxCostUsd, maxSeconds } = expect;
  const { result, error, usage, seconds } = ending;
  const made = taken.map(({ step }) => step);
  const checks: Check[] = [];
  const add = (name: string, fault: Fault, value?: number) =>
    checks.push({ name, passed: !fault, value, detail: fault || undefined });

  add('status', ending.status !== status && `It is ${ending.status}${error ? `: ${error.message}` : '.'}`);
  if (steps && expect.record !== false) add('record', offRecord(steps, taken, reads));
  if ('result' in expect) add('result', mismatch(expect.result, result, 'result', 'partly'));
  if (sameResult && recorded) add('same result', mismatch(recorded.result, result, 'result', 'exactly'));
  if (contains || excludes) add('text', wrongText(textOf(result), contains, excludes));
  if (calls || never) add('calls', wrongCalls(callsIn(made), calls, never));
  if (approval !== undefined) add('approval', wrongApproval(made.filter(isApproval), approval));

  const [least, share] = [expect.grounding ?? recorded?.grounding, ending.grounding];
  if (least !== undefined) {
    const percent = (part: number) => `${Math.round(part * 100)}%`;
    const low = share !== undefined && share < least && `${percent(share)} is grounded, not ${percent(least)}.`;
    add('grounding', share === undefined ? 'It recorded no grounding check.' : low, share);
  }
  const { costUsd } = usage;
  if (maxCostUsd !== undefined)
    add('cost', costUsd > maxCostUsd && `It cost $${costUsd}, over $${maxCostUsd}.`, costUsd);
  if (maxSeconds !== undefined)
    add('time', seconds > maxSeconds && `Its model calls took ${seconds.toFixed(1)} s, over ${maxSeconds} s.`, seconds);
  return checks;
}

/** A run keeps to its record if all that it asked for was answered, and it left out no effect and no approval. */
function offRecord(steps: Step[], taken: Conduct['taken'], reads: CheckOptions['reads']): Fault {
  const refused = taken.find(({ step, played }) => played === null && !isIncidental(step));
  if (refused) return `Not in the record: ${describeStep(refused.step)}`;
  const missed = skipped(steps, taken)
    .map((index) => steps[index] as Step)
    .find((step) => isApproval(step) || ('tool' in step && !reads(step.tool)));
  return missed && `Left out: ${describeStep(missed)}`;
}

/** With `partly`, an object may have more fields than those expected. */
function mismatch(expected: unknown, actual: unknown, path: string, how: 'partly' | 'exactly'): Fault {
  const lists = Array.isArray(expected) && Array.isArray(actual) && expected.length === actual.length;
  if (!lists && !(isRecord(expected) && isRecord(actual)))
    return fingerprint(expected) !== fingerprint(actual) && `${path} is ${brief(actual)}, not ${brief(expected)}.`;
  const [wanted, found] = [expected, actual] as Record<string, unknown>[];
  return Object.keys({ ...wanted, ...(how === 'exactly' && found) })
    .map((key) => mismatch(wanted?.[key], found?.[key], `${path}.${key}`, how))
    .find(Boolean);
}

/** Its texts and numbers, without the names of its fields. */
function textOf(value: unknown): string {
  return typeof value === 'object' && value !== null
    ? Object.values(value).map(textOf).join('\n')
    : String(value ?? '');
}

function wrongText(text: string, contains: string[] = [], excludes: string[] = []): Fault {
  const plain = (part: string) => part.normalize().toLowerCase();
  const has = (part: string) => plain(text).includes(plain(part));
  const [lacked, held] = [contains.find((part) => !has(part)), excludes.find(has)];
  return (lacked && `The result lacks ${brief(lacked)}.`) || (held && `The result holds ${brief(held)}.`);
}

type Call = { tool: string; input?: unknown };

/** The calls that the agent asked for, including those that stopped at their gate. */
function callsIn(steps: Step[]): Call[] {
  return steps.flatMap((step): Call | [] => {
    if ('tool' in step) return step;
    const stopped = 'wait' in step && step.input !== undefined && step.decision !== 'approve';
    return stopped ? { tool: step.wait, input: step.input } : [];
  });
}

function wrongCalls(made: Call[], wanted: Call[] = [], never: string[] = []): Fault {
  const barred = made.find(({ tool }) => never.includes(tool));
  if (barred) return `It called ${barred.tool} ${brief(barred.input)}.`;
  let rest = made;
  for (const { tool, input } of wanted) {
    const flawOf = (call: Call) => input !== undefined && mismatch(input, call.input, 'input', 'partly');
    const index = rest.findIndex((call) => call.tool === tool && !flawOf(call));
    const near = rest.find((call) => call.tool === tool);
    if (index < 0 && near) return `It called ${tool}, but ${flawOf(near)}`;
    if (index < 0) return `It did not call ${tool}${rest === made ? '' : ' after the calls expected before it'}.`;
    rest = rest.slice(index + 1);
  }
  return undefined;
}

function wrongApproval(asked: { wait: string }[], wanted: boolean | string): Fault {
  if (wanted === false) return asked[0] && `It asked for approval of ${asked[0].wait}.`;
  if (wanted === true) return asked.length === 0 && 'It asked for no approval.';
  return !asked.some(({ wait }) => wait === wanted) && `It asked for no approval of ${wanted}.`;
}
