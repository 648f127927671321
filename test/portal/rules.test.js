import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { violations } from '../../domain/base/schema.ts';
import { answerOf } from '../../portal/rules/answer.ts';
import {
  describeOutcome,
  ifNobodyAnswers,
  isRecorded,
  summaryOf,
  titleOf,
  unseenEdit,
  urgencyOf,
} from '../../portal/rules/asking.ts';
import {
  blocksOf,
  escapeQuoted,
  MARK,
  passageOf,
  snippetOf,
  UNMARK,
  withoutFrontMatter,
} from '../../portal/rules/passage.ts';
import { optionsFor } from '../../portal/rules/principals.ts';
import { sayFault, sayRefusal } from '../../portal/rules/refusal.ts';
import { returnPath } from '../../portal/rules/return-path.ts';
import { awaits, whyNot } from '../../portal/rules/rights.ts';
import { describeStatus, standingOf, subjectOf } from '../../portal/rules/standing.ts';
import { historyOf, sentenceOf } from '../../portal/rules/story.ts';
import { duration, gist, plain, safeUrl } from '../../portal/rules/words.ts';

const NOW = Date.parse('2030-01-07T09:00:00Z');
const inHours = (hours) => new Date(NOW + hours * 3_600_000).toISOString();
const nameOf = (subject) => ({ 100: 'Ana', mia: 'Mia' })[subject] ?? subject;
const approved = (by, revision = 1) => ({ decision: 'approve', by, revision });
const wait = (more) => ({
  ...{ kind: 'approval', label: 'pay_invoice', reason: '', status: 'open', revision: 1, decisions: [] },
  ...{ owners: ['user:mia', 'role:finance'], requester: '100', deadline: inHours(72), ...more },
});

describe('where a mission stands', () => {
  test.for([
    [
      [wait()],
      'Waiting for Mia or someone with the role finance to decide, due in 3 days: Ana asks for approval: pay invoice',
    ],
    [
      [wait({ owners: ['role:hr'], quorum: 2, revision: 2, decisions: [approved('a'), approved('b', 2)] }), wait()],
      'Waiting for someone with the role hr to decide (1 of 2 so far), due in 3 days, with 1 other wait: Ana asks for approval: pay invoice',
    ],
    [
      [wait({ kind: 'answer', owners: ['user:100'], reason: 'Which site?' })],
      'Waiting for Ana to answer, due in 3 days: Which site?',
    ],
    [[wait({ kind: 'callback', label: 'watch_case', reason: 'Case 7 is with Mia.' })], 'Waiting: Case 7 is with Mia.'],
    [
      [wait(), wait({ kind: 'blocked', label: 'budget_spent', owners: ['role:operator'], deadline: null })],
      'Blocked until an operator steps in: the budget is spent, with 1 other wait.',
    ],
    [[wait({ kind: 'time', owners: [], deadline: inHours(2) })], 'Sleeping, and goes on in 2 hours.'],
  ])('names who is awaited, for what and until when: %#', ([waits, sentence]) => {
    expect(describeStatus({ status: 'waiting', waits }, nameOf, NOW)).toBe(sentence);
  });

  test('tells of a retry, and of effects that stand', () => {
    const retrying = [{ name: 'charge', attempt: 2, error: { message: 'HTTP 503' }, retryAt: inHours(1) }];
    expect(describeStatus({ status: 'running', retrying }, nameOf, NOW)).toBe(
      '“Charge” has failed 2 times, and is tried again in 1 hour. Last error: HTTP 503',
    );
    const failed = { status: 'failed', error: { message: 'No stock.' }, compensation: { undone: [1], notUndone: [1] } };
    expect(describeStatus(failed, nameOf, NOW)).toBe('Failed, with 1 effect not undone: No stock.');
  });
});

test('a mission is headed by the values that now hold, and is no success if it was refused or is being cancelled', () => {
  expect(subjectOf({ input: { item: 'desk', amount: 500 }, amended: { amount: 150 } })).toBe(
    'Item: desk · Amount: 150',
  );
  const cancelling = { status: 'running', cancelling: true };
  expect([{ status: 'completed' }, { status: 'completed', refusal: 'rejected' }, cancelling].map(standingOf)).toEqual([
    { word: 'Completed', tone: 'good' },
    { word: 'Refused', tone: 'warn' },
    { word: 'Cancelling', tone: 'plain' },
  ]);
  expect(describeStatus(cancelling, nameOf, NOW, [{ label: 'Pay' }])).toMatch(/^Being cancelled. “Pay” is finishing/);
});

describe('a wait', () => {
  test('has a title that says what is asked and for whom, as it now stands', () => {
    const call = (amount) => ({ tool: 'reserve_budget', input: { amount } });
    const reason = 'Ana asks for $500.';
    const edited = wait({ reason, call: call(150), originalInput: { amount: 500 } });
    const waits = [
      wait({ reason, call: call(500) }),
      edited,
      wait({ reason: 'Ana asks, through buyer: Sets money aside.', call: call(5) }),
      wait({ reason: 'Large sums need approval.', call: call(900) }),
      wait({ label: 'release', reason: 'May Ana leave Leeds?' }),
      wait({ label: 'release', reason: 'mover needs "release" for Ana.' }),
    ];
    expect(waits.map((each) => titleOf(each, nameOf))).toEqual([
      reason,
      'Ana asks to reserve budget (Amount: 150)',
      'Ana asks to reserve budget (Amount: 5)',
      'Ana asks to reserve budget (Amount: 900)',
      'May Ana leave Leeds?',
      'Ana asks for approval: release',
    ]);
    expect(summaryOf(edited, nameOf)).toBe('Before it was edited: Ana asks for $500.');
  });

  test('tells its history in order, with who and why', () => {
    const history = [
      { kind: 'wait.reminded', at: inHours(1), times: 2 },
      { kind: 'wait.escalated', at: inHours(2), added: ['role:HR'] },
      { kind: 'wait.reassigned', at: inHours(4), by: 'mia', owners: ['user:100'], reason: 'Away.' },
    ];
    const decisions = [{ ...approved('mia', 2), at: inHours(3), input: { amount: 150 }, comment: 'Less.' }];
    expect(historyOf(wait({ history, decisions }), nameOf).map((deed) => sentenceOf(deed, nameOf))).toEqual([
      'Godwit sent 2 reminders.',
      'Godwit escalated it to someone with the role HR: Nobody had answered in time.',
      'Mia edited it to Amount: 150, and approved: Less.',
      'Mia reassigned it to Ana: Away.',
    ]);
  });

  test("has a decision whose reply was lost only if it is the sender's own, with the same content", () => {
    const decided = wait({ decisions: [approved('mia')] });
    const sent = { decision: 'approve', revision: 1 };
    const tries = [
      ['mia', sent],
      ['ben', sent],
      ['mia', { ...sent, input: { amount: 150 } }],
      ['mia', { ...sent, revision: 2 }],
    ];
    expect(tries.map((each) => isRecorded(decided, ...each))).toEqual([true, false, false, false]);
  });

  test('says what happens if nobody answers', () => {
    const escalating = wait({ onTimeout: 'fail', escalate: { at: inHours(5), to: ['manager'] } });
    expect(ifNobodyAnswers(escalating, nameOf, NOW)).toBe(
      'It also goes to their manager in 5 hours. At the deadline the mission fails.',
    );
  });

  test('past its deadline has expired, though no worker has recorded it', () => {
    const late = wait({ deadline: inHours(-1) });
    expect([urgencyOf(late, NOW).text, describeOutcome(late, nameOf)]).toEqual([
      'Expired',
      'Expired: nobody answered in time.',
    ]);
  });

  test('shows what others have changed since the reader last saw or edited it', () => {
    const edit = (by, revision, amount) => ({ ...approved(by, revision), input: { amount } });
    const decisions = [edit('ben', 2, 200), edit('mia', 3, 300), approved('cy', 3), edit('ben', 4, 400)];
    const edited = wait({ revision: 4, decisions, originalInput: { amount: 100 }, call: { input: { amount: 400 } } });
    const from = (before) => [{ path: ['amount'], before, after: 400 }];
    expect(unseenEdit(edited, 'cy', 1)).toEqual({ by: ['ben', 'mia'], changes: from(100) });
    expect(unseenEdit(edited, 'cy', 2)).toEqual({ by: ['mia', 'ben'], changes: from(200) });
    expect(unseenEdit(edited, 'mia', 1)).toEqual({ by: ['ben'], changes: from(300) });
    expect([unseenEdit(edited, 'cy', 4), unseenEdit(edited, 'ben', 1)]).toEqual([undefined, undefined]);
  });

  test('awaits an owner again after an edit, and never its own requester', () => {
    const mia = { subject: 'mia', roles: [] };
    const decisions = [approved('mia')];
    expect([awaits(mia, wait({ decisions })), awaits(mia, wait({ decisions, revision: 2 }))]).toEqual([false, true]);
    expect(awaits({ subject: '100', roles: ['finance'] }, wait())).toBe(false);
  });
});

test('signing in leads to the page that was asked for, also after a failed try, and never out of the portal', () => {
  expect(returnPath('/missions', '?status=blocked', '/inbox')).toBe('/missions?status=blocked');
  const after = (next) => returnPath('/sign-in', `?${new URLSearchParams({ error: 'denied', next })}`, '/inbox');
  expect(after('/portal/inbox/7?view=all')).toBe('/inbox/7?view=all');
  const others = ['', '/portal/', '/portal/sign-in', '/portal//example.com', 'https://example.com/portal/keys'];
  expect(others.map(after)).toEqual(others.map(() => '/inbox'));
});

test('a requester may cancel, and is told why not the rest', () => {
  const why = (control) =>
    whyNot(control, { subject: 'mia', roles: ['member'] }, { requester: 'mia', status: 'waiting' });
  expect([why('cancel'), why('pause')]).toEqual([undefined, 'Only an operator or an admin can do this.']);
});

test('a result that uses the names of an answer for something else loses nothing', () => {
  const rest = { citations: ['Smith 2020'], gaps: 3, mode: 'air', answered: 'Monday' };
  expect(answerOf({ answer: 'Yes.', ...rest })).toMatchObject({ text: 'Yes.', citations: [], gaps: [], rest });
});

test('a passage is marked where it was cited, or where it has moved to, inside its Markdown', () => {
  const marked = (...given) =>
    passageOf(...given)
      ?.replace(MARK, '[')
      .replace(UNMARK, ']');
  expect(marked('Yes. No. Yes.', 'Yes.', 9)).toBe('Yes. No. [Yes.]');
  expect(marked('New. Old.', 'Old.', 0)).toBe('New. [Old.]');
  expect(marked('| a | b |\n', '| a | b |')).toBe('| [a | b] |\n');
  expect(marked('```sh\nls\n```', '```sh\nls\n```')).toBe('```sh\n[ls]\n```');
  expect(marked('abcXdef', 'X', 3, 1)).toBe('…c[X]d…');
  expect(marked('New.', 'Old.')).toBeUndefined();
});

test('a snippet of a table reads as a line', () => {
  expect(snippetOf('## Limits\n| Hotel | **$180** |\n|---|:-:|\n| Taxi | -5 |')).toBe(
    'Limits Hotel · $180 · Taxi · -5',
  );
});

test('names, values, durations and addresses are put for people', () => {
  expect(['caseId', 'site-transfer', 'größe_in_cm', '_'].map(plain)).toEqual([
    'Case ID',
    'Site transfer',
    'Größe in cm',
    '_',
  ]);
  expect([gist({ goal: 'Do\nthis' }), gist({ n: 0, urgent: false })]).toEqual(['Do this', 'N: 0 · Urgent: No']);
  expect([999, 59_999, 90_000_000].map(duration)).toEqual(['999 ms', '59.9 s', '1 d 1 h']);
  expect(['javascript:alert(1)', '//example.com', 'https://example.com'].filter(safeUrl)).toEqual([
    'https://example.com',
  ]);
});

test("a refusal is put without a validator's words, byte counts or flags", () => {
  const refused = (schema, value) => [
    schema.safeParse(value).error.issues[0],
    violations(z.toJSONSchema(schema), value, '')[0],
  ];
  for (const [schema, value, said] of [
    [z.string().min(1), '', 'Fill this in.'],
    [z.string().max(3), 'four', 'Write at most 3 characters.'],
    [z.number().positive(), 0, 'This must be more than 0.'],
    [z.number().max(1000), 4000, 'This must be at most 1000.'],
    [z.array(z.string()).min(2), [], 'Give at least 2.'],
    [z.string().regex(/^\d+$/), 'x', 'This is not in the form that is needed.'],
    [z.number(), 'x', 'This is not in the form that is needed.'],
  ]) {
    expect(refused(schema, value).map(({ message }) => sayFault(message))).toEqual([said, said]);
  }
  const errors = [{ field: 'input.lines.0.amount', message: 'must be <= 9' }];
  expect(
    [
      { code: 'invalid', detail: 'input.lines.0.amount: must be <= 9', errors },
      { code: 'too_large', detail: 'The body is over the limit of 33554432 bytes.' },
      { code: 'unreadable_file', detail: 'If one of these holds it, map it (--map FIELD=HEADING).' },
    ].map(sayRefusal),
  ).toEqual([
    'Lines › 1 › Amount: This must be at most 9.',
    'This is too large. The most that Godwit takes is 32 MB.',
    'If one of these holds it, map it.',
  ]);
});

test('a role is offered as it is spelt, and a new one only where it may be made, with a warning', () => {
  const found = { people: [], roles: [{ name: 'hr', holders: 3 }] };
  expect(optionsFor('HR', found, { roles: 'known' }).map(({ key }) => key)).toEqual(['role:hr']);
  expect(optionsFor('HR', found, { roles: 'any' })[1]).toEqual({
    key: 'role:HR',
    name: 'HR',
    about: 'A new role that nobody has, and not the same as hr',
  });
  expect(optionsFor('hr', found, { roles: 'any' })).toHaveLength(1);
});

test('typed text, front matter and extracted tables are not shown as markup', () => {
  expect(escapeQuoted('**No**: 5*3*2 is 30', ['5*3*2 is 30', '3*2', 'absent'])).toBe('**No**: 5\\*3\\*2 is 30');
  expect(['---\ntitle: A\n---\nText', '---\nProse\n---\nText'].map(withoutFrontMatter)).toEqual([
    'Text',
    '---\nProse\n---\nText',
  ]);
  expect(blocksOf('A | b\n\n| Day | Rate |\n|---|---|\n| a\\|b | 2*3 |')).toEqual([
    'A | b',
    {
      headed: true,
      rows: [
        ['Day', 'Rate'],
        ['a|b', '2*3'],
      ],
    },
  ]);
});
