import { expect, test } from 'vitest';
import { formOf } from '../../domain/view/form.ts';
import { Prose } from '../../domain/view/prose.ts';
import { ProtocolSettings } from '../../domain/view/settings.ts';
import { readWaitViewId, standingOf } from '../../domain/view/standing.ts';
import { MAX_SHOWN, viewOfStep } from '../../domain/view/steps.ts';

const textOf = (events) => [...events].map(({ kind, text }) => text ?? `<${kind}>`).join('');
const piece = (text) => ({ kind: 'text', step: '0:turn:1', text });

test('text that may be JSON is held until its turn is recorded, and never shown if that withdraws it', () => {
  const prose = new Prose();
  expect(textOf([...prose.take(piece(' ')), ...prose.take(piece('{"draft":'))])).toBe('');
  expect(textOf([...prose.take({ kind: 'reset', step: '0:turn:1' }), ...prose.recorded('0:turn:1')])).toBe('');
  expect(textOf([...prose.take(piece('[1] says so')), ...prose.recorded('0:turn:1')])).toBe(
    '<textStart>[1] says so<textEnd>',
  );
  expect(prose.hasSaid('[1] says so')).toBe(true);
});

test("a call's large result is cut, and an async call is shown once, at its end", () => {
  const call = { kind: 'tool', step: '0:find:1', name: 'find', input: {}, editedInput: { q: 1 } };
  expect(viewOfStep('m', { ...call, result: 'x'.repeat(60_000) }).result).toHaveLength(MAX_SHOWN);
  expect(viewOfStep('m', { ...call, async: true }).kind).toBe('progress');
  expect(viewOfStep('m', { kind: 'joined', result: 7 }, { ...call, async: true })).toEqual({
    kind: 'call',
    id: 'm:0:find:1',
    name: 'find',
    input: { q: 1 },
    result: 7,
  });
});

const viewer = { reader: { tenant: 'default', subject: 'ana', roles: [] }, now: 0, publicUrl: 'https://g.example' };
const mission = { id: 'm', agent: 'a', status: 'waiting', input: {}, waits: [] };
const approval = {
  ...{ id: 'w', missionId: 'm', step: 's', kind: 'approval', label: 'pay', reason: 'Pay', status: 'open', revision: 2 },
  ...{
    owners: ['user:ana'],
    requester: 'bob',
    deadline: null,
    decisions: [],
    call: { tool: 'pay', input: { amount: 5 } },
  },
};

test.for([
  ['an owner', {}, true],
  ['someone else', { owners: ['user:fay'] }, false],
  ['the requester', { requester: 'ana' }, false],
  ['an owner past the deadline', { deadline: '1969-12-31T00:00:00Z' }, false],
  ['an owner during an edit', { pendingEdit: {} }, false],
  ['an owner who cannot be shown all of it', { call: { tool: 'pay', input: 'x'.repeat(MAX_SHOWN) } }, false],
])('whether a client asks %s for an approval', ([, changed, yours]) => {
  const [wait] = standingOf({ ...mission, waits: [{ ...approval, ...changed }] }, viewer).waits;
  expect([wait.yours, readWaitViewId(wait.id)]).toEqual([yours, { waitId: 'w', revision: 2 }]);
});

test('a result that is too large to send is replaced by its address', () => {
  const { ending } = standingOf(
    { ...mission, status: 'completed', result: { answer: 'Done.', rows: 'x'.repeat(1e6) } },
    viewer,
  );
  expect(ending).not.toHaveProperty('result');
  expect(ending.text).toMatch(/^Done\..*too large.*https:\/\/g.example\/portal\/missions\/m$/s);
});

test('an answer of plain fields is a form, and any other is JSON in one field', () => {
  const days = { type: 'integer', minimum: 1 };
  const flat = formOf({ type: 'object', properties: { days: { ...days, multipleOf: 2 } }, required: ['days'] });
  expect([flat.schema, flat.read({ days: 2 })]).toEqual([
    { type: 'object', properties: { days }, required: ['days'] },
    { days: 2 },
  ]);
  const nested = formOf({ type: 'object', properties: { days, place: { type: 'object' } } });
  expect(nested.schema.properties).toEqual({
    answer: { type: 'string', description: expect.stringContaining('JSON') },
  });
});

test('an origin is written as a browser sends it, and a wildcard or a path is refused', () => {
  const parse = (origin) => ProtocolSettings.safeParse({ origins: [origin] }).data?.origins[0];
  const written = ['https://App.example:443/', '*', 'https://*.example', 'https://app.example/chat', 'app.example'];
  expect(written.map(parse)).toEqual(['https://app.example', undefined, undefined, undefined, undefined]);
});
