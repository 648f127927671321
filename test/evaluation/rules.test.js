import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { DomUtils, parseDocument } from 'htmlparser2';
import { afterAll, describe, expect, test } from 'vitest';
import { writable } from '../../cli/evaluation/destination.ts';
import { toJunit } from '../../cli/evaluation/junit.ts';
import { Case } from '../../domain/evaluation/case.ts';
import { redacted } from '../../domain/evaluation/content.ts';
import { departureOf } from '../../domain/evaluation/departure.ts';
import { Observer } from '../../domain/evaluation/observer.ts';
import { Playback, settlement } from '../../domain/evaluation/playback.ts';
import { pairedChange, passRate } from '../../domain/evaluation/statistics.ts';
import { foldWait } from '../../domain/waits/fold.ts';
import { outcomeOf } from '../../domain/waits/outcome.ts';
import { sideBySide } from '../../portal/rules/evaluation.ts';
import { readCaseFile } from '../../runtime/evaluation/case-file.ts';
import { call, check, conductOf, ENDING, reportOf } from './support.js';

const approval = { wait: 'pay', input: { amount: 50 }, decision: 'approve' };
const steps = [
  { value: 'now', result: '2026-01-01' },
  call('get_a', 1),
  call('get_b', 2),
  approval,
  call('pay', { amount: 50, to: 'A' }),
];
const given = { steps, recorded: ENDING };

describe('playback', () => {
  const root = { lineage: ['m-1'], child: undefined };

  test('an effect is answered once, a read as often as it is asked, and other arguments never', () => {
    const playback = new Playback(
      [call('pay', { a: 1, b: 2 }, 'first'), call('get', 1, 'old'), call('get', 1, 'new')],
      [],
    );
    const ask = (step, tool, input) => playback.call(root, step, tool, input, tool === 'get')?.result;
    expect([ask('a', 'pay', { a: 1 }), ask('b', 'pay', { b: 2, a: 1 }), ask('c', 'pay', { a: 1, b: 2 })]).toEqual([
      undefined,
      'first',
      undefined,
    ]);
    expect(ask('b', 'pay', { a: 1, b: 2 }), 'the same step, asked again before its commit').toBe('first');
    expect(['d', 'e', 'f'].map((step) => ask(step, 'get', 1))).toEqual(['old', 'new', 'new']);
  });

  test("after a crash, what the ledger has taken is not given again, and the run's own id matches the recorded one", () => {
    const playback = new Playback(
      [call('pay', 'for $mission', 1), call('pay', 'for $mission', 2), { tool: 'any', result: 3 }],
      [0],
    );
    expect(playback.call(root, 'a', 'pay', 'for m-1', false).result).toBe(2);
    expect(playback.call(root, 'b', 'any', { what: 'ever' }, false).result).toBe(3);
  });

  test('an approval counts only for the arguments that it was given for', () => {
    const wait = (amount) => ({ kind: 'approval', label: 'pay', call: { tool: 'pay', input: { amount } } });
    const playback = new Playback(steps, []);
    expect([playback.answerTo(root, wait(500)), playback.answerTo(root, wait(50)).played]).toEqual([undefined, 3]);
  });

  const at = '2026-01-02T03:04:05.000Z';
  const recordOf = (entries) => {
    const observer = new Observer();
    for (const entry of [{ kind: 'started', version: '1' }, ...entries]) observer.add('m-1', { at, ...entry });
    return Case.parse({ name: 'a', agent: 'a', steps: observer.conduct.taken.map(({ step }) => step) }).steps;
  };

  test.for([
    ['rejected', [{ decision: 'reject', by: 'bo', onBehalfOf: 'cy' }], 'Bo Example for Cy Example rejected pay.'],
    ['expired', [], 'pay got no approval from Cy Example by 2026-01-02 03:04 UTC.'],
  ])(
    'a wait that was %s gives the agent the same words, with no directory or deadline',
    ([status, decided, message]) => {
      const opened = (terms) => ({
        kind: 'wait.opened',
        waitId: 'w',
        terms: { kind: 'approval', label: 'pay', ...terms },
      });
      const [step] = recordOf([
        opened({ owners: ['user:cy'], deadline: at, names: { bo: 'Bo Example', cy: 'Cy Example' } }),
        ...decided.map((decision) => ({ kind: 'wait.decided', waitId: 'w', revision: 1, ...decision })),
        { kind: 'wait.settled', waitId: 'w', status },
      ]);
      const play = (recorded) => {
        const waits = new Map();
        const wait = foldWait(waits, 'm-2', opened({ owners: ['manager'], deadline: null }));
        for (const entry of settlement(wait, { ...recorded, played: 0 })) foldWait(waits, 'm-2', entry);
        return outcomeOf(waits.get('w'));
      };
      expect(play(step)).toEqual({ error: { code: status, message } });
      expect(play({ ...step, decision: 'approve' }).error, 'once its decision is edited').toBeUndefined();
    },
  );

  test('a message keeps the time at which it was first sent', () => {
    const sentAt = '2025-01-01T00:00:00.000Z';
    const messages = [{}, { sentAt }].map((more) => ({ kind: 'message', text: 'Hi.', ...more }));
    expect(recordOf(messages).map((step) => step.at)).toEqual([at, sentAt]);
  });
});

test('a report is not written over an input, to a folder or under a file', () => {
  expect(() => writable('./cases.jsonl', '--out', ['cases.jsonl'])).toThrow('names it for something else');
  expect(() => writable(tmpdir(), '--out')).toThrow('it is a folder');
  expect(() => writable(join(process.execPath, 'a', 'b.json'), '--out')).toThrow('is not a folder');
  expect(writable(join(tmpdir(), 'new', 'b.json'), '--out')).toBe(join(tmpdir(), 'new', 'b.json'));
});

test.for([
  ['the same steps, without the time', [1, 2, 3, 4], undefined, true],
  ['parallel calls in another order', [0, 2, 1, 3, 4], undefined, true],
  ['a read left out', [1, 3, 4], 3, true],
  ['another read', [1, call('get_b', 9), 3, 4], 3, false],
  ['another read, which ends after the next', [2, call('get_a', 9), 3, 4], 2, false],
  ['one more call', [1, call('mail', 1), 2, 3, 4], 3, false],
  ['a read left out, and then another call', [2, 3, call('pay', 9)], 2, false],
  ['no approval', [1, 2, 4], 4, false],
  ['no effect', [1, 2, 3], 5, false],
  ['the effect twice', [1, 2, 3, 4, steps[4]], 6, false],
])('%s: where it left its record, and whether that fails it', ([, took, step, passed]) => {
  const conduct = conductOf(given, took);
  expect(departureOf(given, conduct)?.step).toBe(step);
  expect(check(given, conduct).find(({ name }) => name === 'record').passed).toBe(passed);
});

const ended = {
  result: { paid: 50, note: 'Café paid.', lines: [1, 2] },
  grounding: 0.5,
  seconds: 3,
  usage: { costUsd: 0.2 },
};
test.for([
  [{ status: 'completed' }, { status: 'failed' }, 'It is completed.'],
  [{ result: { paid: 50, lines: [1, 2] } }, { result: { lines: [1, 3] } }, 'result.lines.1 is 2, not 3.'],
  [{ result: {} }, { result: null }, 'not null'],
  [{ contains: ['CAFE\u0301', '50'] }, { contains: ['note'] }, 'The result lacks "note".'],
  [{ excludes: ['refund'] }, { excludes: ['paid.'] }, 'The result holds "paid.".'],
  [
    { calls: [{ tool: 'get_a' }, { tool: 'pay', input: { amount: 50 } }] },
    { calls: [{ tool: 'pay', input: { amount: 5 } }] },
    'input.amount is 50, not 5',
  ],
  [{ calls: [] }, { calls: [{ tool: 'pay' }, { tool: 'get_a' }] }, 'did not call get_a after'],
  [{ never: ['mail'] }, { never: ['pay'] }, 'It called pay'],
  [{ approval: true }, { approval: false }, 'It asked for approval of pay.'],
  [{ approval: 'pay' }, { approval: 'review' }, 'no approval of review'],
  [{ grounding: 0.5 }, { grounding: 0.9 }, '50% is grounded, not 90%.'],
  [{ maxCostUsd: 0.2 }, { maxCostUsd: 0.1 }, 'It cost $0.2, over $0.1.'],
  [{ maxSeconds: 3 }, { maxSeconds: 2 }, 'took 3.0 s'],
])('%j is met, and %j is not', ([met, unmet, detail]) => {
  const failed = (wanted) =>
    check({ steps, expect: wanted }, conductOf(given, [1, 2, 3, 4], ended)).filter(({ passed }) => !passed);
  expect(failed(met)).toEqual([]);
  expect(failed(unmet)).toMatchObject([{ detail: expect.stringContaining(detail) }]);
});

test('a call that stopped at its gate counts as asked for, and grounding is held to the recorded share', () => {
  const conduct = conductOf({}, [{ ...approval, kind: 'approval', decision: 'expire' }], { grounding: 0.5 });
  const checks = check({ expect: { never: ['pay'] }, recorded: { ...ENDING, grounding: 1 } }, conduct);
  expect(checks.filter(({ passed }) => !passed).map(({ name }) => name)).toEqual(['calls', 'grounding']);
});

describe('the report', () => {
  test("the intervals are Wilson's, and Agresti and Min's", () => {
    const times = (count, value) => Array(count).fill(value);
    // Newcombe (1998), example 81/263.
    expect(passRate([...times(81, 1), ...times(182, 0)])).toMatchObject({
      low: expect.closeTo(0.2553, 4),
      high: expect.closeTo(0.3662, 4),
    });
    // From the paper's closed form, with b = 2.5, c = 10.5 and n = 102.
    const half = (1.96 * Math.sqrt(13 - 64 / 102)) / 102;
    expect(pairedChange([...times(2, 1), ...times(10, -1), ...times(88, 0)])).toEqual({
      value: -0.08,
      low: expect.closeTo(-8 / 102 - half, 9),
      high: expect.closeTo(-8 / 102 + half, 9),
    });
  });

  test('two sides that are equally noisy are called different in under 7% of evaluations', () => {
    const pairs = fc.sample(fc.noBias(fc.array(fc.tuple(fc.nat(9), fc.nat(9)), { minLength: 40, maxLength: 40 })), {
      seed: 25,
      numRuns: 1000,
    });
    const changes = pairs.map((cases) => pairedChange(cases.map(([a, b]) => Number(a < 8) - Number(b < 8))));
    expect(changes.filter(({ low, high }) => low > 0 || high < 0).length).toBeLessThan(70);
  });

  const [T, F] = [true, false];
  const mixed = [
    { baseline: [T, T, T], candidate: [T, T, T] },
    { baseline: [F, F, T], candidate: [T, T, T] },
    { baseline: [F, F, F], candidate: [F, F, F] },
    { baseline: [T, T, T], candidate: [T, F, T] },
    { baseline: [T, T, T], candidate: [F, T, F], name: '<b> &nbsp; & "\u0001"' },
  ];

  test('it leads with what got worse, and one bad run in three is not yet worse', () => {
    const { results, conclusion } = reportOf(mixed);
    expect(results.map(({ verdict }) => verdict)).toEqual(['worse', 'unsteady', 'failing', 'better', 'same']);
    expect(conclusion).toContain('within the noise');
  });

  test.for([
    ['worse', mixed, 1],
    ['failing', mixed, 2],
    ['significant', mixed, 0],
    ['significant', Array(10).fill({}), 1],
    ['worse', Array(40).fill(mixed[3]), 1],
  ])('with --fail-on %s, JUnit has a failure exactly if the command fails', ([failOn, cases, failures]) => {
    const report = reportOf(cases, failOn);
    const xml = toJunit(report, failOn);
    const named = (tag) => DomUtils.getElementsByTagName(tag, parseDocument(xml, { xmlMode: true }));
    expect([report.ok, named('failure').length, named('testsuite')[0].attribs.failures]).toEqual([
      failures === 0,
      failures,
      String(failures),
    ]);
    expect(named('testcase')[1].attribs.name).toBe(report.results[0].name.replace('\u0001', '\uFFFD'));
    expect(xml).not.toMatch(/&(?!(amp|lt|gt|quot);)/);
  });

  test('side by side, every step of both runs is shown once', () => {
    const run = fc.array(fc.option(fc.nat(5)).map((played) => ({ played })));
    const property = fc.property(run, run, (left, right) => {
      const rows = sideBySide(left, right);
      expect(rows.flatMap(([each]) => each ?? [])).toEqual(left);
      expect(new Set(rows.flatMap(([, each]) => each ?? [])).size).toBe(right.length);
    });
    fc.assert(property, { seed: 25 });
  });
});

test('redaction masks a value wherever a case holds it, and leaves a valid case', () => {
  const mail = 'ana@example.com';
  const whole = {
    ...{ name: mail, agent: 'a', input: { to: mail }, key: mail, threadId: mail, labels: { who: mail } },
    requester: { subject: mail, name: mail, roles: [], tenant: 'default' },
    thread: { earlier: [{ role: 'user', text: mail }], open: [] },
    steps: [
      { ...call('mail', { to: mail }, mail), callback: { error: { code: 'no', message: mail } } },
      { wait: 'mail', input: mail, decision: 'approve', by: [mail], answer: mail, edit: mail, comment: mail },
      { message: mail, by: mail },
      { value: 'who', result: [mail] },
    ],
    recorded: { ...ENDING, result: mail },
    expect: { result: mail, contains: [mail], calls: [{ tool: 'mail', input: mail }], judge: mail },
  };
  const masked = Case.parse(redacted(whole, [{ pattern: '\\S+@example\\.com' }]));
  expect(masked).toEqual(JSON.parse(JSON.stringify(whole).replaceAll(mail, '[redacted]')));
});

describe('a file of cases', () => {
  const folder = mkdtempSync(join(tmpdir(), 'godwit-cases-'));
  afterAll(() => rmSync(folder, { recursive: true }));
  function read(content) {
    writeFileSync(join(folder, 'cases.jsonl'), content);
    return readCaseFile(join(folder, 'cases.jsonl')).cases;
  }
  const text = '// A comment\r\n{"agent":"a","input":{"who":"Zoë","n":12345678901234567891}}\r\n\r\n';

  test.for([
    ['UTF-8', Buffer.from(text)],
    ['UTF-8 with a mark', Buffer.from(`\ufeff${text}`)],
    ["PowerShell's UTF-16", Buffer.from(`\ufeff${text}`, 'utf16le')],
    ['Windows-1252', Buffer.from(text, 'latin1')],
  ])('is read as %s', ([, bytes]) => {
    expect(read(bytes)).toEqual([
      { name: 'cases.jsonl:2', agent: 'a', input: { who: 'Zoë', n: '12345678901234567891' } },
    ]);
  });

  test('names each line that is wrong, and its field', () => {
    const lines = [
      '{"agent":"a"}',
      '{"agent":"a",',
      '{"agent":"a","expected":{}}',
      '{"agent":"a","steps":[{"wait":"pay","decision":"yes"},{"name":"pay"}]}',
      '{"agent":"a","input":{"$path":"gone.pdf"}}',
      '[]',
    ];
    const errors =
      /line 2: .*\n.*line 3: expected: is not a known field\n.*line 4: steps.0.decision: .*"approve".*; steps.1: must have one of tool.*\n.*line 5: there is no file .*gone.pdf.\n.*line 6: it must be a JSON object/;
    expect(() => read(lines.join('\n'))).toThrow(errors);
    expect(() => read('\n')).toThrow('holds no case');
  });
});
