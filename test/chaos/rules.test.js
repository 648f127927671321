import { describe, expect, test } from 'vitest';
import { FAULTS, scheduleFaults } from '../../bench/chaos/faults.js';
import { contentOf, digestOf } from '../../bench/chaos/features/plans.js';
import { planMission } from '../../bench/chaos/plans.js';
import { check, RULES } from '../../bench/chaos/rules.js';

/** A mission that keeps every promise: it holds, has a wire edited and approved, asks the model, fails, and releases. */
function soundRun() {
  const [hold, wire] = [1, 2].map((n) => ({ id: `m1.${n}`, amount: 500 }));
  const edited = { ...wire, amount: 50 };
  const approval = { decision: 'approve', input: edited };
  const rounds = [[{ tool: 'hold', input: hold }], [{ tool: 'wire', input: wire }], [{ turn: 'm1.3' }]];
  const plan = { id: 'm1', rounds, ends: 'failed', budget: { modelCalls: 1, toolCalls: 2, outputTokens: 64 } };
  const call = (tool, input, receipt, at) => ({ tool, input, receipt, at, beganAt: at, worker: 1, key: `A:${tool}` });
  const entries = [
    { kind: 'started', at: 0, labels: { plan: 'm1' } },
    { kind: 'tool', at: 20, name: 'hold', input: hold, result: { receipt: 1 } },
    { kind: 'wait.decided', at: 40, waitId: 'W', ...approval },
    { kind: 'tool', at: 60, name: 'wire', input: wire, result: { receipt: 2 } },
    { kind: 'claim', at: 70, step: 'turn' },
    { kind: 'turn', at: 90, step: 'turn', result: { text: 'm1.3' } },
    { kind: 'tool', at: 110, name: 'release', input: hold, result: { receipt: 3 } },
    { kind: 'ended', at: 120, status: 'failed' },
  ];
  const asked = { tool: 'wire', input: wire };
  return {
    submissions: [{ plan, missionId: 'A' }],
    decisions: [{ waitId: 'W', missionId: 'A', call: asked, request: approval, sentAt: 30, accepted: true }],
    calls: [call('hold', hold, 1, 10), call('wire', edited, 2, 50), call('release', hold, 3, 100)],
    turns: [{ id: 'm1.3', at: 80, outputTokens: 64 }],
    ledgers: { A: entries.map((entry, index) => ({ seq: index + 1, ...entry })) },
    faults: [],
    crashes: [],
    errors: [],
    raises: [],
    copies: [],
    scheduledAt: 0,
    pausedAt: 0,
  };
}

const again = (index, change) => (run) => run.calls.push({ ...run.calls[index], receipt: 9, ...change });
const set = (pick, change) => (run) => Object.assign(pick(run), change);
const planOf = (run) => run.submissions[0].plan;

function raisedAt(sentAt) {
  return (run) => {
    const request = { decision: 'answer', value: { budget: { modelCalls: 1 } } };
    planOf(run).budget.modelCalls = 0;
    run.decisions.push({ waitId: 'B', missionId: 'A', root: 'm1', request, sentAt, accepted: true });
    run.ledgers.A.push({ seq: 9, kind: 'wait.decided', waitId: 'B', ...request });
  };
}

/** An unsafe call was claimed at 200 and given up on at 300, under these faults. */
function lostClaim(...faults) {
  return (run) => {
    const block = { seq: 10, kind: 'wait.opened', at: 300, step: 'pay', terms: { label: 'outcome_unknown' } };
    run.ledgers.A.push({ seq: 9, kind: 'claim', at: 200, step: 'pay' }, block);
    run.faults = faults.map(([kind, at]) => ({ kind, at, until: at + 10 }));
  };
}

/** Each is the time that a mission was due, and the status that it ended with. */
function ticked(...ticks) {
  return (run) => {
    for (const [index, [at, status = 'completed']] of ticks.entries())
      run.ledgers[`T${index}`] = [{ labels: { tick: new Date(at).toISOString() } }, { status }];
  };
}

/** Calls of a tool, each from one time to another, and for the mission `key`. */
function called(tool, spans, faults = []) {
  return (run) => {
    for (const [index, [at, until, key = 'S']] of spans.entries()) {
      run.calls.push({ tool, input: { id: `m2.${index}` }, key: `${key}:${index}`, worker: 2, beganAt: at, at, until });
      run.ledgers[key] = [{ agent: tool === 'sync' ? 'featured' : 'serial', labels: {} }];
    }
    run.faults = faults;
  };
}
const threeAtOnce = [0, 10, 20].map((at) => [at, 100]);
const fiveUntil = (last) => [0, 10, 20, 30, last].map((at) => [at, at + 1]);

/** Four turns come to $0.256, under a cap of $0.20 that is raised at that time. The last is at 93. */
function cappedUntil(sentAt) {
  return (run) => {
    Object.assign(planOf(run), { labels: { capped: 'yes' }, budget: {} });
    for (const n of [1, 2, 3]) run.turns.push({ id: `m1.9${n}`, at: 90 + n, outputTokens: 64 });
    run.raises.push({ costUsd: 0.4, sentAt });
  };
}

function checkAfter(change) {
  const run = soundRun();
  change(run);
  return check(run);
}

/** For each rule: what it must say, and a change to the run that deserves it. */
const BREACHES = {
  'no mission lost or stuck': {
    'accepted as A, and is gone': (run) => delete run.ledgers.A,
    'never accepted': (run) => delete run.submissions[0].missionId,
    'stuck after entry 7': (run) => run.ledgers.A.pop(),
    'started 2 times': set((run) => run.ledgers, { B: soundRun().ledgers.A }),
    'm1.4 was never started': (run) => planOf(run).rounds.push([{ child: { id: 'm1.4', rounds: [] } }]),
    'is failed, and should be completed': set(planOf, { ends: 'completed' }),
    'a gap in its ledger': (run) => run.ledgers.A.splice(4, 1),
    'no true result of hold m1.1': (run) => run.calls.shift(),
  },
  'no decision lost': {
    'lacks the one decision on W': set((run) => run.ledgers.A[2], { input: undefined }),
    'lacks the one decision on X': set((run) => run.decisions[0], { waitId: 'X' }),
  },
  'no recorded step run again': {
    'hold m1.1 was called 1 ms after': again(0, { beganAt: 21 }),
    'hold m1.1 was called 2001 ms after': again(0, { beganAt: 2021, worker: 2 }),
    'asked for m1.3 after': (run) => run.turns.push({ id: 'm1.3', at: 91, outputTokens: 0 }),
  },
  'no effect under two keys': {
    'under A:hold and B:hold': again(0, { key: 'B:hold' }),
    'shared the key A:hold': set((run) => run.calls[2], { key: 'A:hold' }),
  },
  'no unsafe tool called twice': { 'wire m1.2 was called 2 times': again(1) },
  'no unapproved effect': {
    '"amount":500': set((run) => run.calls[1], { input: { id: 'm1.2', amount: 500 } }),
    'wire was called': set((run) => run.decisions[0], { sentAt: 51 }),
    'nobody had approved': set((run) => run.decisions[0], { accepted: false }),
    '"amount":50}': set((run) => run.decisions[0].request, { decision: 'reject' }),
  },
  'no budget overrun': {
    '2 modelCalls when its limit was 1': (run) => run.turns.push({ id: 'm1.4.1', at: 85, outputTokens: 0 }),
    '65 outputTokens when its limit was 64': set((run) => run.turns[0], { outputTokens: 65 }),
    '2 toolCalls when its limit was 1': set((run) => planOf(run).budget, { toolCalls: 1 }),
    '1 modelCalls when its limit was 0': raisedAt(81),
  },
  'no compensation forgotten': { 'hold m1.1 was neither undone nor reported': (run) => run.calls.pop() },
  'no operator needed for an outage': {
    'asked an operator about pay': lostClaim(['outage: PostgreSQL silent', 250]),
    'though no worker was lost': lostClaim(['worker killed in a call', 100]),
    'A asked an operator': (run) => lostClaim()(Object.assign(run, { upgrade: { until: 300 } })),
  },
  'one mission a tick': {
    '00:00:05.000Z has 2 missions': ticked([0], [5000], [5000]),
    '00:00:05.000Z has 0 missions': (run) => ticked([0], [10_000])(Object.assign(run, { pausedAt: 95_000 })),
    '00:01:30.000Z has 0 missions': set((run) => run, { pausedAt: 180_000 }),
    'did not complete': ticked([0, 'failed']),
  },
  'one mission a key': {
    'm1 has 0 missions': set(planOf, { feature: 'trigger' }),
    'm1 has 2 missions'(run) {
      [planOf(run).feature, run.ledgers.A[0].key, run.ledgers.B] = ['trigger', 'm1', run.ledgers.A];
    },
  },
  'no limit exceeded': {
    'm2.2 was one of 3 calls at once': called('sync', threeAtOnce),
    'm2.4 began over 4 a second': called('sync', fiveUntil(999)),
    'moved beside S': called(
      'note',
      [...'STS'].map((key, at) => [at, at, key]),
    ),
  },
  'no cap exceeded': { 'm1.93 took spending over the cap of $0.2': cappedUntil(94) },
  'no file damaged': {
    'scan m2.0 read other bytes': called('scan', [[0, 1]]),
    'the copy of m1.1 came back': (run) => run.copies.push({ id: 'm1.1', digest: digestOf(contentOf('m1.2')) }),
  },
  'no crash or internal error': {
    'godwit worker ended by itself': (run) => run.crashes.push({ command: 'worker', code: 1 }),
    'answered 500': (run) => run.errors.push('Something went wrong.'),
  },
};

describe.each(Object.keys(RULES))('%s', (rule) => {
  test.for(Object.entries(BREACHES[rule]))('can fail: %s', ([said, change]) => {
    expect(checkAfter(change)[rule]).toEqual([expect.stringContaining(said)]);
  });
});

test.for([
  ['a run with no fault', () => {}],
  ['an unrecorded call that is repeated under its key', again(0, { beganAt: 15 })],
  ['a call that began in time, and arrived after a thaw', again(0, { beganAt: 5, at: 9000, worker: 2 })],
  ["a call that raced with another worker's commit", again(0, { beganAt: 25, worker: 2 })],
  ['spending after a raise', raisedAt(79)],
  ['spending after a raise of the cap', cappedUntil(93)],
  ['ticks with one mission each', ticked([0], [5000])],
  ['a late tick that the pause overtook', ticked([0], [10_000])],
  ['calls at their rate', called('sync', fiveUntil(1000))],
  ["a frozen worker's calls", called('sync', threeAtOnce, [{ kind: 'worker frozen', pid: 2, at: 0, until: 5 }])],
  ['a whole copy', (run) => run.copies.push({ id: 'm1.1', digest: digestOf(contentOf('m1.1')) })],
  ['an unknown outcome under the last release', (run) => lostClaim()(Object.assign(run, { upgrade: { until: 301 } }))],
  ['an unknown outcome after a kill', lostClaim(['worker killed in a call', 250])],
])('the checker allows %s', ([, change]) => {
  expect(Object.values(checkAfter(change)).flat()).toEqual([]);
});

test('a seed fixes the missions and the faults, and every kind of fault comes before any comes again', () => {
  const kinds = Object.keys(FAULTS);
  const drawn = (seed) => [scheduleFaults(seed, 40, kinds), planMission(seed, 1)];
  expect(drawn(7)).toEqual(drawn(7));
  for (const [index, part] of drawn(8).entries()) expect(part).not.toEqual(drawn(7)[index]);
  expect(drawn(7)[0].slice(0, kinds.length).toSorted()).toEqual(kinds.toSorted());
});
