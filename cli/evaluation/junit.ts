import { create } from 'xmlbuilder2';
import type { FailOn } from '../../domain/evaluation/compare.ts';
import type { CaseResult, Report } from '../../domain/evaluation/report.ts';
import { findingsOf } from './describe.ts';

/** A test for each case, and one for the pass rate. One fails exactly if the command does; other failing cases are skipped. */
export function toJunit({ id, results, conclusion, change, candidate, baseline }: Report, failOn: FailOn): string {
  const fatal: string[] = { worse: ['worse'], failing: ['worse', 'failing'], significant: [] }[failOn];
  const testOf = (result: CaseResult) => {
    const { name, agent, verdict, candidate: side } = result;
    const lines = findingsOf(result);
    const flaw = fatal.includes(verdict) ? 'failure' : side.passed < side.runs && 'skipped';
    return {
      name,
      classname: agent,
      time: side.seconds,
      flaw,
      message: `${verdict}: ${lines[0]}`,
      text: lines.join('\n'),
    };
  };
  const overall = {
    name: 'pass rate',
    classname: 'evaluation',
    time: 0,
    flaw: change.high < 0 && 'failure',
    message: conclusion,
    text: conclusion,
  };
  const tests = [overall, ...results.map(testOf)];
  const counted = (kind: string) => tests.filter(({ flaw }) => flaw === kind).length;
  const totals = { tests: tests.length, failures: counted('failure'), errors: 0, skipped: counted('skipped') };

  const document = create({ version: '1.0', encoding: 'UTF-8', invalidCharReplacement: '\uFFFD' });
  const suite = document
    .ele('testsuites', totals)
    .ele('testsuite', { name: `${candidate.label} against ${baseline.label}`, id, ...totals });
  for (const { name, classname, time, flaw, message, text } of tests) {
    const test = suite.ele('testcase', { name: literal(name), classname, time: time.toFixed(3) });
    if (flaw) test.ele(flaw, { message: literal(message) }).txt(literal(text));
  }
  return `${document.end({ prettyPrint: true })}\n`;
}

/** The library leaves what looks like an entity as it is, so `&nbsp;` in a result would make the file invalid. */
function literal(text: string): string {
  return text.replaceAll('&', '&amp;');
}
