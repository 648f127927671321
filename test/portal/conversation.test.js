import { expect, test } from 'vitest';
import { describeAwaited, draftIn, inWords, itemsOf } from '../../portal/rules/conversation.ts';
import { fewChoicesOf } from '../../portal/rules/field.ts';
import { homeOf } from '../../portal/rules/rights.ts';

const iso = (seconds) => new Date(seconds * 1000).toISOString();
const message = (id, kind, seconds) => ({ id, kind, missionId: 'm', at: iso(seconds) });

test('an open question is shown once, after its request, and keeps its key when it is settled', () => {
  const wait = { id: 'wait', missionId: 'm', status: 'open', createdAt: iso(2) };
  const messages = [message('asked', 'request', 1), message('question', 'question', 2), message('news', 'followUp', 4)];
  const keys = (waits) => itemsOf(messages, waits, [{ id: 'm', waits: [wait] }]).map(({ key }) => key);
  expect(keys([wait])).toEqual(['asked', 'news', 'm', 'wait']);
  // It may be too old for the list of waits, or settled since its mission was read.
  expect(keys([])).toEqual(['asked', 'news', 'm', 'wait']);
  expect(keys([{ ...wait, status: 'answered', settledAt: iso(3) }])).toEqual([
    'asked',
    'question',
    'wait',
    'news',
    'm',
  ]);
});

test("a model's text stays after its turn, and its structured output is never shown", () => {
  const turn = (text) => [{ kind: 'turn', result: { text } }];
  expect(draftIn(turn('Let me look.'), [])).toBe('Let me look.');
  expect(draftIn(turn('Let me look.'), [['2', '[The policy](https://example.com) says']])).toMatch(/^\[The policy/);
  for (const text of ['{"answer": "unchecked', '```json\n{"a', ' [{"a']) expect(draftIn([], [['1', text]])).toBe('');
  expect(draftIn(turn('{}'), [])).toBe('');
});

test('a value is put in words, and JSON that someone typed is not', () => {
  expect([inWords('true', true), inWords('{"days":3}', { days: 3 })]).toEqual(['Yes', 'Days: 3']);
  expect(inWords('{"days":3}', { goal: '{"days":3}' })).toBe('{"days":3}');
});

test('a wait names only those who have yet to approve', () => {
  const needs = [{ owners: ['user:max'], metBy: { by: 'max' } }, { owners: ['role:finance'] }];
  expect(describeAwaited({ kind: 'approval', needs, deadline: null }, String)).toEqual({
    who: 'Waiting for someone with the role finance to approve',
  });
});

test('a question has buttons only if they cover every answer', () => {
  const sure = { type: 'object', properties: { sure: { type: 'boolean' } }, required: ['sure'] };
  expect(fewChoicesOf(sure)).toEqual([
    { label: 'Yes', value: { sure: true } },
    { label: 'No', value: { sure: false } },
  ]);
  const withNote = { ...sure, properties: { ...sure.properties, note: { type: 'string' } } };
  for (const schema of [withNote, { enum: [...'abcdefghi'] }, undefined]) expect(fewChoicesOf(schema)).toEqual([]);
});

test('a member begins at Ask, and staff at the inbox', () => {
  const homes = ['member', 'operator', 'admin', 'auditor'].map((role) => homeOf({ roles: [role] }));
  expect(homes).toEqual(['/ask', '/inbox', '/inbox', '/inbox']);
});
